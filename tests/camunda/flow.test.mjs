import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import {
  boundary,
  compute,
  eventSubProcess,
  leaves,
  listener,
  mark,
  repeated,
  scope,
  undoneBy,
  visited,
} from "./flows.mjs";
import { startScene } from "./scene.mjs";

const server = await startServer({ after });
const { chain, userTask: user } = bpmn;

const run = (files, variables) => startScene(server, files, variables);

test("an exclusive gateway takes the first flow that holds, or its default", async () => {
  const model = bpmn.model(
    "p",
    chain(bpmn.startEvent("start"), bpmn.exclusiveGateway("g", { default: "g-c" })),
    ["c", "a", "b"].map((id) => user(id)),
    [bpmn.flow("g", "c"), bpmn.flow("g", "a", "${n > 5}"), bpmn.flow("g", "b", "${n > 2}")],
  );
  for (const [n, task] of [
    [9, "a"],
    [3, "b"],
    [1, "c"],
  ])
    await (await run(model, { n })).at(task);
});

const INCLUSIVE = bpmn.model(
  "p",
  chain(bpmn.startEvent("start"), bpmn.inclusiveGateway("split")),
  ["a", "b", "c"].map((id) => [chain(user(id), "join"), bpmn.flow("split", id, `\${${id}}`)]),
  chain(bpmn.inclusiveGateway("join"), user("after")),
  chain(boundary("away", "b", bpmn.message("away")), bpmn.endEvent("gone")),
);

test("an inclusive join waits for the branches that were taken", async () => {
  const { at, complete } = await run(INCLUSIVE, { a: true, b: true, c: false });
  await complete("a");
  await at("b", "join");
  await complete("b");
  await at("after");
});

test("an inclusive join goes on when the last branch ends elsewhere", async () => {
  const { at, complete, message } = await run(INCLUSIVE, { a: true, b: true, c: false });
  await complete("a");
  await message("away");
  await at("after");
});

test("an event-based gateway takes the first event and forgets the others", async () => {
  const { camunda, id, at, message } = await run(
    bpmn.model(
      "p",
      chain(bpmn.startEvent("start"), bpmn.eventBasedGateway("g")),
      chain("g", bpmn.intermediateCatchEvent("paid", bpmn.message("paid")), user("ship")),
      chain("g", bpmn.intermediateCatchEvent("late", bpmn.timer("P1D")), user("remind")),
    ),
  );
  await message("paid");
  await at("ship");
  assert.deepEqual(await camunda.get("/job", { processInstanceId: id }), []);
});

test("events that do not interrupt come again, and one that does ends them all", async () => {
  const { at, message } = await run(
    bpmn.model(
      "p",
      chain(
        bpmn.startEvent("start"),
        bpmn.subProcess(
          "sub",
          scope("s", user("work")),
          eventSubProcess("side", bpmn.message("inside"), false, user("note")),
        ),
      ),
      chain(boundary("nudge", "sub", bpmn.message("nudge"), false), user("nudged")),
      chain(boundary("stop", "sub", bpmn.message("stop")), user("stopped")),
    ),
  );
  for (const name of ["inside", "nudge", "inside", "nudge"]) await message(name);
  await at("nudged", "nudged", "sub/side/note", "sub/side/note", "sub/work");
  await message("stop");
  await at("nudged", "nudged", "stopped");
});

test("a timer cycle that does not interrupt fires as often as it says", async () => {
  const { camunda, id } = await run(
    bpmn.model(
      "p",
      chain(bpmn.startEvent("start"), user("work")),
      chain(boundary("tick", "work", bpmn.timer("R2/PT0.3S"), false), user("ticked")),
    ),
  );
  await camunda.untilListed("/job", { processInstanceId: id }, 0);
  const ticks = await camunda.get("/task", { taskDefinitionKey: "ticked" });
  // A busy machine may miss the first, which is then not made up for.
  assert.ok([1, 2].includes(ticks.length), `${ticks.length} ticks`);
});

test("an error crosses a call activity with its outputs, to the catcher that names it", async () => {
  const catcher = tag("errorEventDefinition", {
    errorRef: bpmn.ref("error", "empty"),
    "camunda:errorCodeVariable": "code",
  });
  const mappings = bpmn.extensions(
    tag("camunda:in", { source: "n", target: "m" }),
    tag("camunda:out", { source: "m2", target: "out" }),
  );
  const { at, variables } = await run(
    [
      bpmn.model(
        "p",
        chain(bpmn.startEvent("start"), bpmn.callActivity("call", { calledElement: "q" }, mappings)),
        chain(boundary("any", "call", bpmn.error()), user("wrong")),
        chain(boundary("named", "call", catcher), user("right")),
      ),
      bpmn.model(
        "q",
        chain(bpmn.startEvent("start"), compute("twice", "${m * 2}", "m2"), bpmn.endEvent("end", bpmn.error("empty"))),
      ),
    ],
    { n: 21 },
  );
  await at("right");
  assert.deepEqual(await variables(), { n: 21, out: 42, code: "empty" });
});

test("an escalation that does not interrupt lets its thrower go on", async () => {
  const { at } = await run(
    bpmn.model(
      "p",
      chain(
        bpmn.startEvent("start"),
        bpmn.subProcess("sub", scope("s", bpmn.intermediateThrowEvent("up", bpmn.escalation("big")), user("on"))),
      ),
      chain(boundary("heard", "sub", bpmn.escalation("big"), false), user("boss")),
    ),
  );
  await at("boss", "sub/on");
});

test("a terminate event ends its own scope only", async () => {
  const inside = [
    chain(bpmn.startEvent("s"), bpmn.parallelGateway("fork"), user("slow")),
    chain("fork", user("quick"), bpmn.endEvent("all", tag("terminateEventDefinition"))),
  ];
  const { at, complete } = await run(bpmn.straight("p", bpmn.subProcess("sub", inside), user("after")));
  await complete("quick");
  await at("after");
});

test("a conditional event fires when its variable changes, and at once if it holds", async () => {
  const model = bpmn.model(
    "p",
    chain(bpmn.startEvent("start"), user("work")),
    chain(boundary("over", "work", bpmn.condition("${n > 2}")), user("done")),
  );
  const { at, set } = await run(model);
  await set({ n: 1 });
  await at("work");
  await set({ n: 3 });
  await at("done");
  await (await run(model, { n: 3 })).at("done");
});

test("a cancelled transaction is compensated, the last activity first", async () => {
  const undo = (id) => undoneBy(id, mark(`un${id}`, { isForCompensation: true }));
  const inside = [
    chain(
      bpmn.startEvent("s"),
      mark("a"),
      bpmn.subProcess("sub", scope("in", mark("b")), undo("b")),
      mark("c"),
      bpmn.endEvent("no", tag("cancelEventDefinition")),
    ),
    undo("a"),
    undo("c"),
  ];
  const { at, variables } = await run(
    bpmn.model(
      "p",
      chain(bpmn.startEvent("start"), bpmn.transaction("tx", inside)),
      chain(boundary("off", "tx", tag("cancelEventDefinition")), user("sorry")),
    ),
    { trail: ">" },
  );
  await at("sorry");
  assert.equal((await variables()).trail, "> a b c unc unb una");
});

test("a completion condition cancels the other instances", async () => {
  const loop = repeated({
    "camunda:collection": "people",
    "camunda:elementVariable": "who",
    until: "${nrOfCompletedInstances == 2}",
  });
  const { camunda, id, at } = await run(
    bpmn.straight("p", user("vote", { "camunda:assignee": "${who}" }, loop), user("after")),
    { people: ["a", "b", "c"] },
  );
  const tasks = await camunda.tasks(id);
  assert.deepEqual(tasks.map(({ assignee }) => assignee).sort(), ["a", "b", "c"]);
  for (const task of tasks.slice(0, 2)) await camunda.post(`/task/${task.id}/complete`);
  await at("after");
});

test("sequential instances see their own element, and leave no variables behind", async () => {
  const loop = repeated({ isSequential: true, "camunda:collection": "${items}", "camunda:elementVariable": "item" });
  const { started } = await run(bpmn.straight("p", compute("add", "${sum + item * loopCounter}", "sum", loop)), {
    items: [5, 6, 7],
    sum: 0,
  });
  assert.equal(started.ended, true);
  assert.deepEqual(plain(started.variables), { items: "[5,6,7]", sum: 20 });
});

test("listeners and mappings run in Camunda's order", async () => {
  const say = (word) => `\${execution.setVariable('trail', trail.concat(' ${word}'))}`;
  const mapping = tag(
    "camunda:inputOutput",
    {},
    tag("camunda:inputParameter", { name: "own" }, "${trail} in"),
    tag("camunda:outputParameter", { name: "trail" }, "${trail} out(${own})"),
  );
  const heard = [
    listener("start", say("start")),
    listener("end", say("end")),
    listener("create", say("create"), "task"),
    listener("complete", say("complete"), "task"),
  ];
  const { complete, variables } = await run(
    bpmn.straight("p", user("work", bpmn.extensions(mapping, heard)), user("after")),
    { trail: ">" },
  );
  await complete("work");
  assert.deepEqual(await variables(), { trail: "> start create complete end out(> in)" });
});

test("a map's entries count in the order of their keys as written", async () => {
  const entry = (key, text) => tag("camunda:entry", { key }, text);
  const map = tag("camunda:map", {}, entry("size", "plain"), entry("${key}", "computed"), entry("colour", "red"));
  const mapping = tag("camunda:inputOutput", {}, tag("camunda:inputParameter", { name: "order" }, map));
  const read = compute("read", "${order.size()} ${order.get('size')}", "seen", bpmn.extensions(mapping));
  const { variables } = await run(bpmn.straight("p", read, user("after")), { key: "size" });
  assert.deepEqual(await variables(), { key: "size", seen: "2 plain" });
});

test("a priority that cannot be evaluated is 0, and one that is no number fails", async () => {
  const external = { "camunda:type": "external", "camunda:topic": "pack", "camunda:taskPriority": "${rank}" };
  const model = bpmn.model(
    "p",
    chain(bpmn.startEvent("start"), bpmn.serviceTask("pack", external)),
    bpmn.boundaryEvent("late", { attachedToRef: "pack", "camunda:jobPriority": "${rank}" }, bpmn.timer("PT1H")),
  );
  for (const [given, priority] of [
    [{}, 0],
    [{ rank: 7 }, 7],
  ]) {
    const { list } = await run(model, given);
    for (const path of ["/external-task", "/job"]) assert.equal((await list(path))[0].priority, priority);
  }
  await assert.rejects(run(model, { rank: "high" }), /Priority value is not an Integer/);
});

test("a transient variable decides, and is not kept", async () => {
  const { variables } = await run(bpmn.straight("p", compute("copy", "${secret.length()}", "size"), user("after")), {
    secret: { type: "String", value: "abc", valueInfo: { transient: true } },
  });
  assert.deepEqual(await variables(), { size: 3 });
});

test("a modification starts inside a scope that it enters, and cancels what it leaves empty", async () => {
  const { camunda, id, at } = await run(
    bpmn.straight("p", user("first"), bpmn.subProcess("sub", scope("s", user("a"), user("b")))),
  );
  const modify = (...instructions) => camunda.post(`/process-instance/${id}/modification`, { instructions });
  await modify({ type: "cancel", activityId: "first" }, { type: "startAfterActivity", activityId: "a" });
  await at("sub/b");
  assert.deepEqual(await visited(camunda, id), ["start", "first", "sub", "b"]);
  await modify({ type: "cancel", activityId: "b" });
  assert.equal((await camunda.get(`/history/process-instance/${id}`)).state, "EXTERNALLY_TERMINATED");
});

test("an event from /v1 is a message, and is kept if it comes first", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(
    bpmn.straight(
      "p",
      user("pack"),
      bpmn.receiveTask("wait", { messageRef: bpmn.ref("message", "Shipped") }),
      user("after"),
    ),
  );
  const { id } = await camunda.start("p", {}, { businessKey: "order-7" });
  const sent = await camunda.api.request("POST", "/v1/events", {
    body: { name: "Shipped", data: { by: "DHL" }, workflow: "p", key: "order-7" },
  });
  assert.equal(sent.status, 202);
  await camunda.complete(id, "pack");
  assert.deepEqual([await leaves(camunda, id), await camunda.variables(id)], [["after"], { by: "DHL" }]);
});
