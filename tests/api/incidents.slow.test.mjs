import assert from "node:assert/strict";
import { after, test } from "node:test";
import { raiseMany } from "../protocol/turns.mjs";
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
  steer,
  tryPost,
} from "../support/shortcuts.mjs";

const server = await startServer({ after });
const retry = (api, body) => api.post("/v1/incidents/retry", body);
const stuck = async (api) => pluck(await api.list("/v1/instances?kind=task&state=stuck"), "id");

async function failTasks(api, count) {
  const ids = [];
  for (const index of range(count)) ids.push(await failedTask(api, "T", `order ${index} failed`));
  return ids;
}

/** Retries, waits until that is over, and resolves to how many matched. */
async function retryFully(api, body) {
  const { matched, id } = await retry(api, body);
  await api.untilInstance(id, "completed");
  return matched;
}

test("incidents are grouped by cause, with ids and numbers ignored, largest first", async () => {
  const api = freshSpace(server);
  await failedTask(api, "Mail", "no mailbox ann@example.com");
  await failedTask(api, "Mail", "no mailbox bob@example.org");
  await failedTask(api, "Mail", "refused");
  const ids = await failTasks(api, 3);
  const groups = await api.list("/v1/incidents");
  assert.deepEqual(pluck(groups, "count"), [3, 2, 1]);
  assert.equal((await api.get("/v1/incidents?limit=1")).total, 6);
  const { group, kind, workflow, name, message, instance } = groups[0];
  assert.deepEqual([kind, workflow, name, message, instance], ["TaskFailed", null, "T", "order 2 failed", ids[2]]);
  assert.deepEqual(pluck((await show(api, ids[0])).incidents, "group"), [group]);

  await steer(api, ids[2], "kill");
  assert.equal(await retryFully(api, { group }), 2);
  assert.deepEqual(pluck(await api.list("/v1/incidents"), "name"), ["Mail", "Mail"]);
});

test("ids without a digit are ignored too, and names are not", async () => {
  const api = freshSpace(server);
  for (const id of ["a1b2c3d4", "deadbeef", "xKqPzRtwLmVb", "V1StGXR8_Z5j", "CustomerAccount", "ECONNREFUSED"]) {
    await failedTask(api, "T", `no ${id} here`);
  }
  assert.deepEqual(pluck(await api.list("/v1/incidents"), "count"), [4, 1, 1]);
});

test("lists and retries select by workflow and kind", async (t) => {
  const api = freshSpace(server);
  await raiseMany(t, api, "A", 300);
  await raiseMany(t, api, "B", 2);
  await raiseMany(t, api, "C", 1, { kind: "ModifiedDecider" });
  assert.deepEqual(pluck(await api.list("/v1/incidents?kind=WorkflowError"), "workflow"), ["A", "B"]);
  assert.deepEqual(pluck(await api.list("/v1/incidents?workflow=C"), "kind"), ["ModifiedDecider"]);
  assert.deepEqual(await retry(api, { workflow: "A", kind: "ModifiedDecider" }), { matched: 0, id: null });
  assert.equal(await retryFully(api, { workflow: "A", limit: 270 }), 270);
  assert.deepEqual(await countsOf(api, "A"), { running: 270, stuck: 30 });
  assert.equal(await retryFully(api, { kind: "WorkflowError" }), 32);
  assert.deepEqual(pluck(await api.list("/v1/incidents"), "workflow"), ["C"]);
});

test("a group has its latest incident in full, and lists its instances", async (t) => {
  const api = freshSpace(server);
  const detail = { step: 2, recorded: "task A", asked: "task B" };
  const cause = { kind: "ModifiedDecider", stack: "at flow.js:3", detail: JSON.stringify(detail) };
  const older = await raiseMany(t, api, "W", 4, { ...cause, message: "step 2 differs\nfirst", build: "r1" });
  const labels = { agent: "a2", name: "web", build: "r2" };
  const [latest] = await raiseMany(t, api, "W", 1, { ...cause, message: "step 3 differs\nsecond", ...labels });
  await failedTask(api, "T", "something else");

  const [incident] = (await show(api, latest)).incidents;
  const [group, ...others] = await api.list(`/v1/incidents?group=${incident.group}`);
  assert.deepEqual([group.count, group.instance, others], [5, latest, []]);
  for (const found of [group, incident])
    assert.deepEqual(
      [found.step, found.stack, found.detail, found.agent, found.agentName, found.build],
      [null, cause.stack, detail, "a2", "web", "r2"],
    );
  for (const filter of [`group=${incident.group}&limit=2`, "workflow=W", "kind=ModifiedDecider"]) {
    const ids = pluck(await api.list(`/v1/incidents/instances?${filter}`), "id");
    assert.deepEqual([ids[0], ids.slice(1).sort()], [latest, older.sort()]);
  }
  for (const path of ["/v1/incidents", "/v1/incidents/instances"])
    assert.deepEqual(await api.list(`${path}?group=unknown`), []);
});

test("a dry run only counts, and a limit takes the oldest", async () => {
  const api = freshSpace(server);
  const ids = await failTasks(api, 5);
  for (const limit of [undefined, 2]) {
    const { matched, id, instances } = await retry(api, { dryRun: true, limit });
    assert.deepEqual([matched, id, instances], [limit ?? 5, null, limit ?? 5]);
  }
  assert.equal((await stuck(api)).length, 5);
  assert.equal(await retryFully(api, { limit: 2 }), 2);
  assert.deepEqual((await stuck(api)).sort(), ids.slice(2).sort());
});

test("one instance's incident can be retried, once", async () => {
  const api = freshSpace(server);
  const id = await failedTask(api, "T", "broken");
  await refused(tryPost(api, `/v1/instances/${id}/retry`, { step: 2 }), 409, "no-incident");
  assert.equal((await api.post(`/v1/instances/${id}/retry`, { step: 1 })).state, "running");
  await refused(tryPost(api, `/v1/instances/${id}/retry`), 409, "no-incident");
  assert.equal((await claim(api, "T")).attempt, 2);
});

test("a paced retry is never faster than asked, and leaves alone what fails again", async () => {
  const api = freshSpace(server);
  const ids = await failTasks(api, 4);
  const { id } = await retry(api, { perSecond: 10 });
  const again = await claim(api, "T");
  await api.post(`/v1/tasks/${again.id}/fail`, { message: "order 9 failed" });
  const { startedAt } = await api.untilInstance(id, "completed");
  const [last] = await entries(api, ids[3], "IncidentRetried");
  assert.ok(Date.parse(last.time) - Date.parse(startedAt) >= 290);
  assert.deepEqual(await stuck(api), [again.instance]);
});

test("a paced retry can be killed", async () => {
  const api = freshSpace(server);
  const ids = await failTasks(api, 3);
  const { id, matched } = await retry(api, { perSecond: 0.001 });
  await api.untilInstance(ids[0], "running");
  assert.equal((await steer(api, id, "kill")).state, "killed");
  assert.deepEqual([matched, (await stuck(api)).sort()], [3, ids.slice(1).sort()]);
});

for (const crash of [false, true]) {
  test(`a paced retry goes on after a ${crash ? "crash" : "restart"}`, async (t) => {
    const own = await startServer(t);
    const ids = await failTasks(own, 4);
    const { id } = await retry(own, { perSecond: 5 });
    await own.untilInstance(ids[0], "running");
    await own.restart({ crash });
    assert.deepEqual((await own.untilInstance(id, "completed")).result, { matched: 4 });
    for (const task of ids) assert.equal((await entries(own, task, "IncidentRetried")).length, 1);
  });
}
