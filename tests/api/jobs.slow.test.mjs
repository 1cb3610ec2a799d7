import assert from "node:assert/strict";
import { after, test } from "node:test";
import { AWAIT_GO, begin, raiseMany, serveAs, startMany, task } from "../protocol/turns.mjs";
import { startServer, until } from "../support/index.mjs";
import {
  countsOf,
  entries,
  failedTask,
  freshSpace,
  pluck,
  refused,
  show,
  steer,
  tryGet,
  tryPost,
} from "../support/shortcuts.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { switchWorkflow, untilCounts, untilEqual, untilJobsEnd } from "./operator.mjs";

const server = await startServer({ after });
/** At this pace a job takes one incident whenever it starts or is taken up again, and no other during the test. */
const CRAWL = 0.001;
const job = (api, id) => api.get(`/v1/jobs/${id}`);

test("a job shows what it selects and how far it is, and can be stopped", async (t) => {
  const api = freshSpace(server);
  await raiseMany(t, api, "W", 4);
  const [{ group }] = await api.list("/v1/incidents");
  const selection = { group, workflow: "W", kind: "WorkflowError", perSecond: CRAWL };
  const { id } = await api.post("/v1/incidents/retry", { ...selection, limit: 3 });
  const { startedAt } = await show(api, id);
  const running = { ...selection, id, action: "retry", state: "running", matched: 3, remaining: 2, startedAt };
  await untilEqual(() => job(api, id), { ...running, finishedAt: null });
  const { finishedAt } = await steer(api, id, "kill");
  assert.deepEqual(await api.list("/v1/jobs"), [{ ...running, state: "killed", finishedAt }]);
  assert.deepEqual(await countsOf(api, "W"), { running: 1, stuck: 3 });
  await api.post("/v1/incidents/retry", {});
  await untilCounts(api, { running: 4 });
  assert.equal((await job(api, id)).remaining, 2);
  await refused(tryGet(freshSpace(server), `/v1/jobs/${id}`), 404, "not-found");
});

test("a retry waits for agents that are behind, so that other work does not queue behind it", async (t) => {
  const api = freshSpace(server);
  await raiseMany(t, api, "W", 2000);
  // So many that whichever node runs the job has one of them.
  for (let count = 0; count < 20; count++) await api.post("/v1/instances", { workflow: "W" });
  const startedAt = Date.now();
  await until(() => Date.now() > startedAt + 200);
  const agent = await connectAgent(t, api, { workflows: ["W"], credit: 0 });
  const { id } = await api.post("/v1/incidents/retry", {});
  // One full round, and then a small one each second.
  const untilBelow = (count) =>
    until(async () => {
      const { remaining } = await job(api, id);
      return remaining < count && remaining;
    });
  const remaining = await untilBelow(await untilBelow(2000));
  assert.ok(remaining > 1000, `${remaining} remain`);
  agent.send(["credit", 0, 3000]);
  await untilJobsEnd(api);
  assert.deepEqual(await countsOf(api, "W"), { running: 2020 });
});

test("a paused job goes on when it is resumed, and retries each incident once", async (t) => {
  const api = freshSpace(server);
  const ids = await raiseMany(t, api, "W", 2);
  const { id } = await api.post("/v1/incidents/retry", { perSecond: CRAWL });
  await untilCounts(api, { running: 1, stuck: 1 });
  await steer(api, id, "pause");
  await until(async () => (await entries(api, id, "TaskReleased")).length);
  const { state, remaining } = await job(api, id);
  assert.deepEqual([state, remaining], ["paused", 1]);
  await steer(api, id, "resume");
  await untilJobsEnd(api);
  assert.equal((await job(api, id)).remaining, 0);
  for (const instance of ids) assert.equal((await entries(api, instance, "IncidentRetried")).length, 1);
});

test("a paced retry waits while its workflow is paused, and keeps its pace after the resume", async (t) => {
  const api = freshSpace(server);
  await raiseMany(t, api, "W", 3);
  await switchWorkflow(api, "pause");
  await untilJobsEnd(api);
  const fast = await api.post("/v1/incidents/retry", { perSecond: 1000, limit: 1 });
  const waited = await api.get(`/v1/instances/${fast.id}?wait=1`);
  assert.deepEqual([waited.state, (await job(api, fast.id)).remaining], ["running", 1]);
  await steer(api, fast.id, "kill");

  const { id } = await api.post("/v1/incidents/retry", { perSecond: CRAWL });
  await switchWorkflow(api, "resume");
  await untilCounts(api, { running: 1, stuck: 2 });
  await api.get(`/v1/instances/${id}?wait=1`);
  assert.deepEqual(await countsOf(api, "W"), { running: 1, stuck: 2 });
});

test("the job behind a workflow's pause or resume cannot be stopped", async (t) => {
  const api = freshSpace(server);
  await startMany(await connect(t, api), "W", 2000);
  for (const action of ["pause", "resume"]) {
    await switchWorkflow(api, action);
    const { items } = await api.get("/v1/jobs?limit=1");
    const attempts = ["kill", "pause"].map((act) => tryPost(api, `/v1/instances/${items[0].id}/${act}`));
    // It may have ended by now.
    for (const { body } of await Promise.all(attempts)) assert.match(body.code, /^(wrong-step|finished)$/);
    await untilJobsEnd(api);
    assert.deepEqual(await countsOf(api, "W"), action === "pause" ? { paused: 2000 } : { running: 2000 });
  }
});

test("jobs of every action are listed newest first, and other instances are no jobs", async (t) => {
  const api = freshSpace(server);
  const [id] = await raiseMany(t, api, "W", 2);
  for (const action of ["retry", "kill"]) {
    await api.post(`/v1/incidents/${action}`, { limit: 1 });
    await untilJobsEnd(api);
  }
  for (const action of ["pause", "resume"]) {
    await switchWorkflow(api, action);
    await untilJobsEnd(api);
  }
  const alone = await api.post("/v1/tasks", { name: "T" });
  const jobs = await api.list("/v1/jobs?limit=1");
  assert.deepEqual(pluck(jobs, "action"), ["resume", "pause", "kill", "retry"]);
  assert.deepEqual(pluck(jobs, "remaining"), [null, null, 0, 0]);
  for (const other of [id, alone.id]) await refused(tryGet(api, `/v1/jobs/${other}`), 404, "not-found");
});

test("a job's own step cannot be repaired", async (t) => {
  const api = freshSpace(server);
  await raiseMany(t, api, "W", 2);
  const { id } = await api.post("/v1/incidents/retry", { perSecond: CRAWL });
  for (const action of ["skip", "restart"])
    await refused(tryPost(api, `/v1/instances/${id}/${action}`, { step: 1 }), 409, "wrong-step");
});

test("a kill of many takes the instances that have the selected incidents, each once", async (t) => {
  const api = freshSpace(server);
  const agent = await serveAs(t, api, { workflows: { W: ["W"] }, tasks: { T: null } });
  const twice = await begin(agent, "W", [task(), task()]);
  for (const message of ["no ink", "no paper"]) await agent.call("fail", ...(await agent.takeTask()).ref, message);
  await begin(agent, "W", [AWAIT_GO]);
  const spared = await failedTask(api, "Other", "no ink");

  const kill = (more) => api.post("/v1/incidents/kill", { workflow: "W", ...more });
  assert.deepEqual(await kill({ dryRun: true }), { matched: 2, id: null, instances: 1 });
  assert.deepEqual(await countsOf(api, "W"), { running: 1, stuck: 1 });
  await api.untilInstance((await kill()).id, "completed");
  assert.deepEqual(await countsOf(api, "W"), { running: 1, killed: 1 });
  assert.equal((await entries(api, twice, "Killed")).length, 1);
  assert.equal((await show(api, spared)).state, "stuck");
  assert.deepEqual(await kill(), { matched: 0, id: null });
});

test("a paced kill goes on after a crash, and spares an instance that was repaired or got stuck meanwhile", async (t) => {
  const own = await startServer(t);
  const ids = await raiseMany(t, own, "W", 3);
  const { id } = await own.post("/v1/incidents/kill", { perSecond: CRAWL });
  await untilCounts(own, { stuck: 2, killed: 1 });
  const [repaired] = await own.list("/v1/instances?state=stuck");
  await steer(own, repaired.id, "retry");
  const later = await failedTask(own, "T", "broken");
  await own.restart({ crash: true });
  await untilCounts(own, { running: 1, killed: ids.length - 1 });
  assert.deepEqual([(await job(own, id)).remaining, (await show(own, later)).state], [0, "stuck"]);
});
