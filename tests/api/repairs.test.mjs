import assert from "node:assert/strict";
import { after, test } from "node:test";
import { AWAIT_GO, begin, complete, outcomes, serveAs, task, wait } from "../protocol/turns.mjs";
import { startServer } from "../support/index.mjs";
import { claim, entries, failedTask, freshSpace, pluck, refused, show, steer, tryPost } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const PAST = "2001-01-01T00:00:00Z";

/** An instance whose first turn gave `commands`. */
async function setUp(t, commands, { api = freshSpace(server), tasks = { T: null } } = {}) {
  const agent = await serveAs(t, api, { workflows: { W: ["W"], Child: ["Child"] }, tasks });
  const id = await begin(agent, "W", commands);
  const repair = (action, body) => api.post(`/v1/instances/${id}/${action}`, body);
  const refuses = (action, body, code = "wrong-step") =>
    refused(tryPost(api, `/v1/instances/${id}/${action}`, body), 409, code);
  return { api, agent, id, repair, refuses };
}

const failNext = async (agent, retry) => agent.call("fail", ...(await agent.takeTask()).ref, "broken", null, retry);

test("a corrected input goes to the task and its later attempts, but not into the replay", async (t) => {
  const { api, agent, id, repair } = await setUp(t, [task('"wrong"')]);
  await failNext(agent);
  assert.equal((await repair("retry", '{"step": 1, "input": 1.50}')).state, "running");
  const second = await agent.takeTask();
  await agent.call("fail", ...second.ref, "broken", null, 0);
  assert.deepEqual([second.input, (await agent.takeTask()).input], ["1.50", "1.50"]);
  const [{ step, value }] = await entries(api, id, "IncidentRetried");
  assert.deepEqual([step, value], [1, 1.5]);
  const [items] = await agent.call("history", id);
  assert.equal(items.find(([kind]) => kind === "command")[4], '"wrong"');
});

test("a corrected input needs its step, and may be null", async (t) => {
  const { api, agent, id, repair } = await setUp(t, [task("1")]);
  await failNext(agent);
  await refused(tryPost(api, `/v1/instances/${id}/retry`, { input: null }), 400, "invalid", /step/);
  await repair("retry", { step: 1, input: null });
  assert.equal((await agent.takeTask()).input, "null");
});

test("a child that was refused starts with a corrected input", async (t) => {
  const api = freshSpace(server);
  const holder = await api.post("/v1/instances", { workflow: "Taken", key: "k" });
  const { id, repair } = await setUp(t, [["child", "Taken", "k"]], { api });
  await api.untilInstance(id, "stuck");
  await steer(api, holder.id, "kill");
  await repair("retry", { step: 1, input: "corrected" });
  const { waitingFor } = await api.untilInstance(id, (parent) => parent.waitingFor[0].instance);
  assert.equal((await show(api, waitingFor[0].instance)).input, "corrected");
});

for (const [state, reach] of Object.entries({
  stuck: (agent) => failNext(agent),
  retrying: (agent) => failNext(agent, 3_600_000),
  queued: () => {},
})) {
  test(`a task that is ${state} can be skipped, once`, async (t) => {
    const { api, agent, id, repair, refuses } = await setUp(t, [task()], state === "queued" ? { tasks: {} } : {});
    await reach(agent);
    assert.deepEqual(pluck((await show(api, id)).waitingFor, "state"), [state]);
    const skipped = await repair("skip", { step: 1, result: { by: "hand" } });
    assert.deepEqual([skipped.state, skipped.incidents], ["running", []]);
    assert.deepEqual(outcomes(await agent.takeTurn()), [[1, "value", '{"by":"hand"}']]);
    assert.deepEqual(pluck(await entries(api, id, "StepSkipped"), "value"), [{ by: "hand" }]);
    assert.deepEqual(await api.list("/v1/incidents"), []);
    assert.deepEqual((await api.post("/v1/tasks/poll", { names: ["T"] })).items, []);
    await refuses("skip", { step: 1 });
  });
}

test("skipping a running task aborts it, and its own result no longer counts", async (t) => {
  const { agent, id, repair } = await setUp(t, [task()]);
  const { ref } = await agent.takeTask();
  await repair("skip", { step: 1 });
  assert.deepEqual((await agent.take("abort")).slice(0, 3), ref);
  assert.equal((await agent.request("complete", ...ref, "1")).code, "stale-attempt");
  const [items] = await agent.call("history", id);
  assert.deepEqual(outcomes({ items }), [[1, "value", null]]);
});

test("a skipped child goes on, and its result is not delivered", async (t) => {
  const { api, agent, id, repair } = await setUp(t, [["child", "Child"]]);
  const child = await agent.takeTurn();
  await repair("skip", { step: 1, result: "given" });
  await agent.decide(await agent.takeTurn(), [AWAIT_GO], [1]);
  await agent.decide(child, [complete('"own"')]);
  await api.untilInstance(child.id, "completed");
  await api.post("/v1/events", { name: "Go", instance: id });
  assert.deepEqual(outcomes(await agent.takeTurn()), [[2, "event", null]]);
});

test("a task that runs on its own can be corrected and skipped", async () => {
  const api = freshSpace(server);
  const id = await failedTask(api, "T", "broken");
  await api.post(`/v1/instances/${id}/retry`, { step: 1, input: "better" });
  assert.equal((await claim(api, "T")).input, "better");
  await refused(tryPost(api, `/v1/instances/${id}/restart`, { step: 1 }), 409, "wrong-step");
  const { state, result } = await api.post(`/v1/instances/${id}/skip`, { step: 1, result: 7 });
  assert.deepEqual([state, result], ["completed", 7]);
});

test("a deadline moves later, and to the past", async (t) => {
  const { api, agent, id, repair, refuses } = await setUp(t, [wait({ time: [["days", 1]] }), AWAIT_GO]);
  const { waitingFor } = await repair("deadline", { step: 1, until: "2999-01-01T01:00:00.25+01:00" });
  assert.deepEqual(pluck(waitingFor, "until"), ["2999-01-01T00:00:00.250Z", undefined]);
  assert.deepEqual(pluck(await entries(api, id, "DeadlineMoved"), "until"), [waitingFor[0].until]);
  for (const [step, until] of [
    [2, PAST],
    [1, "1970-01-01T00:00:00Z"],
  ]) {
    await repair("deadline", { step, until });
    const turn = await agent.takeTurn();
    assert.deepEqual(outcomes(turn), [[step, "timeout", null]]);
    await refuses("deadline", { step, until });
    await agent.decide(turn, [], [step]);
  }
});

test("a deadline brings a task's next attempt forward", async (t) => {
  const { agent, repair } = await setUp(t, [task()]);
  await failNext(agent, 3_600_000);
  await repair("deadline", { step: 1, until: new Date(Date.now() + 50) });
  assert.equal((await agent.takeTask()).attempt, 2);
});

test("a step of the wrong sort, an unknown step and a finished instance are refused, and leave no entry", async (t) => {
  const { api, agent, id, refuses } = await setUp(t, [task(), AWAIT_GO]);
  await agent.takeTask();
  const before = await api.history(id);
  await refuses("skip", { step: 2 });
  await refuses("deadline", { step: 1, until: PAST });
  const repairs = [["skip"], ["restart"], ["restart", { dryRun: true }], ["deadline", { until: PAST }]];
  for (const [action, more] of repairs) await refuses(action, { step: 3, ...more });
  assert.deepEqual(await api.history(id), before);
  await steer(api, id, "kill");
  for (const [action, more] of repairs) await refuses(action, { step: 1, ...more }, "finished");
});

test("a restart discards the step's turn and all after it, and numbers go on", async (t) => {
  const { api, agent, id, repair, refuses } = await setUp(t, [task("1")]);
  await agent.call("complete", ...(await agent.takeTask()).ref, '"kept"');
  await agent.decide(await agent.takeTurn(), [task("2"), ["child", "Child"], AWAIT_GO], [1]);
  const running = await agent.takeTask();
  const child = await agent.takeTurn();
  await api.untilInstance(id, ({ waitingFor }) => waitingFor.some(({ instance }) => instance));

  const before = await api.history(id);
  assert.deepEqual(await repair("restart", { step: 3, dryRun: true }), { from: 2, steps: 3 });
  assert.deepEqual(await repair("restart", { step: 1, dryRun: true }), { from: 1, steps: 4 });
  assert.deepEqual(await api.history(id), before);

  assert.deepEqual(pluck((await repair("restart", { step: 3 })).waitingFor, "type"), ["decision"]);
  assert.deepEqual(pluck(await entries(api, id, "Restarted"), "from"), [2]);
  assert.deepEqual((await agent.take("abort")).slice(0, 3), running.ref);
  assert.equal((await agent.request("complete", ...running.ref)).code, "stale-attempt");
  await api.untilInstance(child.id, "killed");
  await refuses("restart", { step: 2 });

  const turn = await agent.takeTurn();
  const [items] = await agent.call("history", id);
  const restart = items.findIndex(([kind]) => kind === "restart");
  assert.deepEqual([turn.position, items[restart]], [3, ["restart", 1, 5]]);
  assert.deepEqual(outcomes({ items: items.slice(restart) }), [[1, "value", '"kept"']]);
  assert.equal((await agent.decide({ id, position: 2 }, [task()], [1])).code, "stale-decision");
  await agent.decide(turn, [task("2")], [1]);
  assert.equal((await agent.takeTask()).step, 5);
  assert.deepEqual(await repair("restart", { step: 1, dryRun: true }), { from: 1, steps: 2 });
});

test("a restart gives the events that discarded steps took to later waits, in order", async (t) => {
  const { api, agent, id, repair } = await setUp(t, [AWAIT_GO]);
  for (const data of [1, 2, 3]) await api.post("/v1/events", { name: "Go", instance: id, data });
  await agent.decide(await agent.takeTurn(), [AWAIT_GO], [1]);
  await agent.decide(await agent.takeTurn(), [task()], [2]);
  await repair("restart", { step: 1 });
  await agent.decide(await agent.takeTurn(), [AWAIT_GO, AWAIT_GO, AWAIT_GO]);
  assert.deepEqual(outcomes(await agent.takeTurn()), [
    [4, "event", "1"],
    [5, "event", "2"],
    [6, "event", "3"],
  ]);
});

test("a restart clears the incidents of the code and of discarded steps", async (t) => {
  const { api, agent, id, repair } = await setUp(t, [task(), wait({ time: [["seconds", 0]] })]);
  await failNext(agent);
  await agent.call("raise", id, (await agent.takeTurn()).position, "ModifiedDecider", "changed");
  assert.equal((await show(api, id)).incidents.length, 2);
  assert.equal((await repair("restart", { step: 1 })).state, "running");
  assert.deepEqual(await api.list("/v1/incidents"), []);
  await agent.decide(await agent.takeTurn(), [complete()]);
  await api.untilInstance(id, "completed");
});

test("a paused instance can be repaired, and stays paused", async (t) => {
  const { api, id, repair } = await setUp(t, [task(), AWAIT_GO], { tasks: {} });
  await steer(api, id, "pause");
  for (const [action, body] of [
    ["skip", { step: 1 }],
    ["deadline", { step: 2, until: PAST }],
    ["restart", { step: 1 }],
  ])
    assert.equal((await repair(action, body)).state, "paused");
});

test("repairs survive a crash", async (t) => {
  const own = await startServer(t);
  const { agent, id, repair } = await setUp(t, [task("1")], { api: own, tasks: {} });
  await repair("restart", { step: 1 });
  await agent.decide(await agent.takeTurn(), [task("2"), task("3"), AWAIT_GO]);
  await repair("skip", { step: 2, result: 0 });
  await own.post(`/v1/tasks/${(await claim(own, "T")).id}/fail`, { message: "broken" });
  await repair("retry", { step: 3, input: "corrected" });
  await repair("deadline", { step: 4, until: "2999-01-01T00:00:00Z" });
  const facts = async () => {
    const { state, steps, waitingFor } = await show(own, id);
    return [state, steps, pluck(waitingFor, "step"), pluck(waitingFor, "until"), await own.history(id)];
  };
  const before = await facts();
  await own.restart({ crash: true });
  assert.deepEqual(await facts(), before);
  assert.equal((await claim(own, "T")).input, "corrected");
});
