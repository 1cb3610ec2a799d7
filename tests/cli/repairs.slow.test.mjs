import assert from "node:assert/strict";
import { after, test } from "node:test";
import { isPaused, switchWorkflow, untilCounts } from "../api/operator.mjs";
import { AWAIT_GO, answerEach, begin, complete, raiseMany, serveAs, task } from "../protocol/turns.mjs";
import { startServer, until } from "../support/index.mjs";
import { countsOf, entries, freshSpace, show, start } from "../support/shortcuts.mjs";
import { commandLine } from "./pawl.mjs";

const server = await startServer({ after });

function setUp(env) {
  const api = freshSpace(server);
  return { api, pawl: commandLine({ ...api.env, ...env }) };
}

const serveAll = (t, api) =>
  serveAs(t, api, { workflows: { W: ["W"] }, tasks: { T: null }, rehearses: true, build: "r1" });

test("a task is corrected and skipped, and show tells of both", async (t) => {
  const { api, pawl } = setUp();
  const agent = await serveAll(t, api);
  const id = await begin(agent, "W", [task("1")]);
  await agent.call("fail", ...(await agent.takeTask()).ref, "broken");
  assert.equal(await pawl.text("retry", id, "--step", "1", "--input", "1.50"), `${id} is running`);
  assert.equal((await agent.takeTask()).input, "1.50");
  await pawl.text("skip", id, "--step", "1", "--result", '{"paid":true}');
  await pawl.exits(1, "skip", id, "--step", "1");
  const shown = await pawl.text("show", id);
  assert.match(shown, /IncidentRetried +1 .*with the corrected input 1\.50$/m);
  assert.match(shown, /StepSkipped +1 .*as if it had given \{"paid":true\}$/m);
});

test("a deadline is a time, a span from now, or now", async (t) => {
  const { api, pawl } = setUp({ TZ: "JST-9" });
  const agent = await serveAll(t, api);
  const id = await begin(agent, "W", [AWAIT_GO]);
  const move = async (until) => (await pawl.json("deadline", id, "--step", "1", "--until", until)).waitingFor[0].until;
  assert.equal(await move("2999-01-01T00:00:00.5-01:00"), "2999-01-01T01:00:00.500Z");
  assert.equal(await move("2999-01-01T09:00:00"), "2999-01-01T00:00:00.000Z");
  const before = Date.now();
  const origin = Date.parse(await move("1w2d3h4m5s")) - (((9 * 24 + 3) * 60 + 4) * 60 + 5) * 1000;
  assert.ok(before <= origin && origin <= Date.now());
  assert.match(await pawl.text("deadline", id, "--step", "1", "--until", "now"), /Step 1 is due at /);
  assert.equal((await agent.takeTurn()).id, id);
  assert.match(await pawl.text("show", id), /DeadlineMoved +1 .*to 2999-01-01T01:00:00\.500Z/);
});

test("restart says what it discards, and goes on only with a yes", async (t) => {
  const { api, pawl } = setUp();
  const id = await begin(await serveAll(t, api), "W", [AWAIT_GO, AWAIT_GO]);
  const restart = ["restart", id, "--step", "2"];
  const effect = /discard 2 steps, from step 1 on/;
  assert.match(await pawl.text(...restart, "--dry-run"), effect);
  assert.deepEqual(await pawl.json(...restart, "--dry-run"), { from: 1, steps: 2 });
  assert.match((await pawl.exits(2, ...restart)).stderr, /discard 2 steps.*--yes/);
  const declined = await pawl.onTerminal("", ...restart);
  assert.equal(declined.code, 1);
  assert.match(declined.stdout, effect);
  assert.deepEqual(await entries(api, id, "Restarted"), []);
  for (let count = 0; count < 2; count++) await pawl.text(...restart, "--yes", "--idempotency-key", "once");
  assert.equal((await pawl.text("show", id)).match(/Restarted .*the steps from 1 on are discarded/g).length, 1);
});

test("a kill of many counts them, and goes on only with a yes", async (t) => {
  const { api, pawl } = setUp();
  await raiseMany(t, api, "W", 4);
  await raiseMany(t, api, "Other", 1);
  const kill = ["kill", "--workflow", "W"];
  assert.equal(await pawl.text(...kill, "--dry-run"), "This would kill 4 stuck instances. Nothing was changed");
  assert.match((await pawl.exits(2, ...kill)).stderr, /kill 4 stuck instances\. Add --yes/);
  assert.equal((await pawl.onTerminal("no", ...kill)).code, 1);
  assert.deepEqual(await countsOf(api, "W"), { stuck: 4 });

  const agreed = await pawl.onTerminal("y", ...kill, "--limit", "1", "--wait");
  assert.match(agreed.stdout, /kill 1 stuck instance\s+Go on\?.*1 of 1 done/s);
  assert.deepEqual([agreed.code, await countsOf(api, "W")], [0, { stuck: 3, killed: 1 }]);
  const { action, state, matched } = await pawl.json(...kill, "--yes", "--wait");
  assert.deepEqual([action, state, matched], ["kill", "completed", 3]);
  assert.deepEqual(await countsOf(api, "Other"), { stuck: 1 });
  assert.match(await pawl.text(...kill, "--yes"), /nothing to kill/);
});

test("a retry's dry run prints the rehearsal", async (t) => {
  const { api, pawl } = setUp();
  const ids = await raiseMany(t, api, "W", 490);
  assert.match(await pawl.text("retry", "--all", "--dry-run"), /^490 would wait, for lack of a connected agent/m);
  const agent = await serveAll(t, api);
  const judge = ([id]) => (ids.indexOf(id) < 2 ? ["ModifiedDecider", "differs \u001b[2J"] : null);
  answerEach(agent, "rehearse", (number, asked) => agent.send(["rehearsed", number, asked.map(judge)]));
  const printed = await pawl.text("retry", "--all", "--dry-run");
  assert.match(printed, /^488 of 490 replay cleanly on the agents now connected\n2 would get stuck again/m);
  assert.match(printed, /^2 +ModifiedDecider +r1 +[0-9a-f-]+ +differs \\u001b\[2J$/m);
  assert.equal((await pawl.json("retry", "--all", "--dry-run")).rehearsal.clean, 488);
  assert.doesNotMatch(printed, /paused/);
  await switchWorkflow(api, "pause");
  assert.match(await pawl.text("retry", "--all", "--dry-run"), /^490 would wait until their paused workflow/m);
});

test("retry --wait follows the job to its end, and kill stops one", async (t) => {
  const { api, pawl } = setUp();
  await raiseMany(t, api, "W", 3);
  const waiting = pawl.launch(t, "retry", "--all", "--per-second", "0.001", "--wait");
  const [, job] = await waiting.printed(/as the job (\S+),/);
  await waiting.printed(/1 of 3 done/, "stderr");
  assert.match(await pawl.text("jobs"), new RegExp(`^${job} +retry +running +1 of 3 done`, "m"));
  await pawl.text("kill", job);
  const { code, stderr } = await waiting.exited;
  assert.deepEqual([code, stderr.includes("was stopped")], [1, true]);
  assert.match((await pawl.exits(0, "retry", "--all", "--wait")).stderr, /2 of 2 done\n$/);
  assert.deepEqual(await countsOf(api, "W"), { running: 3 });
  assert.match(await pawl.text("retry", "--all", "--wait"), /nothing to retry/);
});

test("a whole workflow is paused and resumed with --all", async () => {
  const { api, pawl } = setUp();
  const { id } = await start(api, "W");
  const whole = ["--workflow", "W", "--all"];
  assert.match(await pawl.text("pause", ...whole, "--dry-run"), /would reach 1 open instance\./);
  assert.deepEqual([await isPaused(api, "W"), (await show(api, id)).state], [false, "running"]);
  assert.match(await pawl.text("pause", ...whole), /^W, with 1 open instance, is paused/);
  await untilCounts(api, { paused: 1 });
  assert.match(await pawl.text("workflows"), /^W +0 +0 +1 .*paused as a whole$/m);
  assert.match(await pawl.text("show", id), /^Paused by workflow$/m);
  assert.deepEqual(await pawl.json("resume", ...whole), { matched: 1 });
  await untilCounts(api, { running: 1 });
  assert.doesNotMatch(await pawl.text("workflows"), /as a whole/);
});

test("pausing a workflow that nobody knows gives a warning", async (t) => {
  const { api, pawl } = setUp();
  await serveAll(t, api);
  await start(api, "Unserved");
  const warning = async (name) => (await pawl.exits(0, "pause", "--workflow", name, "--all")).stderr;
  for (let count = 0; count < 2; count++) assert.match(await warning("Typo"), /"Typo" has no instances and no agent/);
  assert.deepEqual([await warning("W"), await warning("Unserved")], ["", ""]);
});

test("retry --wait tells of errors that have come back", async (t) => {
  const { api, pawl } = setUp();
  await raiseMany(t, api, "W", 2);
  const agent = await serveAll(t, api);
  const waiting = pawl.launch(t, "retry", "--workflow", "W", "--per-second", "0.001", "--wait");
  const [, job] = await waiting.printed(/as the job (\S+),/);
  const { id, position } = await agent.takeTurn();
  const { startedAt } = await show(api, job);
  await until(() => Date.now() > Date.parse(startedAt) + 1);
  await agent.call("raise", id, position, "WorkflowError", "a bug");
  await pawl.text("kill", job);
  assert.match((await waiting.exited).stderr, /raised again since the retry began, in 1 group\./);
});

test("restart says which version the instance goes on with, and --version changes it", async (t) => {
  const { api, pawl } = setUp();
  const id = await begin(await serveAs(t, api, { workflows: { W: ["V1", "V2"] } }), "W", [AWAIT_GO], "V1");
  const restart = (...more) => pawl.text("restart", id, "--step", "1", ...more);
  assert.match(await restart("--dry-run"), /^It would go on with version V1, as before$/m);
  assert.match(await restart("--dry-run", "--version", "V2"), /^It would go on with version V2$/m);
  assert.match(await restart("--dry-run", "--version", "V9"), /V9\. No connected agent has that version$/);
  await restart("--yes", "--version", "V2");
  assert.match(await pawl.text("show", id), /^Version +V2$[^]*Restarted .*it goes on with V2$/m);
});

test("show gives a call's data and arguments, and retry --data corrects the data", async (t) => {
  const { api, pawl } = setUp();
  const agent = await serveAll(t, api);
  const call = (members) => JSON.stringify({ $pawl: "call", ...members });
  const id = await begin(agent, "W", [task(call({ data: { to: "a" }, arguments: ["a"] }))]);
  await agent.call("fail", ...(await agent.takeTask()).ref, "broken");
  await pawl.exits(2, "retry", id, "--step", "1", "--data", "{}", "--input", "{}");
  await pawl.text("retry", id, "--step", "1", "--data", '{"to":"a@b"}');
  assert.equal((await agent.takeTask()).input, call({ data: { to: "a@b" }, arguments: [] }));
  assert.match(await pawl.text("show", id), /value=\{"to":"a"\} from \("a"\)[^]*corrected input \{"to":"a@b"\}$/m);
  const several = await start(api, "Other", { input: { $pawl: "call", arguments: ["a", 2] } });
  assert.match(await pawl.text("show", several.id), /^Input +\("a",2\)$/m);
  assert.equal((await pawl.json("show", several.id)).input.$pawl, "call");
});

test("show explains a wait for any event, and an abandoned task", async (t) => {
  const { api, pawl } = setUp();
  const agent = await serveAs(t, api, { workflows: { W: ["W"] } });
  const listener = await agent.start("W");
  await agent.takeTurn();
  await agent.call("decide", listener, 0, Date.now(), null, true, [], []);
  assert.match(await pawl.text("show", listener), /^event +- +- +any event, for its handler$/m);
  const hasty = await begin(agent, "W", [task(), complete()]);
  assert.match(await pawl.text("show", hasty), /TaskAbandoned +1 +T +the workflow ended without waiting for it$/m);
});
