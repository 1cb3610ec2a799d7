import assert from "node:assert/strict";
import { after, test } from "node:test";
import { switchWorkflow } from "../api/operator.mjs";
import { startServer } from "../support/index.mjs";
import { countsOf, freshSpace, pluck, range, tryPost } from "../support/shortcuts.mjs";
import { AWAIT_GO, answerEach, begin, leave, raiseMany, serveAs } from "./turns.mjs";

const server = await startServer({ after });
const NONE = { clean: 0, failing: 0, unchecked: 0, steps: 0, unserved: 0, paused: 0, failures: [] };

const rehearse = async (api, body) => (await api.post("/v1/incidents/retry", { dryRun: true, ...body })).rehearsal;
const rehearser = (t, api, versions = ["W"]) =>
  serveAs(t, api, { workflows: { W: versions }, rehearses: true, build: "r1" });

/** From now on, answers for each instance with what `judge` makes of its id, workflow and version. */
function judgeEach(agent, judge = () => null) {
  answerEach(agent, "rehearse", (number, asked) =>
    agent.send(["rehearsed", number, asked.map((one) => judge(...one))]),
  );
}

async function stuckSpace(t, count) {
  const api = freshSpace(server);
  return { api, ids: await raiseMany(t, api, "W", count) };
}

test("a dry run tells which instances would go on and why the rest would not, and changes nothing", async (t) => {
  const { api, ids } = await stuckSpace(t, 490);
  const bad = ids.slice(100, 102);
  const before = await api.history(bad[0]);
  const asked = [];
  for (const agent of [await rehearser(t, api), await rehearser(t, api)])
    judgeEach(agent, (id) => (asked.push(id), bad.includes(id) ? ["ModifiedDecider", "step 2 differs"] : null));
  const { failures, ...counts } = await rehearse(api);
  assert.deepEqual({ ...counts, failures: [] }, { ...NONE, clean: 488, failing: 2 });
  const [{ instance, ...failure }] = failures;
  assert.deepEqual(
    [failures.length, failure],
    [1, { kind: "ModifiedDecider", message: "step 2 differs", count: 2, build: "r1" }],
  );
  assert.ok(bad.includes(instance));
  assert.deepEqual(asked.sort(), ids.toSorted());
  assert.deepEqual([await countsOf(api, "W"), await api.history(bad[0])], [{ stuck: 490 }, before]);
  assert.deepEqual(await api.list("/v1/jobs"), []);
  const limited = await rehearse(api, { limit: 7 });
  assert.equal(limited.clean + limited.failing, 7);
});

test("at most ten causes are given", async (t) => {
  const { api, ids } = await stuckSpace(t, 12);
  judgeEach(await rehearser(t, api), (id) => ["WorkflowError", `cause ${"ghijklmnopqr"[ids.indexOf(id)]}`]);
  const { failing, failures } = await rehearse(api);
  assert.deepEqual([failing, pluck(failures, "count")], [12, Array(10).fill(1)]);
});

test("what no agent can take is unserved, and tasks are not tried", async (t) => {
  const { api } = await stuckSpace(t, 3);
  const worker = await serveAs(t, api, { tasks: { T: null } });
  await worker.startTask("T");
  await worker.call("fail", ...(await worker.takeTask()).ref, "broken");
  await leave(api, worker);
  judgeEach(await rehearser(t, freshSpace(server)));
  assert.deepEqual(await rehearse(api), { ...NONE, unserved: 4 });
  await serveAs(t, api, { tasks: { T: null } });
  assert.deepEqual(await rehearse(api), { ...NONE, unserved: 3, steps: 1 });
});

test("only an agent with the instance's version is asked", async (t) => {
  const api = freshSpace(server);
  const first = await rehearser(t, api, ["V1"]);
  const id = await begin(first, "W", [AWAIT_GO], "V1");
  await api.post("/v1/events", { name: "Go", instance: id });
  await first.call("raise", id, (await first.takeTurn()).position, "WorkflowError", "a bug");
  await leave(api, first);
  const other = await rehearser(t, api, ["V2"]);
  assert.deepEqual(await rehearse(api), { ...NONE, unserved: 1 });
  const asked = [];
  judgeEach(await rehearser(t, api, ["V1", "V2"]), (...one) => void asked.push(one));
  assert.deepEqual([await rehearse(api), asked, other.inbox], [{ ...NONE, clean: 1 }, [[id, "W", "V1"]], []]);
});

test("incidents of a paused workflow are counted as such, and still replayed", async (t) => {
  const { api } = await stuckSpace(t, 3);
  await raiseMany(t, api, "Other", 1);
  judgeEach(await rehearser(t, api));
  await switchWorkflow(api, "pause");
  assert.deepEqual(await rehearse(api), { ...NONE, clean: 3, unserved: 1, paused: 3 });
  await switchWorkflow(api, "resume");
  assert.equal((await rehearse(api)).paused, 0);
});

test("an agent without versions is asked only while none has them", async (t) => {
  const { api } = await stuckSpace(t, 200);
  judgeEach(await rehearser(t, api), () => ["WorkflowError", "a bug"]);
  const versioned = await rehearser(t, api, ["V1", "V2"]);
  judgeEach(versioned);
  for (let round = 0; round < 2; round++) assert.deepEqual(await rehearse(api), { ...NONE, clean: 200 });
  await leave(api, versioned);
  assert.equal((await rehearse(api)).failing, 200);
});

test("an agent that does not rehearse is not asked", async (t) => {
  const { api } = await stuckSpace(t, 3);
  const agent = await serveAs(t, api, { workflows: { W: ["W"] } });
  assert.deepEqual([await rehearse(api), agent.inbox], [{ ...NONE, unchecked: 3 }, []]);
});

test("an agent that leaves when it is asked counts for nothing", async (t) => {
  const { api } = await stuckSpace(t, 3);
  const agent = await rehearser(t, api);
  answerEach(agent, "rehearse", () => agent.close());
  const { clean, failing, unchecked, unserved } = await rehearse(api);
  assert.deepEqual([clean, failing, unchecked + unserved], [0, 0, 3]);
});

test("what a leaving agent was asked goes to another", async (t) => {
  const { api } = await stuckSpace(t, 3);
  const leaving = await rehearser(t, api);
  const dryRun = rehearse(api);
  await leaving.take("rehearse");
  judgeEach(await rehearser(t, api));
  leaving.close();
  assert.deepEqual(await dryRun, { ...NONE, clean: 3 });
});

test("an agent that never answers leaves them unchecked, and its late answer is ignored", async (t) => {
  const { api } = await stuckSpace(t, 3);
  const agent = await rehearser(t, api);
  assert.deepEqual(await rehearse(api), { ...NONE, unchecked: 3 });
  const [number, asked] = await agent.take("rehearse");
  agent.send(["rehearsed", number, asked.map(() => ["WorkflowError", "late"])]);
  judgeEach(agent);
  assert.deepEqual(await rehearse(api), { ...NONE, clean: 3 });
});

test("no malformed answer counts as clean, and each incident is counted once", async (t) => {
  const answers = [[], [5, 5], [["WorkflowError"], [1, 2]], "text", range(50).map(() => [null, null])];
  const attempts = answers.map(async (answer) => {
    const { api } = await stuckSpace(t, 2);
    const agent = await rehearser(t, api);
    answerEach(agent, "rehearse", (number) => agent.send(["rehearsed", number, answer]));
    const { clean, failing, unchecked, unserved } = await rehearse(api);
    assert.deepEqual([clean, failing + unchecked + unserved], [0, 2], JSON.stringify(answer));
  });
  await Promise.all(attempts);
});

test("the server stops cleanly in the middle of a rehearsal", async (t) => {
  const own = await startServer(t);
  await raiseMany(t, own, "W", 2);
  const agent = await rehearser(t, own);
  const asked = tryPost(own, "/v1/incidents/retry", { dryRun: true });
  await agent.take("rehearse");
  await own.stop();
  assert.ok([200, 503].includes((await asked).status));
});
