import assert from "node:assert/strict";
import { test } from "node:test";
import * as jobs from "./fixtures/loose-ends.mjs";
import { entriesOf, incidentOf, resultOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("loose-ends.mjs");
const warningsOf = async (agent) => (await agent.stop()).stderr.split("\n").filter((line) => /warning/i.test(line));

test("a timer that outlasts its turn, or a fetch, is an incident with its line", async (t) => {
  const { api } = await stage(t);
  for (const how of Object.keys(jobs.LIVE_TIMERS)) {
    const run = await jobs.Timed(how).dispatch();
    const { kind, message, stack } = await incidentOf(api, run);
    assert.equal(kind, "WorkflowError", how);
    assert.match(message, /Timed calls [\w.]+, which is not durable.*new Wait\(\).*into a task/, how);
    assert.match(stack.split("\n")[1], new RegExp(`${how} .*fixtures/loose-ends\\.mjs:\\d+|^ +at file:.*loose-ends`));
    assert.deepEqual(await entriesOf(api, run, "Decided"), []);
  }
});

test("timers that are cleared or unref'd are let be, but take no step", async (t) => {
  const { api, agent } = await stage(t);
  const run = await jobs.Traced().dispatch();
  await agent.printed(/flushed/);
  await run.send("Go");
  assert.equal(await run.result(), "Go");
  assert.match((await incidentOf(api, await jobs.StepInTimer().dispatch())).message, /not durable/);
});

test("tasks that a workflow ends without awaiting get one warning", async (t) => {
  const { agent } = await stage(t);
  for (let n = 0; n < 3; n++) assert.equal(await resultOf(jobs.Floating()), "done");
  const warnings = await warningsOf(agent);
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /Floating \S+ ended without awaiting 3 tasks \(Echo\).*Promise\.all.*dispatch\(\)/);
});

test("a rejection that is still unhandled at the end gets a warning", async (t) => {
  const { agent } = await stage(t, { args: ["--cache", "0"] });
  assert.equal(await resultOf(jobs.Dropping()), "done");
  assert.match((await warningsOf(agent)).join(), /Dropping \S+ ended with a rejection .*BusinessError: mine/);
});

test("losers of a race, dispatched tasks and errors that are handled late get none", async (t) => {
  const { agent } = await stage(t);
  for (const how of Object.keys(jobs.CAREFUL)) await resultOf(jobs.Careful(how));
  assert.deepEqual(await warningsOf(agent), []);
});

test("a business error's cause that cannot be stored keeps its name, message and code", async (t) => {
  await stage(t);
  const expected = Object.assign(new TypeError("socket hang up"), { code: "ECONNRESET" });
  assert.deepEqual(await resultOf(jobs.Compensating()), expected);
  await assert.rejects(resultOf(jobs.Declining()), { message: "declined", cause: expected });
});

test("`this` is passed and returned as the job's data", async (t) => {
  await stage(t);
  for (const given of [{ n: 1 }, { at: new Date(0) }, { context: "web" }, { context: { id: 7 } }]) {
    const data = { ...given, seen: true };
    assert.deepEqual(await resultOf(jobs.PassingThis(given)), [data, { order: data }, data]);
  }
});
