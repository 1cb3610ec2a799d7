import assert from "node:assert/strict";
import { test } from "node:test";
import * as jobs from "./fixtures/tasks.mjs";
import { entriesOf, incidentOf, resultOf, sharedServer, takeTask } from "./stage.mjs";

const stage = await sharedServer("tasks.mjs");
const { Via } = jobs;

test("a task is retried by its policy, under one idempotency key", async (t) => {
  const { api } = await stage(t);
  const run = await Via("Flaky", 2).dispatch();
  assert.deepEqual(await run.result(), { attempt: 3, retryIndex: 3, idempotencyKey: `${run.id}.1`, data: {} });

  const hopeless = await Via("Flaky", 3).dispatch();
  const { kind, message, stack } = await incidentOf(api, hopeless);
  assert.deepEqual([kind, message], ["TaskFailed", "failure 3"]);
  assert.match(stack, /fixtures\/tasks\.mjs/);
  await api.post(`/v1/instances/${hopeless.id}/retry`, {});
  const { attempt, retryIndex } = await hopeless.result();
  assert.deepEqual([attempt, retryIndex], [4, 1]);
});

test("onErrorRetryDelay decides on retries", async (t) => {
  const { api } = await stage(t);
  assert.equal((await incidentOf(api, await jobs.Hooked().dispatch())).message, "failure 3");
  const { message } = await incidentOf(api, await jobs.Hooked({ broken: true }).dispatch());
  assert.match(message, /failure 1.*the hook is broken/);
});

test("a time limit aborts the attempt and frees its slot", async (t) => {
  const { api, agent } = await stage(t, { args: ["--concurrency", "1"] });
  for (const name of ["Limited", "SelfLimited"]) {
    assert.equal((await incidentOf(api, await Via(name).dispatch())).kind, "TaskTimedOut");
    await agent.printed(new RegExp(`TimeoutError: Task ${name} was aborted`));
  }
  assert.equal(await resultOf(jobs.AddOne(1)), 2);
});

test("killing an instance aborts its task", async (t) => {
  const { agent } = await stage(t, { args: ["--concurrency", "1"] });
  const run = await Via("Hanging").dispatch();
  await agent.printed(/started/);
  await run.kill();
  await agent.printed(/AbortError: Task Hanging was aborted: killed/);
  assert.equal(await resultOf(jobs.AddOne(1)), 2);
});

test("a result that cannot be stored is an incident at once", async (t) => {
  const { api } = await stage(t);
  const run = await Via("Unstorable").dispatch();
  const { message } = await incidentOf(api, run);
  assert.equal(message, "Cannot store the result of Unstorable: rows[0] is an instance of WeakMap");
  assert.equal((await entriesOf(api, run, "TaskStarted")).length, 1);
  assert.match((await incidentOf(api, await Via("Oversized").dispatch())).message, /larger than 32 MiB/);
});

test("an uncaught exception fails its task and spares the agent", async (t) => {
  const { api } = await stage(t);
  assert.match((await incidentOf(api, await jobs.Crashing().dispatch())).message, /Cannot read properties of null/);
  assert.equal(await resultOf(jobs.AddOne(1)), 2);
});

test("in a task, execute() is local and dispatch() is a client's call", async (t) => {
  const { api } = await stage(t);
  const run = await Via("Nesting").dispatch();
  assert.deepEqual(await run.result(), [2, 2]);
  assert.equal((await entriesOf(api, run, "TaskScheduled")).length, 1);
});

test("a remote task gets plain JSON, even of an object that occurs twice", async (t) => {
  const { api } = await stage(t, { agent: false });
  const address = { city: "Oslo" };
  const result = jobs.Gate({ billing: address, shipping: address }).execute();
  const task = await takeTask(api, "Gate");
  assert.deepEqual(task.input, { billing: address, shipping: address });
  await task.complete({ ok: true });
  assert.deepEqual(await result, { ok: true });
});
