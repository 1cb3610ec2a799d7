import assert from "node:assert/strict";
import { test } from "node:test";
import { Hanging, Parent, Patient, Retrying, Share } from "./fixtures/repairs.mjs";
import { assertEnd, entriesOf, incidentOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const stage = await sharedServer("repairs.mjs");
const repair = (api, run, action, body) => api.post(`/v1/instances/${run.id}/${action}`, body);
const PAST = "2020-01-01T00:00:00Z";

test("a task is retried with a corrected input, and the history still replays", async (t) => {
  const { api } = await stage(t);
  const run = await Share({ total: 12, by: 0 }).dispatch({ key: "key" });
  const { step } = await incidentOf(api, run);
  await repair(api, run, "retry", { step, input: { total: 12, by: 4 } });
  await assertEnd(Share, run, "32");
  assert.deepEqual((await entriesOf(api, run, "IncidentRetried"))[0].value, { total: 12, by: 4 });
});

test("a failed task is skipped with a given result", async (t) => {
  const { api } = await stage(t);
  const run = await Share({ total: 12, by: 0 }).dispatch({ key: "key" });
  await repair(api, run, "skip", { step: (await incidentOf(api, run)).step, result: "none" });
  await assertEnd(Share, run, "none2");
  assert.equal((await entriesOf(api, run, "StepSkipped")).length, 1);
});

test("a running task that is skipped is aborted", async (t) => {
  const { api, agent } = await stage(t);
  const run = await Hanging().dispatch({ key: "key" });
  await agent.printed(/started/);
  await repair(api, run, "skip", { step: 1, result: "skipped" });
  await agent.printed(/aborted/);
  await assertEnd(Hanging, run, "skipped");
});

test("a child that is skipped goes on, and its result is ignored", async (t) => {
  const { api } = await stage(t);
  const run = await Parent().dispatch({ key: "key" });
  const gate = await takeTask(api, "Gate");
  await repair(api, run, "skip", { step: 2, result: "skipped" });
  await gate.complete("late");
  await api.untilInstance(gate.instance, "completed");
  await assertEnd(Parent, run, ["a1", "skipped"]);
});

test("moved deadlines end a timer and an event's wait", async (t) => {
  const { api } = await stage(t);
  const run = await Patient().dispatch({ key: "key" });
  await waitingFor(api, run, "timer");
  await repair(api, run, "deadline", { step: 1, until: PAST });
  await waitingFor(api, run, "event");
  await repair(api, run, "deadline", { step: 2, until: new Date(Date.now() + 50).toISOString() });
  await assertEnd(Patient, run, [null, null]);
  assert.equal((await entriesOf(api, run, "DeadlineMoved")).length, 2);
});

test("a moved deadline brings a task's next attempt forward", async (t) => {
  const { api } = await stage(t);
  const run = await Retrying().dispatch({ key: "key" });
  await api.untilInstance(run.id, ({ waitingFor: [wait] }) => wait.state === "retrying");
  await repair(api, run, "deadline", { step: 1, until: PAST });
  await assertEnd(Retrying, run, "second attempt");
});
