// Models and Node code together.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, tag, typed } from "../support/camunda.mjs";
import { startAgent, startServer, until } from "../support/index.mjs";
import { pluck, range, start } from "../support/shortcuts.mjs";
import { CHECKED, longPoll, report } from "./external.mjs";

const file = { after };
const server = await startServer(file);
const agent = await startAgent(file, server, new URL("agents-boot.mjs", import.meta.url));
const camunda = new Camunda(server);

const field = (name, stringValue) => tag("camunda:field", { name, stringValue });
const refusable = (key, node) =>
  bpmn.model(
    key,
    bpmn.chain(bpmn.startEvent("start"), node, bpmn.userTask("check")),
    bpmn.chain(bpmn.boundaryEvent("no", { attachedToRef: "work" }, bpmn.error("refused")), bpmn.userTask("appeal")),
  );

/** Waits for the instance's user task, and resolves to its element and the variables. */
async function arrival({ id }) {
  const [task] = await camunda.untilListed("/task", { processInstanceId: id });
  return { at: task.taskDefinitionKey, ...(await camunda.variables(id)) };
}

test("tasks serve topics, classes, delegate expressions and connectors", async () => {
  const connector = tag(
    "camunda:connector",
    {},
    tag("camunda:connectorId", {}, "http-connector"),
    tag(
      "camunda:inputOutput",
      {},
      tag("camunda:inputParameter", { name: "url" }, "orders/${n}"),
      tag("camunda:outputParameter", { name: "page" }, "${response}"),
    ),
  );
  const model = bpmn.straight(
    "delegates",
    bpmn.external("double"),
    bpmn.serviceTask("greet", { "camunda:class": "com.example.Greeter" }, bpmn.extensions(field("greeting", "Hi"))),
    bpmn.sendTask("archive", { "camunda:delegateExpression": "${archiver}" }),
    bpmn.serviceTask("call", bpmn.extensions(connector)),
    bpmn.userTask("check"),
  );
  assert.deepEqual(await arrival(await camunda.run(model, { n: 2, name: "Ann" })), {
    at: "check",
    n: 4,
    name: "Ann",
    text: "Hi, Ann",
    archived: 7,
    page: "got orders/4",
  });
});

test("dates, bytes, documents and big integers keep their types both ways", async () => {
  const instance = await camunda.run(bpmn.straight("typed", bpmn.external("types"), bpmn.userTask("check")), {
    date: new Date(5000),
    bytes: { type: "Bytes", value: btoa("in") },
    json: { type: "Json", value: '{"a":1}' },
    list: [1, "two"],
  });
  assert.deepEqual((await arrival(instance)).seen, [true, "in", 1, [1, "two"]]);
  const { body, text } = await camunda.request("GET", `/process-instance/${instance.id}/variables`);
  assert.deepEqual(pluck([body.date, body.bytes, body.long], "type"), ["Date", "Bytes", "Long"]);
  assert.deepEqual([Date.parse(body.date.value), atob(body.bytes.value)], [6000, "out"]);
  assert.ok(text.includes(String(2n ** 62n)));
});

test("a bean's method is a task, in an expression and in a condition", async () => {
  const price = { "camunda:expression": "${prices.of(item, count) + 1}", "camunda:resultVariable": "price" };
  await camunda.deploy(
    bpmn.model(
      "beans",
      bpmn.chain(
        bpmn.startEvent("start"),
        bpmn.serviceTask("price", price),
        bpmn.exclusiveGateway("choice", { default: "choice-appeal" }),
        bpmn.userTask("appeal"),
      ),
      bpmn.userTask("check"),
      bpmn.flow("choice", "check", "${rules.allow(price)}"),
    ),
  );
  for (const [count, at] of [
    [2, "check"],
    [50, "appeal"],
  ]) {
    const given = { item: "lamp", count };
    assert.deepEqual(await arrival(await camunda.start("beans", given)), { ...given, at, price: 4 * count + 1 });
  }
});

test("listeners that are classes run in their order", async () => {
  const audit = (event, mark, kind = "executionListener") =>
    tag(`camunda:${kind}`, { event, class: "com.example.Audit" }, field("mark", mark));
  const model = bpmn.straight(
    "listeners",
    bpmn.task("plain", bpmn.extensions(audit("end", "c"), audit("start", "a"), audit("start", "b"))),
    bpmn.userTask("review", bpmn.extensions(audit("complete", "d", "taskListener"), audit("end", "e"))),
    bpmn.userTask("check"),
  );
  const instance = await camunda.run(model, { trail: "" });
  assert.deepEqual(await arrival(instance), { at: "review", trail: "abc" });
  await camunda.complete(instance.id, "review");
  assert.deepEqual(await arrival(instance), { at: "check", trail: "abcde" });
});

test("a BusinessError is a BPMN error, and an incident if nothing catches it", async () => {
  assert.deepEqual(await arrival(await camunda.run(CHECKED)), { at: "appeal", why: "Not today" });
  const { id } = await camunda.run(bpmn.straight("uncaught", bpmn.external("work")));
  assert.match((await server.untilInstance(id, "stuck")).incidents[0].message, /refused/);
});

test("a task is retried by the model's cycle, and then by Retry all", async () => {
  const cycle = bpmn.extensions(tag("camunda:failedJobRetryTimeCycle", {}, "R3/PT0.01S"));
  const work = bpmn.serviceTask("work", { "camunda:class": "work", "camunda:asyncBefore": true }, cycle);
  await camunda.deploy(bpmn.straight("cycle", work, bpmn.userTask("check")));
  assert.equal((await arrival(await camunda.start("cycle", { failures: 2 }))).attempt, 3);

  const stuck = await Promise.all(range(3).map(() => camunda.start("cycle", { failures: 4 })));
  for (const { id } of stuck) {
    assert.equal((await server.untilInstance(id, "stuck")).incidents[0].message, "Attempt 3 failed");
  }
  await server.post("/v1/incidents/retry", { workflow: "cycle" });
  assert.deepEqual(pluck(await Promise.all(stuck.map(arrival)), "attempt"), [5, 5, 5]);
});

test("a call activity calls a Node workflow, whose task an external worker serves", async () => {
  const transfers = bpmn.extensions(
    tag("camunda:in", { source: "price", target: "amount" }),
    tag("camunda:out", { source: "quote", target: "offer" }),
  );
  await camunda.deploy(refusable("caller", bpmn.callActivity("work", { calledElement: "Quote" }, transfers)));
  const instance = await camunda.start("caller", { price: 10 });
  const [task] = await longPoll(camunda, { topicName: "outside", processDefinitionKey: "Quote" });
  assert.deepEqual(plain(task.variables), { amount: 10 });
  await report(camunda, task, "complete", { variables: typed({ total: 12 }) });
  assert.deepEqual(await arrival(instance), { at: "check", price: 10, offer: 12 });

  assert.equal((await arrival(await camunda.start("caller", { price: -1 }))).at, "appeal");

  const { id } = await camunda.start("caller", { price: 0 });
  const child = await until(async () => (await server.list("/v1/instances?workflow=Quote&state=running"))[0]);
  await camunda.delete(`/process-instance/${id}`);
  await server.untilInstance(child.id, "killed");
});

test("a Node workflow has a model as its child, and sends it a message", async () => {
  await camunda.deploy(
    bpmn.model(
      "approval",
      bpmn.chain(
        bpmn.startEvent("start"),
        bpmn.external("double"),
        bpmn.intermediateCatchEvent("approved", bpmn.message("Approved")),
        bpmn.exclusiveGateway("choice", { default: "choice-end" }),
        bpmn.endEvent("end"),
      ),
      bpmn.endEvent("tooMuch", bpmn.error("too-much")),
      bpmn.flow("choice", "tooMuch", "${n > 100}"),
    ),
  );
  const outcome = async (input) =>
    (await server.untilInstance((await start(server, "Purchase", { input })).id, "completed")).result;
  assert.deepEqual(await outcome({ key: "small", n: 2 }), { n: 4, by: "boss" });
  assert.deepEqual(await outcome({ key: "large", n: 200 }), { failed: "too-much" });
});

test("an instance of a multi-instance task gets its element, and not the whole collection", async () => {
  const loop = tag("multiInstanceLoopCharacteristics", {
    "camunda:collection": "items",
    "camunda:elementVariable": "item",
  });
  const model = bpmn.straight("each", bpmn.external("look", "names", loop), bpmn.userTask("check"));
  const { names } = await arrival(await camunda.run(model, { items: ["a"], other: [1] }));
  assert.equal(names, "item loopCounter nrOfActiveInstances nrOfCompletedInstances nrOfInstances other");
});

test("a process that takes the name of a workflow in code is deployed with a warning", async () => {
  const { id, pawlWarnings } = await camunda.deploy(bpmn.straight("Quote"));
  await camunda.delete(`/deployment/${id}`);
  assert.match(JSON.stringify(pawlWarnings), /A workflow in code has this name too/);
});

test("an error that quotes a variable cannot steer the agent's terminal", async () => {
  await camunda.run(bpmn.straight("quoting", bpmn.external("quote")), { text: "a\x1b[2J\rb\x9b\u202e" });
  await agent.printed(/Error: a\\u001b\[2J\\u000db\\u009b\\u202e\n +at /, "stderr");
});
