import assert from "node:assert/strict";
import { after, test } from "node:test";
import { AWAIT_GO, begin, serveAs, task } from "../protocol/turns.mjs";
import { startServer } from "../support/index.mjs";
import {
  claim,
  countsOf,
  entries,
  failedTask,
  freshSpace,
  pluck,
  range,
  refused,
  show,
  start,
  steer,
  tryPost,
} from "../support/shortcuts.mjs";

const server = await startServer({ after });
const keyed = (key) => ({ "idempotency-key": key });

for (const [path, body, list] of [
  ["/v1/instances", { workflow: "W" }, "/v1/instances"],
  ["/v1/instances", { workflow: "W", key: "k" }, "/v1/instances"],
  ["/v1/tasks", { name: "T" }, "/v1/instances?kind=task"],
]) {
  test(`repeats of ${JSON.stringify(body)} start one instance, also after it has ended`, async () => {
    const api = freshSpace(server);
    const ids = pluck(await Promise.all(range(5).map(() => api.post(path, body, keyed("a")))), "id");
    await steer(api, ids[0], "kill");
    ids.push((await api.post(path, body, keyed("a"))).id);
    assert.deepEqual([...new Set(ids)], pluck(await api.list(list), "id"));
    await refused(tryPost(api, path, { ...body, input: 1 }, keyed("a")), 422, "idempotency-mismatch");
  });
}

test("a repeated start names its own run when the key has a later one", async () => {
  const api = freshSpace(server);
  const body = { workflow: "W", key: "k", input: "first" };
  const { id } = await api.post("/v1/instances", body, keyed("a"));
  await steer(api, id, "kill");
  await start(api, "W", { key: "k", input: "second" });
  const repeat = await api.post("/v1/instances", body, keyed("a"));
  assert.deepEqual([repeat.id, repeat.input, repeat.state], [id, "first", "killed"]);
});

test("a repeated event is stored once and keeps its answer", async () => {
  const api = freshSpace(server);
  const event = { name: "E", workflow: "W", key: "k" };
  const held = await api.post("/v1/events", event, keyed("a"));
  const { id } = await start(api, "W", { key: "k" });
  assert.deepEqual(await api.post("/v1/events", event, keyed("a")), held);
  assert.equal((await entries(api, id, "EventReceived")).length, 1);
  await refused(tryPost(api, "/v1/events", { ...event, data: 1 }, keyed("a")), 422, "idempotency-mismatch");
});

test("a repeated start-or-send does not start a second run", async () => {
  const api = freshSpace(server);
  const event = { name: "E", workflow: "W", key: "k", start: {} };
  const first = await api.post("/v1/events", event, keyed("a"));
  await steer(api, first.instance, "kill");
  assert.deepEqual(await api.post("/v1/events", event, keyed("a")), first);
  assert.deepEqual(await countsOf(api, "W"), { killed: 1 });
});

test("a repeated pause or resume does not undo what came after it", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W");
  const act = async (action, key) => (await api.post(`/v1/instances/${id}/${action}`, undefined, keyed(key))).state;
  await act("pause", "a");
  await act("resume", "b");
  assert.equal(await act("pause", "a"), "running");
  await act("pause", "c");
  assert.equal(await act("resume", "b"), "paused");
  await refused(tryPost(api, `/v1/instances/${id}/kill`, undefined, keyed("a")), 422, "idempotency-mismatch");
});

test("a repeated poll gives the same tasks", async () => {
  const api = freshSpace(server);
  for (const input of range(5)) await api.post("/v1/tasks", { name: "T", input });
  const poll = async (key) =>
    pluck((await api.post("/v1/tasks/poll", { names: ["T"], max: 2 }, keyed(key))).items, "id");
  const first = await poll("a");
  assert.equal(first.length, 2);
  assert.deepEqual((await poll("a")).sort(), first.sort());
  assert.equal(new Set([...first, ...(await poll("b"))]).size, 4);
});

for (const [report, body, type] of [
  ["complete", { result: 1 }, "TaskCompleted"],
  ["fail", { message: "no" }, "TaskFailed"],
]) {
  test(`a repeated ${report} succeeds and applies once`, async () => {
    const api = freshSpace(server);
    await api.post("/v1/tasks", { name: "T" });
    const task = await claim(api, "T");
    const path = `/v1/tasks/${task.id}`;
    for (let count = 0; count < 2; count++) await api.post(`${path}/heartbeat`, undefined, keyed("beat"));
    for (let count = 0; count < 2; count++) await api.post(`${path}/${report}`, body, keyed("a"));
    assert.equal((await entries(api, task.instance, type)).length, 1);
    await refused(tryPost(api, `${path}/${report}`, body), 409, "stale-attempt");
  });
}

for (const pathOf of [(id) => `/v1/instances/${id}/retry`, () => "/v1/incidents/retry"]) {
  test(`a repeat of ${pathOf("ID")} leaves a later incident alone`, async () => {
    const api = freshSpace(server);
    const id = await failedTask(api, "T", "first");
    const first = await api.post(pathOf(id), {}, keyed("a"));
    await api.post(`/v1/tasks/${(await claim(api, "T")).id}/fail`, { message: "second" });
    const repeat = await api.post(pathOf(id), {}, keyed("a"));
    assert.deepEqual([repeat.id, repeat.matched], [first.id, first.matched]);
    assert.equal((await show(api, id)).state, "stuck");
  });
}

for (const [action, body, type] of [
  ["skip", { step: 1, result: 1 }, "StepSkipped"],
  ["deadline", { step: 2, until: "2001-01-01T00:00:00Z" }, "DeadlineMoved"],
  ["restart", { step: 1 }, "Restarted"],
]) {
  test(`a repeated ${action} succeeds and applies once`, async (t) => {
    const api = freshSpace(server);
    const id = await begin(await serveAs(t, api, { workflows: { W: ["W"] } }), "W", [task(), AWAIT_GO]);
    const path = `/v1/instances/${id}/${action}`;
    for (let count = 0; count < 2; count++) assert.equal((await api.post(path, body, keyed("a"))).id, id);
    assert.equal((await entries(api, id, type)).length, 1);
    await refused(tryPost(api, path, { ...body, step: 3 }, keyed("a")), 422, "idempotency-mismatch");
    await refused(tryPost(api, path, body), 409, "wrong-step");
  });
}

test("a dry run does not use up its key", async (t) => {
  const api = freshSpace(server);
  const id = await begin(await serveAs(t, api, { workflows: { W: ["W"] } }), "W", [task()]);
  const stuck = await failedTask(api, "Other", "broken");
  for (const [path, body] of [
    [`/v1/instances/${id}/restart`, { step: 1 }],
    ["/v1/workflows/pause", { workflow: "W" }],
    ["/v1/incidents/kill", {}],
  ]) {
    await api.post(path, { ...body, dryRun: true }, keyed(path));
    await api.post(path, body, keyed(path));
  }
  await api.untilInstance(id, "paused");
  await api.untilInstance(stuck, "killed");
  assert.equal((await entries(api, id, "Restarted")).length, 1);
});

test("a repeated kill of many leaves a later incident alone", async () => {
  const api = freshSpace(server);
  await failedTask(api, "T", "broken");
  const first = await api.post("/v1/incidents/kill", {}, keyed("a"));
  await api.untilInstance(first.id, "completed");
  const later = await failedTask(api, "T", "broken");
  assert.deepEqual(await api.post("/v1/incidents/kill", {}, keyed("a")), first);
  await refused(tryPost(api, "/v1/incidents/kill", { limit: 1 }, keyed("a")), 422, "idempotency-mismatch");
  assert.equal((await show(api, later)).state, "stuck");
});

test("a repeated pause or resume of a workflow does not undo what came after it", async () => {
  const api = freshSpace(server);
  await start(api, "W");
  const act = (action, key) => api.post(`/v1/workflows/${action}`, { workflow: "W" }, keyed(key));
  const first = await act("pause", "a");
  await act("resume", "b");
  await start(api, "W");
  assert.deepEqual(await act("pause", "a"), first);
  assert.equal((await start(api, "W")).state, "running");
  await act("pause", "c");
  await act("resume", "b");
  assert.equal((await start(api, "W")).state, "paused");
});

test("keys are remembered across a crash", async (t) => {
  const own = await startServer(t);
  const send = () => own.post("/v1/events", { name: "E", workflow: "W", key: "k", start: {} }, keyed("a"));
  const first = await send();
  await own.restart({ crash: true });
  assert.deepEqual(await send(), first);
  assert.equal((await entries(own, first.instance, "EventReceived")).length, 1);
});
