import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { configure } from "pawl";
import { AGENT_BIN, run as runProcess, startAgent, startServer, tempDir } from "../support/index.mjs";
import * as jobs from "./fixtures/tasks.mjs";
import { entriesOf, fixture, incidentOf, resultOf, sharedServer, waitingFor } from "./stage.mjs";

const stage = await sharedServer("tasks.mjs");
const BOOT = fileURLToPath(fixture("tasks.mjs"));

function latch(t) {
  const path = join(tempDir(t), "open");
  return { path, open: () => writeFileSync(path, "") };
}

test("SIGTERM lets running tasks finish, and takes no new ones", async (t) => {
  const { api, agent } = await stage(t);
  const { path, open } = latch(t);
  const running = await jobs.Via("Held", path).dispatch();
  await agent.printed(/attempt 1/);
  agent.signal("SIGTERM");
  await agent.printed(/stopping/, "stderr");
  const later = await jobs.AddOne(1).dispatch();
  open();
  assert.equal((await agent.exited).code, 0);
  assert.equal(await running.result(), 1);
  assert.equal((await later.status()).state, "running");
  await stage.agentFor(t, api);
  assert.equal(await later.result(), 2);
});

test("what an agent leaves unfinished goes to another, unless it is at most once", async (t) => {
  const { api, agent } = await stage(t, { args: ["--drain-timeout", "0"] });
  const { path, open } = latch(t);
  const repeated = await jobs.Via("Held", path).dispatch();
  const once = await jobs.Via("HeldOnce", path).dispatch();
  await agent.printed(/attempt 1.*\nattempt 1/);
  assert.match((await agent.stop()).stderr, /tasks cut off: 2/);
  open();
  const second = await stage.agentFor(t, api);
  assert.equal(await repeated.result(), 2);
  assert.equal((await incidentOf(api, once)).kind, "TaskLost");
  assert.equal((await second.stop()).stdout, `attempt 2 of ${repeated.id}.1\n`);
});

test("an agent keeps its tasks through a crash of the server", async (t) => {
  const server = await startServer(t);
  configure({ url: server.url, namespace: "default" });
  const agent = await startAgent(t, server, BOOT);
  const { path, open } = latch(t);
  const run = await jobs.Via("Held", path).dispatch();
  const result = run.result();
  await agent.printed(/attempt 1/);
  await server.kill();
  open();
  await server.start();
  assert.equal(await result, 1);
  assert.equal(await resultOf(jobs.Chain(3)), 3);
});

test("an agent finds the one live server in a list", async (t) => {
  const gone = await startServer(t);
  await gone.stop();
  const { api } = await stage(t, { agent: false });
  await stage.agentFor(t, api, { env: { PAWL_URL: `${gone.url}, ${api.url}` } });
  assert.equal(await resultOf(jobs.Chain(1)), 1);
});

test("--concurrency bounds the tasks that run at once", async (t) => {
  const { api, agent } = await stage(t, { env: { ZENATON_CONCURRENT_MAX: "2" } });
  const { path, open } = latch(t);
  const runs = await Promise.all([1, 2, 3].map(() => jobs.Held(path).dispatch()));
  await agent.printed(/attempt 1.*\nattempt 1/);
  const starts = await Promise.all(runs.map((run) => entriesOf(api, run, "TaskStarted")));
  assert.equal(starts.flat().length, 2);
  open();
  assert.deepEqual(await Promise.all(runs.map((run) => run.result())), [1, 1, 1]);
});

test("--only and --except split the work between agents", async (t) => {
  const { api } = await stage(t, { args: ["--only", "Chain"] });
  const run = await jobs.Chain(3).dispatch();
  assert.equal((await waitingFor(api, run, "task")).waitingFor[0].state, "queued");
  await stage.agentFor(t, api, { args: ["--except", "Chain,Via"] });
  assert.equal(await run.result(), 3);
});

test("Zenaton's variables in an --env file select the namespace", async (t) => {
  const { api } = await stage(t, { agent: false });
  const file = join(tempDir(t), ".env");
  writeFileSync(file, "ZENATON_APP_ID=shop\nZENATON_API_TOKEN=unused\nZENATON_APP_ENV=dév\n");
  await stage.agentFor(t, api, { args: [`--env=${file}`] });
  configure({ namespace: "shop.dév" });
  assert.equal(await resultOf(jobs.Chain(1)), 1);
});

test("a bad command line or boot file is refused by name", async (t) => {
  const { api } = await stage(t, { agent: false });
  const empty = join(tempDir(t), "empty.cjs");
  const broken = join(tempDir(t), "broken.mjs");
  writeFileSync(empty, "");
  writeFileSync(broken, 'throw new Error("no database");');
  for (const [args, code, pattern] of [
    [[], 2, /--boot FILE is required/],
    [["--boot", BOOT, "--fast"], 2, /Unknown option '--fast'/],
    [["--boot", BOOT, "--concurrency", "0"], 2, /--concurrency must be/],
    [["--boot", BOOT, "--only", "Typo"], 2, /no workflow or task named "Typo"/],
    [["--boot", `${BOOT}.missing`], 2, /does not exist/],
    [["--boot", empty], 2, /nothing to serve/],
    [["--boot", broken], 1, /no database/],
  ]) {
    const exit = await runProcess(process.execPath, [AGENT_BIN, ...args], { env: api.env });
    assert.match(exit.stderr, pattern);
    assert.equal(exit.code, code);
  }
});
