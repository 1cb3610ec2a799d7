import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import {
  claim,
  countsOf,
  failedTask,
  freshSpace,
  pluck,
  range,
  refused,
  show,
  start,
  steer,
  tryGet,
  tryPost,
} from "../support/shortcuts.mjs";

const server = await startServer({ after });

test("a start with no agent is accepted and waits for a decision", async () => {
  const api = freshSpace(server);
  const { status, body } = await tryPost(api, "/v1/instances", { workflow: "Order", key: 7, input: { total: 1 } });
  assert.equal(status, 201);
  assert.deepEqual([body.state, body.key, body.version, body.input], ["running", "7", null, { total: 1 }]);
  assert.deepEqual(pluck(body.waitingFor, "type"), ["decision"]);
  assert.deepEqual(await show(api, body.id), body);
});

test("of many starts with one key, one wins and the others get its id", async () => {
  const api = freshSpace(server);
  const answers = await Promise.all(range(20).map(() => tryPost(api, "/v1/instances", { workflow: "W", key: "k" })));
  assert.deepEqual(pluck(answers, "status").sort(), [201, ...Array(19).fill(409)]);
  assert.equal(new Set(answers.map(({ body }) => body.id)).size, 1);
  assert.notEqual((await start(api, "Other", { key: "k" })).id, answers[0].body.id);
});

test("each run under a key keeps its own id, input and history", async () => {
  const api = freshSpace(server);
  const ids = [];
  for (const input of range(4)) {
    if (input > 0) await steer(api, ids.at(-1), "kill");
    ids.push((await start(api, "W", { key: "k", input })).id);
  }
  for (const [input, id] of ids.slice(0, 3).entries()) {
    const instance = await api.get(`/v1/instances/${id}?wait=60`);
    assert.deepEqual([instance.id, instance.state, instance.input], [id, "killed", input]);
    assert.deepEqual(pluck(await api.history(id), "type"), ["Started", "Killed"]);
    await refused(tryPost(api, `/v1/instances/${id}/pause`), 409, "finished");
    await refused(tryPost(api, `/v1/instances/${id}/kill`), 409, "finished");
  }
  assert.equal((await show(api, ids[3])).state, "running");
  assert.deepEqual(await countsOf(api, "W"), { running: 1, killed: 3 });
  await refused(tryGet(api, `/v1/instances/${ids[0].replace(/1$/, "5")}`), 404, "not-found");
});

test("pause, resume and kill can be repeated, and are recorded once", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W");
  for (const [action, state] of Object.entries({ pause: "paused", resume: "running", kill: "killed" })) {
    assert.equal((await steer(api, id, action)).state, state);
    assert.equal((await steer(api, id, action)).state, state);
    assert.deepEqual(await countsOf(api, "W"), { [state]: 1 });
  }
  assert.deepEqual(pluck(await api.history(id), "type"), ["Started", "Paused", "Resumed", "Killed"]);
  await refused(tryPost(api, `/v1/instances/${id}/resume`), 409, "finished");
});

test("a wait ends with the instance, or else with its time", async () => {
  const api = freshSpace(server);
  const { id, state } = await api.post("/v1/instances?wait=0.05", { workflow: "W" });
  assert.equal(state, "running");
  const waits = range(5).map(() => api.get(`/v1/instances/${id}?wait=3600`));
  await steer(api, id, "kill");
  assert.deepEqual(pluck(await Promise.all(waits), "state"), Array(5).fill("killed"));
});

test("values are passed on as they were written", async () => {
  const api = freshSpace(server);
  const values = [
    "0.1",
    "1.10",
    "-0",
    "1E5",
    "123456789012345678901234567890",
    "null",
    '"\\u00e9 é \\u0000 \\ud83d\\ude00 \\/"',
    '{"b": 1,  "a": [ ], "b": 2}',
  ];
  for (const value of values) {
    const { id } = await api.post("/v1/tasks", `{"name": "Echo", "input": ${value} }`);
    const poll = await tryPost(api, "/v1/tasks/poll", { names: ["Echo"] });
    assert.ok(poll.text.includes(`"input":${value},`), poll.text);
    await api.post(`/v1/tasks/${poll.body.items[0].id}/complete`, `{"result":${value}}`);
    assert.ok((await tryGet(api, `/v1/instances/${id}`)).text.includes(`"result":${value},`), value);
    assert.ok((await tryGet(api, `/v1/instances/${id}/history`)).text.includes(`"value":${value}`), value);
  }
});

test("namespaces share nothing", async () => {
  const [here, there] = [freshSpace(server), freshSpace(server)];
  const { id } = await start(here, "W", { key: "k" });
  await failedTask(here, "T", "broken");
  await here.post("/v1/tasks", { name: "T" });
  const task = await claim(here, "T");
  await here.post("/v1/tasks", { name: "T" });
  assert.equal((await there.post("/v1/events", { name: "E", workflow: "W", key: "k" })).status, "held");

  for (const path of [`/v1/instances/${id}`, `/v1/instances/${id}/history`])
    await refused(tryGet(there, path), 404, "not-found");
  for (const path of [`/v1/instances/${id}/kill`, `/v1/tasks/${task.id}/complete`])
    await refused(tryPost(there, path), 404, "not-found");
  await refused(tryPost(there, "/v1/events", { name: "E", instance: id }), 404, "not-found");
  for (const path of ["/v1/instances", "/v1/instances?kind=task", "/v1/workflows", "/v1/incidents"])
    assert.deepEqual(await there.list(path), [], path);
  assert.deepEqual(await here.list("/v1/events"), []);
  assert.deepEqual((await there.post("/v1/tasks/poll", { names: ["T"] })).items, []);
  assert.equal((await there.post("/v1/incidents/retry")).matched, 0);
  assert.notEqual((await start(there, "W", { key: "k" })).id, id);
});

test("with latest, an act goes to the latest instance with that one's key", async () => {
  const api = freshSpace(server);
  const first = await start(api, "W", { key: "k" });
  await steer(api, first.id, "kill");
  const second = await start(api, "W", { key: "k" });
  for (const [action, expected] of Object.entries({ pause: "paused", resume: "running", kill: "killed" })) {
    await refused(tryPost(api, `/v1/instances/${first.id}/${action}`), 409, "finished");
    const { id, state } = await steer(api, first.id, `${action}?latest=true`);
    assert.deepEqual([id, state], [second.id, expected]);
  }
});
