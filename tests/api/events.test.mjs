import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer, until } from "../support/index.mjs";
import { entries, freshSpace, pluck, range, refused, show, start, steer, tryPost } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const send = (api, data, fields) => api.post("/v1/events", { name: "E", data, workflow: "W", key: "k", ...fields });
const received = async (api, id) => pluck(await entries(api, id, "EventReceived"), "value");

test("events for a key with no open instance are held, and go to its next one in order", async () => {
  const api = freshSpace(server);
  for (const data of [1, 2]) assert.deepEqual(await send(api, data), { status: "held", instance: null });
  const [held] = await api.list("/v1/events");
  assert.deepEqual([held.state, held.data, held.workflow, held.key], ["held", 2, "W", "k"]);
  assert.equal(Date.parse(held.expiresAt) - Date.parse(held.receivedAt), 24 * 3600 * 1000);
  assert.deepEqual(await api.list("/v1/instances?key=k"), []);

  const { id } = await start(api, "W", { key: "k" });
  assert.deepEqual(await send(api, 3), { status: "accepted", instance: id });
  assert.deepEqual(await received(api, id), [1, 2, 3]);
  assert.deepEqual(await api.list("/v1/events"), []);
});

test("a held event becomes undeliverable when its time is up, also across a crash", async (t) => {
  const own = await startServer(t, { holdEvents: 0.3 });
  await send(own, "late");
  await own.restart({ crash: true });
  const lost = await until(async () => (await own.list("/v1/events?state=undeliverable"))[0]);
  assert.deepEqual([lost.data, lost.key, lost.instance], ["late", "k", null]);
  assert.deepEqual(await own.list("/v1/events?state=held"), []);
  assert.deepEqual(await received(own, (await start(own, "W", { key: "k" })).id), []);
});

test("events that an instance never read, or that came after its end, are undeliverable", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W", { key: "k" });
  const large = "x".repeat(100000);
  await send(api, large);
  await steer(api, id, "kill");
  const next = await start(api, "W", { key: "k" });
  const answer = await api.post("/v1/events", { name: "E", data: "after", instance: id });
  assert.deepEqual(answer, { status: "undeliverable", instance: id });
  assert.deepEqual(
    (await api.list("/v1/events")).map(({ state, data, instance, reason }) => [state, data, instance, reason]),
    [
      ["undeliverable", "after", id, "the instance had ended"],
      ["undeliverable", { $pawl: "omitted", bytes: 100002 }, id, "the instance ended without reading it"],
    ],
  );
  assert.deepEqual(await received(api, next.id), []);
});

test("of many start-or-sends, one starts and all are received", async () => {
  const api = freshSpace(server);
  const answers = await Promise.all(range(10).map((data) => send(api, data, { start: { input: data } })));
  assert.deepEqual(pluck(answers, "status").sort(), [...Array(9).fill("accepted"), "started"]);
  const starter = answers.findIndex(({ status }) => status === "started");
  const id = answers[starter].instance;
  assert.equal((await show(api, id)).input, starter);
  assert.deepEqual((await received(api, id)).sort(), range(10));
});

test("an event needs exactly one receiver, and it must be a workflow", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W");
  const task = await api.post("/v1/tasks", { name: "T" });
  for (const fields of [{}, { workflow: "W" }, { key: "k" }, { instance: id, key: "k" }, { instance: id, start: {} }])
    await refused(tryPost(api, "/v1/events", { name: "E", ...fields }), 400, "invalid", /either/);
  await refused(tryPost(api, "/v1/events", { name: "E", instance: task.id }), 400, "invalid", /task/);
});
