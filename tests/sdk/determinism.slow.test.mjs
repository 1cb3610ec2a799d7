import assert from "node:assert/strict";
import { test } from "node:test";
import { Chain } from "./fixtures/common.mjs";
import * as jobs from "./fixtures/determinism.mjs";
import { entriesOf, incidentOf, resultOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const stage = await sharedServer("determinism.mjs");
const UUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;

test("time and randomness replay, and the log does not repeat", async (t) => {
  const { api, agent } = await stage(t, { args: ["--cache", "0"] });
  const run = await jobs.Drawing().dispatch();
  const draws = await run.result();
  const [first, second] = draws;
  assert.equal(first.times[0], Date.parse((await api.get(`/v1/instances/${run.id}`)).startedAt));
  assert.ok(second.times[0] >= first.times[0] + 50);
  for (const { times, random, datesWork } of draws) {
    assert.equal(new Set(times).size, 1);
    assert.ok(random >= 0 && random < 1 && datesWork);
  }
  assert.equal((await agent.stop()).stdout, "drew 1 time\ndrew 2 times\n");

  await stage.agentFor(t, api);
  const uuids = [...draws, ...(await resultOf(jobs.Drawing()))].flatMap((draw) => draw.uuids);
  assert.equal(new Set(uuids).size, 12);
  for (const uuid of uuids) assert.match(uuid, UUID);
});

test("a task has the real clock", async (t) => {
  await stage(t);
  const { elapsed, uuid } = await resultOf(jobs.Draw());
  assert.ok(elapsed > 0);
  assert.match(uuid, UUID);
});

test("awaiting what is not durable is an incident that says what to do", async (t) => {
  const { api, agent } = await stage(t);
  for (const how of jobs.STRAY_NAMES) {
    const { kind, message, stack } = await incidentOf(api, await jobs.Stray(how).dispatch());
    assert.equal(kind, "WorkflowError", how);
    assert.match(message, /not durable.*new Wait\(\).*into a task/, how);
    if (how === "race" || how === "callback") assert.match(stack, /fixtures\/determinism\.mjs:\d+/, how);
  }
  assert.equal(await resultOf(Chain(2)), 2);
  assert.equal((await agent.stop()).stdout, "");
});

test("a promise that two instances share stops only the one that borrowed it", async (t) => {
  const { api, agent } = await stage(t);
  const lender = await jobs.Lender().dispatch();
  const gate = await takeTask(api, "Gate");
  const borrower = await jobs.Borrower().dispatch();
  await waitingFor(api, borrower, "event");
  await gate.complete("mine");
  assert.equal(await lender.result(), "mine");
  assert.match((await incidentOf(api, borrower)).message, /Borrower was resumed by something that is not durable/);
  assert.equal((await agent.stop()).stdout, "");
});

test("a bug in a workflow is its own incident, and nothing of that turn is recorded", async (t) => {
  const { api } = await stage(t);
  const expected = {
    thrown: /Cannot read properties of null/,
    floating: /nobody catches this/,
    tick: /Cannot read properties of null/,
    unstorable: /Cannot store the result of Buggy: format is a function/,
    input: /Cannot store the input of Echo: lines\[0\] is a symbol/,
  };
  for (const [bug, pattern] of Object.entries(expected)) {
    const run = await jobs.Buggy(bug).dispatch();
    const { kind, message } = await incidentOf(api, run);
    assert.equal(kind, "WorkflowError");
    assert.match(message, pattern);
    assert.deepEqual(await entriesOf(api, run, "Decided"), []);
  }
  assert.equal(await resultOf(Chain(2)), 2);
});

test("a turn that no frame can hold is an incident", async (t) => {
  const { api, agent } = await stage(t);
  assert.match((await incidentOf(api, await jobs.Flood().dispatch())).message, /5 commands at once.*128 MiB/);
  assert.doesNotMatch(agent.stderr, /waiting for a server/);
});
