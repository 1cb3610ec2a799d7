import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Errors, instance, Workflow } from "pawl";
import { until } from "../support/index.mjs";
import * as jobs from "./fixtures/workflows.mjs";
import { entriesOf, incidentOf, resultOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const stage = await sharedServer("workflows.mjs");
const { Counter } = jobs;

test("arguments reach the handler as they were when the job was sent", async (t) => {
  await stage(t);
  for (const args of [[], [0], [""], [null], [false], [[1, 2]], [1, undefined, "three"]]) {
    assert.deepEqual(await resultOf(new jobs.Arguments(...args)), args);
  }
  const order = { total: 1 };
  const dispatched = jobs.Arguments(order).dispatch();
  order.total = 2;
  assert.deepEqual(await (await dispatched).result(), [{ total: 1 }]);
  assert.deepEqual(await resultOf(jobs.Mutating()), [1]);
});

test("an input over HTTP is the one argument, also of init", async (t) => {
  const { api } = await stage(t);
  const listed = await api.post("/v1/instances?wait=60", { workflow: "Arguments", input: [1, 2] });
  assert.deepEqual(listed.result, [[1, 2]]);
  const { id } = await api.post("/v1/instances", { workflow: "Counter", input: "web" });
  await new Client().sendEventByInstanceId(id, "Stop");
  assert.equal(await instance(id).result(), "web=0");
  const run = await jobs.Arguments({ total: 120 }).dispatch();
  assert.deepEqual((await api.get(`/v1/instances/${run.id}`)).input, { total: 120 });
});

test("tasks, children and waits run side by side", async (t) => {
  await stage(t);
  assert.deepEqual(await resultOf(jobs.Mixed()), ["a", 2, null, undefined]);
  assert.equal(await resultOf(jobs.Fan(0)), 0);
  assert.equal(await resultOf(jobs.Fan(2000)), (2000 * 2001) / 2);
});

test("a long history is replayed from its pages by an agent that has never seen it", async (t) => {
  const { api, agent } = await stage(t);
  const run = await Counter("long").dispatch();
  await Promise.all(Array.from({ length: 5000 }, () => run.send("Add", { amount: 1 })));
  await waitingFor(api, run, "event");
  await agent.stop();
  assert.equal((await Counter.whereId("long").find()).data.count, 5000);
  await run.send("Stop");
  await stage.agentFor(t, api);
  assert.equal(await run.result(), "long=5000");
});

test("a BusinessError keeps its fields and its classes", async (t) => {
  await stage(t);
  const fields = {
    name: "Discontinued",
    message: "lamp is gone",
    code: "gone",
    data: { sku: "lamp", since: new Date(0) },
  };
  assert.deepEqual(await resultOf(jobs.Compensating()), { classes: [true, true, true, true, false], ...fields });

  const run = await jobs.Failing().dispatch();
  await assert.rejects(run.result(), fields);
  await assert.rejects(run.result(), (error) => error instanceof jobs.OutOfStock);
  assert.equal((await run.status()).state, "failed");
});

test("a parent gets its child's result, business error or death", async (t) => {
  await stage(t);
  assert.equal(await resultOf(jobs.Parent("Relay")), "child");
  assert.equal(await resultOf(jobs.Parent("Failing")), "caught Discontinued");
  const parent = await jobs.Parent("Counter").dispatch();
  await until(() => Counter.whereId("child").status());
  await Counter.whereId("child").kill();
  assert.equal(await parent.result(), "caught KilledError");
});

test("what a workflow dispatches and sends outlives it", async (t) => {
  const { api } = await stage(t);
  assert.deepEqual(await resultOf(jobs.Launcher()), [undefined, undefined, undefined, undefined]);
  assert.equal((await takeTask(api, "Gate")).input, "in the background");
  await until(() => Counter.whereId("spawned").status());
  assert.equal(await Counter.whereId("spawned").result(), "spawned=7");
});

test("a workflow pauses, resumes and kills another", async (t) => {
  const { api } = await stage(t);
  const run = await Counter("target").dispatch();
  for (const [action, state] of Object.entries({ pause: "paused", resume: "running", kill: "killed" })) {
    await resultOf(jobs.Controller(action, "target"));
    await api.untilInstance(run.id, state);
  }
  await assert.rejects(run.result(), Errors.KilledError);
  assert.match((await incidentOf(api, await jobs.Controller("find", "target").dispatch())).message, /not durable/);
});

test("an instance ends only when its onEvent branches have", async (t) => {
  const { api } = await stage(t);
  const run = await Counter("branches").dispatch();
  await run.send("AddSlowly");
  const gate = await takeTask(api, "Gate");
  await run.send("Stop");
  await api.untilInstance(run.id, ({ waitingFor }) => waitingFor.every(({ type }) => type === "task"));
  assert.equal((await run.status()).state, "running");
  await gate.complete(1);
  assert.equal(await run.result(), "branches=0");
  assert.equal((await Counter.whereId("branches").find()).data.count, 1);
});

test("keys: one open instance each, start-or-send, and quiet control of none", async (t) => {
  await stage(t);
  const first = await Counter(0).startOrSend("Add", { amount: 1 });
  const second = await Counter(0, 100).startOrSend("Add", { amount: 2 });
  assert.deepEqual([first.started, second.started, second.id], [true, false, first.id]);
  await assert.rejects(Counter(0).dispatch(), { name: "KeyInUseError", code: "key-in-use", id: first.id });
  await Counter.whereId(0).send("Stop");
  assert.equal(await Counter.whereId("0").result(), "0=3");

  for (const key of [0, "unused"]) {
    for (const action of ["pause", "resume", "kill"]) assert.equal(await Counter.whereId(key)[action](), undefined);
  }
  await assert.rejects(instance(`${"0".repeat(32)}-1`).kill(), { code: "not-found" });
  await assert.rejects(jobs.Relay().startOrSend("Add"), /needs a key/);
});

test("find() gives the current properties, and runs no task", async (t) => {
  const { api } = await stage(t, { agent: false });
  assert.equal(await Counter.whereId("seen").find(), null);
  const run = await Counter("seen", 10).dispatch();
  assert.deepEqual((await Counter.whereId("seen").find()).data, { name: "seen", count: 10 });
  await stage.agentFor(t, api);
  await waitingFor(api, run, "event");
  await run.send("AddSlowly");
  await run.send("Add", { amount: 5 });
  const found = await Counter.whereId("seen").find();
  assert.ok(found instanceof Counter);
  assert.deepEqual([found.data, found.context.id], [{ name: "seen", count: 15 }, run.id]);
  await waitingFor(api, run, "task");
  assert.equal((await entriesOf(api, run, "TaskScheduled")).length, 1);
});

test("a workflow knows its id and key, and a remote one is executed through the server", async (t) => {
  await stage(t);
  const run = await jobs.Introspective().dispatch({ key: 7 });
  assert.deepEqual(await run.result(), [run.id, "7"]);
  assert.equal(await Workflow.remote("Chain")(3).execute(), 3);
});

test("a calendar wait is worked out in the chosen zone", async (t) => {
  const { api } = await stage(t);
  const methods = [["years", 1], ["friday"], ["at", "8:30"]];
  const { waitingFor: waits } = await waitingFor(api, await jobs.Sleeper("Asia/Tokyo", methods).dispatch(), "timer");
  const end = new Date(waits[0].until);
  assert.deepEqual([end.getUTCDay(), end.getUTCHours(), end.getUTCMinutes()], [4, 23, 30]);
  assert.equal(await resultOf(jobs.Sleeper("UTC", [["timestamp", 1]])), null);
  const endless = await jobs.Sleeper("UTC", [["years", 100_000]]).dispatch();
  assert.match((await incidentOf(api, endless)).message, /9999/);
});
