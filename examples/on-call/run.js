// Plays the story of docs/on-call.md against the server at PAWL_URL, with agents that it starts and stops itself.
// On a terminal it pauses between the acts, so that there is time to look at the dashboard.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { check, release, stopAgent, taskRuns } from "./agents.js";
import { leads, signUp, subscribe, WORKFLOW } from "./leads.js";
import { call, countOf, SERVER, until, untilWaiting } from "./server.js";

const isWatched = process.stdin.isTTY && process.stdout.isTTY;
const act = (title) => console.log(`\n== ${title} ==`);

async function pause(prompt) {
  if (!isWatched) return;
  const terminal = createInterface({ input: process.stdin, terminal: false });
  process.stdout.write(`${prompt} [Enter] `);
  await once(terminal, "line");
  terminal.close();
}

/** Slowly enough to be watched, if somebody does. */
async function oneByOne(items, action) {
  const results = [];
  for (const item of items) {
    results.push(await action(item));
    if (isWatched) await sleep(30);
  }
  return results;
}

async function welcome(newLeads) {
  const runs = await Promise.all(newLeads.map(signUp));
  for (const run of runs) await untilWaiting(run.id);
  return runs;
}

if ((await countOf("running")) + (await countOf("stuck")) + (await countOf("paused")) > 0) {
  console.error(`${WORKFLOW} has open instances here. Set PAWL_NAMESPACE to a new name, and run this again.`);
  process.exit(1);
}

act("The original release");
await release("original");
const early = leads("early", 490);
const runs = await welcome(early);
console.log(`${early.length} leads have been welcomed, and their instances wait for an answer.`);

act("What --check would have said of the next release");
await check("faulty");
await pause(`Nobody ran it. Open the dashboard at ${SERVER}, then release the faulty code.`);

act("The faulty release");
await release("faulty");
const late = leads("late", 10);
runs.push(...(await welcome(late)));
console.log(`${late.length} more leads have begun on the new code. Now the early ones subscribe.`);
await oneByOne(early, subscribe);
await until(async () => (await countOf("stuck")) === early.length);
for (const { count, kind, message } of (await call(`/v1/incidents?workflow=${WORKFLOW}`)).items) {
  console.log(`${count} × ${kind}: ${message}`);
}
await pause("See the Errors page, then check the first fix.");

act("Checking the first fix, [V1, V2]");
await check("first-fix");
await pause("Keep the faulty release's code too, and check again.");

act("Checking the fix, [V1, Faulty, V2]");
await check("fixed");
await pause("Release it.");

act("The fixed release");
await release("fixed");
const { matched, rehearsal } = await call("/v1/incidents/retry", { workflow: WORKFLOW, dryRun: true });
console.log(`Dry run: ${rehearsal.clean} of ${matched} replay cleanly on the agents now connected.`);
await pause('Click "Retry all" on the Errors page, or leave that to this script, and go on to the Workflows page.');
await call("/v1/incidents/retry", { workflow: WORKFLOW });
const fresh = leads("new", 200);
runs.push(...(await oneByOne(fresh, (lead) => subscribe(lead).then(() => signUp(lead)))));
await oneByOne(late, subscribe);
await Promise.all(runs.map((run) => run.result()));

const finished = {};
for (const { version } of await Promise.all(runs.map((run) => run.status()))) {
  finished[version] = (finished[version] ?? 0) + 1;
}
for (const [version, count] of Object.entries(finished)) console.log(`${count} completed on ${version}`);
await pause("Stop the agent.");
await stopAgent();
console.log(`${taskRuns.length} tasks ran, ${taskRuns.length - new Set(taskRuns).size} of them a second time.`);
