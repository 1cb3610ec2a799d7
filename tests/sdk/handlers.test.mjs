// Handlers in the shapes that users give them, and the slips that must not pass in silence.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Task, Workflow } from "pawl";
import * as jobs from "./fixtures/handlers.mjs";
import { incidentOf, resultOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("handlers.mjs");
const KEY = /^[0-9a-f]{32}-\d+\.\d+$/;

test("inherited members run", async (t) => {
  await stage(t);
  assert.deepEqual(await resultOf(jobs.InheritedTask(2)), [4, true]);
  assert.deepEqual(await resultOf(jobs.InheritedWorkflow(3)), [6, true]);
});

test("a definition that could not run is refused", () => {
  class Plain {
    handle() {}
  }
  class Private extends Plain {
    #count = 0;
    next() {
      return this.#count++;
    }
  }
  class Computed extends Plain {
    get total() {
      return this.price * 2;
    }
  }
  for (const define of [Task, Workflow]) {
    assert.throws(() => define("Bad", Plain), /Pass an instance/);
    assert.throws(() => define("Bad", new Private()), /#private/);
    assert.throws(() => define("Bad", new Computed()), /"total" of \w+ Bad is a getter/);
    assert.throws(() => define("Bad", function* () {}), /generator/);
  }
});

test("wrapped, proxied and bound handlers get their arguments and context", async (t) => {
  await stage(t);
  for (const Job of jobs.DISGUISED) assert.deepEqual(await resultOf(Job(5)), [5, 1], Job.name);
  assert.deepEqual(await resultOf(jobs.Bound(5)), [5, undefined]);
});

test("what only init reads need not be storable", async (t) => {
  await stage(t, { agent: false });
  await jobs.Localize(() => {}).dispatch();
  await assert.rejects(jobs.Bound(() => {}).dispatch(), /arguments\[0\] is a function/);
});

test("a field named context hides neither itself nor the job's context", async (t) => {
  const { api } = await stage(t);
  for (const context of [undefined, null, "web", { locale: "de" }]) {
    const [key, field] = await resultOf(jobs.Pay(context === undefined ? {} : { context }));
    assert.match(key, KEY);
    assert.deepEqual(field, context);
  }
  const [key, locale] = await resultOf(jobs.Localize({ context: { locale: "de" } }));
  assert.match(key, KEY);
  assert.equal(locale, "de");
  assert.equal((await jobs.Pay(Object.freeze({ context: "web" })).execute())[1], "web");

  const refusal = async (context) => (await incidentOf(api, await jobs.Localize({ context }).dispatch())).message;
  assert.match(await refusal("web"), /this\.context is ambiguous.*taskContext\(\)/);
  assert.match(await refusal({ id: 7 }), /this\.context\.id is ambiguous/);
});

test("changed data is the same here and on an agent", async (t) => {
  await stage(t);
  const replaced = Object.assign(jobs.Echo({ a: 1 }), { data: { a: 2 } });
  const filled = jobs.Echo();
  filled.data.a = 2;
  for (const job of [replaced, filled]) {
    assert.deepEqual([await job.execute(), await resultOf(job)], [{ a: 2 }, { a: 2 }]);
  }
  assert.equal(await resultOf(jobs.Echo(0)), 0);
});

test("awaiting a job without execute() is an incident, and nothing after it runs", async (t) => {
  const { api } = await stage(t);
  for (const how of jobs.FORGETFUL_NAMES) {
    const run = await jobs.Forgetful(how).dispatch();
    const { message, stack } = await incidentOf(api, run);
    assert.match(message, /does not run it\. Call \.execute\(\)/, how);
    assert.match(stack, /fixtures\/handlers\.mjs:\d+/, how);
    assert.ok(!JSON.stringify(await api.history(run.id)).includes("too early"), how);
  }
});

test("an async function may return a job", async (t) => {
  await stage(t);
  assert.deepEqual(await resultOf(jobs.Choosing()), [1, 2, 3, 4, 5, 6, 7]);
});

test("the run that a workflow dispatches says what to use, and a task's can be returned", async (t) => {
  const { api } = await stage(t);
  assert.match((await incidentOf(api, await jobs.Dispatching().dispatch())).message, /id of the Relay.*whereId/);
  assert.deepEqual(Object.keys(await resultOf(jobs.Relaunch())), ["id"]);
});

test("an incident gives the causes of its error", async (t) => {
  const { api } = await stage(t);
  const { message } = await incidentOf(api, await jobs.AllRefused().dispatch());
  assert.deepEqual(message.split("\n"), [
    "All promises were rejected",
    "Caused by Discontinued: a is gone",
    "Caused by Discontinued: b is gone",
  ]);
});

test("formatters and stopwatches read the workflow's clock", async (t) => {
  await stage(t, { args: ["--cache", "0"] });
  const { formats, parts, times, elapsed, uptime } = await resultOf(jobs.Clocks());
  for (const [first, ...others] of [formats, parts, times, elapsed]) {
    for (const other of others) assert.deepEqual(other, first);
  }
  assert.ok(elapsed[0] >= 20);
  assert.equal(uptime, times[0] / 1000);
});
