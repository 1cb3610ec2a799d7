// The finer rules of events, mappings and scopes.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { fetchOne, report, tryReport } from "./external.mjs";
import { boundary, eventSubProcess, listener, mark, repeated, scope, undoneBy } from "./flows.mjs";
import { startScene } from "./scene.mjs";

const server = await startServer({ after });
const { chain, userTask: user } = bpmn;
const run = (files, variables) => startScene(server, files, variables);
const catching = bpmn.intermediateCatchEvent;
const compensate = (id) => bpmn.intermediateThrowEvent(id, tag("compensateEventDefinition"));
const calling = (extensions, ...nodes) => [
  bpmn.straight("p", user("a"), bpmn.callActivity("call", { calledElement: "q" }, bpmn.extensions(extensions))),
  bpmn.straight("q", ...nodes),
];

test("an event-based gateway ends as cancelled", async () => {
  const p = await run(bpmn.straight("p", bpmn.eventBasedGateway("g"), catching("c", bpmn.message("m"))));
  await p.message("m");
  assert.equal((await p.list("/history/activity-instance", { activityId: "g" }))[0].canceled, true);
});

test("a local input's expression sees local variables only", async () => {
  const input = tag("camunda:in", { local: true, sourceExpression: "${n}", target: "n" });
  const p = await run(calling(input, user("b")), { n: 1 });
  await rejected(p.camunda.request("POST", `/task/${(await p.list("/task"))[0].id}/complete`, {}), 500, /'n'/);
});

test("an escalation that nothing catches still passes a call's outputs", async () => {
  const output = tag("camunda:out", { sourceExpression: "early", target: "news" });
  const p = await run(calling(output, bpmn.intermediateThrowEvent("up", bpmn.escalation("late")), user("b")));
  await p.complete("a");
  assert.deepEqual(await p.variables(), { news: "early" });
});

test("a multi-instance body has the process's job priority, not its activity's", async () => {
  const looped = user("a", { "camunda:asyncBefore": true, "camunda:jobPriority": 5 }, repeated({ count: 1 }));
  const p = await run(bpmn.model("p", chain(bpmn.startEvent("s"), user("first"), looped)));
  await p.camunda.put("/job-definition/suspended", { processDefinitionKey: "p", suspended: true });
  await p.complete("first");
  assert.equal((await p.list("/job"))[0].priority, 0);
});

test("a condition hears of the variables that its process starts with", async () => {
  const watch = eventSubProcess("watch", bpmn.condition("${n == 1}"), false, user("b"));
  const p = await run(bpmn.model("p", chain(bpmn.startEvent("s"), user("a")), watch), { n: 1 });
  await p.at("a", "watch/b", "watch/b");
});

test("a thrown signal gives its business key to the processes that it starts", async () => {
  const payload = bpmn.extensions(tag("camunda:in", { businessKey: "${order}" }));
  const signal = tag("signalEventDefinition", { signalRef: bpmn.ref("signal", "go") }, payload);
  const started = bpmn.model("q", chain(bpmn.startEvent("s", bpmn.signal("go")), user("b")));
  const p = await run([bpmn.straight("p", bpmn.intermediateThrowEvent("t", signal)), started], { order: "o-1" });
  assert.equal((await p.camunda.get("/process-instance", { businessKey: "o-1" })).length, 1);
});

test("a signal reaches the older subscription first", async () => {
  const branch = (id) => chain("fork", catching(`${id}Catch`, bpmn.signal("go")), mark(id), user(`${id}Next`));
  const model = bpmn.model("p", chain(bpmn.startEvent("s"), bpmn.parallelGateway("fork")), branch("x"), branch("y"));
  const p = await run(model, { trail: ">" });
  await p.camunda.post("/signal", { name: "go" });
  assert.deepEqual(await p.variables(), { trail: "> x y" });
});

test("the initiator is null, unless the start gives it", async () => {
  const model = bpmn.model("p", chain(bpmn.startEvent("s", { "camunda:initiator": "who" }), user("a")));
  assert.deepEqual(await (await run(model)).variables(), { who: null });
  assert.deepEqual(await (await run(model, { who: "ann" })).variables(), { who: "ann" });
});

test("an ambiguous message says how many wait for it", async () => {
  const waiting = bpmn.receiveTask("r", { messageRef: bpmn.ref("message", "m") }, repeated({ count: "${n}" }));
  for (const [n, count] of [
    [3, /: 3 executions match/],
    [30, /: at least 20 executions match/],
  ]) {
    const p = await run(bpmn.straight("p", waiting), { n });
    await rejected(p.camunda.request("POST", "/message", { messageName: "m" }), 400, count);
  }
});

test("a join drops the variables that were local to its paths", async () => {
  const [fork, join] = [bpmn.parallelGateway("fork"), bpmn.parallelGateway("join")];
  const p = await run(
    bpmn.model("p", chain(bpmn.startEvent("s"), fork, user("a"), join, user("c")), chain("fork", user("b"), "join")),
  );
  const [{ executionId }] = await p.list("/task", { taskDefinitionKey: "b" });
  await p.camunda.put(`/execution/${executionId}/localVariables/mine`, { value: 1 });
  await p.complete("a");
  await p.complete("b");
  assert.deepEqual(await p.variables(), {});
});

test("handlers are shown in the scope that they undo, whichever event has thrown", async () => {
  const booking = bpmn.subProcess(
    "sub",
    scope("sub", bpmn.task("book", repeated({ count: 2 }))),
    undoneBy("book", user("undo", { isForCompensation: true })),
    eventSubProcess("whole", tag("compensateEventDefinition"), true, compensate("inner")),
  );
  const p = await run(bpmn.straight("p", booking, compensate("outer")));
  await p.at("outer", "sub/book#multiInstanceBody/undo", "sub/book#multiInstanceBody/undo", "sub/whole/inner");
});

test("an external task's error expression must be true to throw, and may fail only when the task has", async () => {
  const errorRef = bpmn.ref("error", "no");
  const thrown = bpmn.extensions(tag("camunda:errorEventDefinition", { id: "d", errorRef, expression: "${bad}" }));
  const model = bpmn.model(
    "p",
    chain(bpmn.startEvent("s"), bpmn.external("work", "work", thrown), user("done")),
    chain(boundary("caught", "work", bpmn.error("no")), user("undone")),
  );
  for (const [bad, next] of [
    [true, "undone"],
    ["true", "done"],
  ]) {
    const p = await run(model);
    await report(p.camunda, await fetchOne(p.camunda, "work"), "failure", { retries: 1, retryTimeout: 0 });
    const task = await fetchOne(p.camunda, "work");
    await rejected(tryReport(p.camunda, task, "complete"), 500, /Unknown property/);
    await report(p.camunda, task, "complete", { variables: typed({ bad }) });
    await p.at(next);
  }
});

test("a terminate event ends the other paths before it is entered", async () => {
  const note = (event, word) => bpmn.extensions(listener(event, `\${execution.setVariable('last', '${word}')}`));
  const stop = bpmn.endEvent("stop", note("start", "stop"), tag("terminateEventDefinition"));
  const p = await run(bpmn.model("p", chain(bpmn.startEvent("s"), user("a", note("end", "a"))), chain("s", stop)));
  assert.equal(p.started.variables.last.value, "stop");
});

test("a path keeps its own variables through a boundary event that interrupts", async () => {
  const p = await run(
    bpmn.model(
      "p",
      chain(bpmn.startEvent("s"), user("other")),
      chain("s", user("a"), user("b")),
      chain(boundary("on", "b", bpmn.message("m")), user("c")),
    ),
  );
  const own = async (taskDefinitionKey) =>
    `/execution/${(await p.list("/task", { taskDefinitionKey }))[0].executionId}/localVariables/mine`;
  await p.camunda.put(await own("a"), { value: 1 });
  await p.complete("a");
  await p.message("m");
  assert.equal((await p.camunda.get(await own("c"))).value, 1);
});

test("a token goes on before the handler that it has set off", async () => {
  for (const [event, cause] of [
    [bpmn.escalation("x"), bpmn.intermediateThrowEvent("cause", bpmn.escalation("x"))],
    [bpmn.signal("x"), bpmn.intermediateThrowEvent("cause", bpmn.signal("x"))],
    [bpmn.condition("${trail == '> cause'}"), mark("cause")],
  ]) {
    const handler = eventSubProcess("watch", event, false, mark("handler"));
    const p = await run(bpmn.model("p", chain(bpmn.startEvent("s"), cause, mark("next")), handler), { trail: ">" });
    assert.match(p.started.variables.trail.value, / next handler$/);
  }
});
