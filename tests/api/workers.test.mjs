import assert from "node:assert/strict";
import { request } from "node:http";
import { after, test } from "node:test";
import { startServer, until } from "../support/index.mjs";
import { claim, freshSpace, pluck, range, refused, show, start, steer, tryPost } from "../support/shortcuts.mjs";
import { openSockets } from "../support/usage.mjs";

const server = await startServer({ after });
const report = (api, task, kind, body) => tryPost(api, `/v1/tasks/${task.id}/${kind}`, body);
const untilQueued = (api, id) => api.untilInstance(id, ({ waitingFor }) => waitingFor[0].state === "queued");

test("a waiting poll gets a new task, and its caller the result", async () => {
  const api = freshSpace(server);
  const claiming = claim(api, "Double");
  const calling = api.post("/v1/tasks?wait=60", { name: "Double", input: 21 });
  const task = await claiming;
  assert.deepEqual([task.name, task.input, task.attempt, task.idempotencyKey], ["Double", 21, 1, `${task.instance}.1`]);
  assert.equal((await report(api, task, "complete", { result: 42 })).status, 204);
  const { state, result, kind } = await calling;
  assert.deepEqual([state, result, kind], ["completed", 42, "task"]);
});

test("polls that compete get each task once, and no more than they ask for", async () => {
  const api = freshSpace(server);
  await Promise.all(range(40).map((input) => api.post("/v1/tasks", { name: input % 2 ? "A" : "B", input })));
  await api.post("/v1/tasks", { name: "Other" });
  const poll = async () => (await api.post("/v1/tasks/poll", { names: ["A", "B", "A"], max: 5, lease: 600 })).items;
  const pages = await Promise.all(range(12).map(poll));
  assert.ok(pages.every((page) => page.length <= 5));
  assert.deepEqual(
    pluck(pages.flat(), "input").sort((a, b) => a - b),
    range(40),
  );
  assert.deepEqual((await api.post("/v1/tasks/poll", { names: ["A"], wait: 0.05 })).items, []);
});

test("a task whose lease ran out goes to another worker, and the first one's reports are refused", async () => {
  const api = freshSpace(server);
  await api.post("/v1/tasks", { name: "T" });
  const first = await claim(api, "T", { lease: 0.1 });
  const second = await claim(api, "T");
  assert.deepEqual([second.attempt, second.idempotencyKey], [2, first.idempotencyKey]);
  for (const [kind, body] of [["complete", { result: "late" }], ["fail", { message: "late" }], ["heartbeat"]])
    await refused(report(api, first, kind, body), 409, "stale-attempt", /another holder/);
  await report(api, second, "complete", { result: "in time" });
  assert.equal((await show(api, first.instance)).result, "in time");
});

test("a late result counts while nobody else has the task", async () => {
  const api = freshSpace(server);
  const { id } = await api.post("/v1/tasks", { name: "T" });
  const task = await claim(api, "T", { lease: 0.1 });
  await untilQueued(api, id);
  await refused(report(api, task, "heartbeat"), 409, "stale-attempt");
  assert.equal((await report(api, task, "complete", { result: 1 })).status, 204);
  assert.equal((await show(api, id)).result, 1);
  assert.deepEqual((await api.post("/v1/tasks/poll", { names: ["T"] })).items, []);
});

test("a heartbeat starts the lease again", async () => {
  const api = freshSpace(server);
  const { id } = await api.post("/v1/tasks", { name: "T" });
  const task = await claim(api, "T", { lease: 600 });
  const leaseEnd = async () => Date.parse((await show(api, id)).waitingFor[0].until);
  const before = await leaseEnd();
  await until(() => Date.now() > before - 600000 + 5);
  assert.equal((await report(api, task, "heartbeat")).status, 204);
  assert.ok((await leaseEnd()) > before);
});

test("a task that is cut off 10 times in a row becomes an incident", async () => {
  const api = freshSpace(server);
  const { id } = await api.post("/v1/tasks", { name: "T" });
  for (const index of range(10)) assert.equal((await claim(api, "T", { lease: 0.1 })).attempt, index + 1);
  assert.deepEqual(pluck((await api.untilInstance(id, "stuck")).incidents, "kind"), ["TaskLost"]);
  await steer(api, id, "retry");
  await claim(api, "T", { lease: 0.1 });
  assert.equal((await claim(api, "T")).attempt, 12);
});

test("a failure can ask for a retry, or be a business error", async () => {
  const api = freshSpace(server);
  const { id } = await api.post("/v1/tasks", { name: "T" });
  await report(api, await claim(api, "T"), "fail", { message: "busy", retryAfter: 0.05 });
  await report(api, await claim(api, "T"), "fail", { message: "declined", business: true, code: "limit", data: [1] });
  const { state, error } = await show(api, id);
  assert.deepEqual(
    [state, error],
    ["failed", { name: "BusinessError", message: "declined", code: "limit", data: [1] }],
  );
});

test("a paused task is not handed out, and a killed one takes no report", async () => {
  const api = freshSpace(server);
  const { id } = await api.post("/v1/tasks", { name: "T" });
  await steer(api, id, "pause");
  assert.deepEqual((await api.post("/v1/tasks/poll", { names: ["T"] })).items, []);
  await steer(api, id, "resume");
  const task = await claim(api, "T");
  await steer(api, id, "kill");
  for (const kind of ["heartbeat", "complete"]) await refused(report(api, task, kind), 409, "stale-attempt", /ended/);
});

test("long polls whose clients go away are dropped, and take no task", async (t) => {
  const own = await startServer(t);
  const sockets = () => openSockets(own.process.pid);
  const idle = sockets();
  const { id } = await start(own, "W");
  const waits = range(20).flatMap(() => [
    request(`${own.url}/v1/tasks/poll`, { method: "POST", agent: false }).end('{"names": ["T"], "wait": 3600}'),
    request(`${own.url}/v1/instances/${id}?wait=3600`, { agent: false }).end(),
  ]);
  waits.forEach((wait) => wait.on("error", () => {}));
  await until(() => sockets() >= idle + waits.length);
  await show(own, id);
  waits.forEach((wait) => wait.destroy());
  await until(() => sockets() === idle);
  await own.post("/v1/tasks", { name: "T" });
  assert.equal((await claim(own, "T")).attempt, 1);
});
