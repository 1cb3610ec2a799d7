import assert from "node:assert/strict";
import { test } from "node:test";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { startSqliteServer } from "../support/index.mjs";

const LOOP = `<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' targetNamespace='n'>
<process id='p' isExecutable='true'>
<startEvent id='s'/>
<inclusiveGateway id='g'/>
<userTask id='a'/>
<task id='b'/>
<inclusiveGateway id='j'/>
<endEvent id='e'>
<terminateEventDefinition/>
</endEvent>
<sequenceFlow id='sg' sourceRef='s' targetRef='g'/>
<sequenceFlow id='gb' sourceRef='g' targetRef='b'/>
<sequenceFlow id='bj' sourceRef='b' targetRef='g'/>
<sequenceFlow id='je' sourceRef='j' targetRef='e'/>
<sequenceFlow id='ga' sourceRef='g' targetRef='a'/>
<sequenceFlow id='aj' sourceRef='a' targetRef='j'/>
</process>
</definitions>`;

test("a loop that leaves ever more tokens before an inclusive join pays for looking at them", async (t) => {
  const server = await startSqliteServer(t);
  const camunda = new Camunda(server);
  await camunda.deploy(LOOP);
  const { id } = await server.post("/v1/instances", { workflow: "p" });
  assert.equal((await server.untilInstance(id, "stuck")).incidents[0].kind, "EndlessLoop");
  // Each round leaves one. It would go 15,000 if looking were free.
  const count = Math.max(...(await server.list("/v1/incidents")).map((group) => group.count));
  assert.ok(count > 200 && count < 2000, `It went ${count} rounds`);
});

test("a wide join after much work is no loop", async (t) => {
  const camunda = new Camunda(await startSqliteServer(t));
  const many = tag("multiInstanceLoopCharacteristics", { isSequential: true }, tag("loopCardinality", {}, "31000"));
  const model = bpmn.model(
    "wide",
    bpmn.chain(bpmn.startEvent("start"), bpmn.task("work", many), bpmn.parallelGateway("split")),
    bpmn.chain(bpmn.parallelGateway("join"), bpmn.userTask("after")),
    Array.from({ length: 300 }, (_, n) => bpmn.chain("split", bpmn.task(`task${n}`), "join")),
  );
  const { id } = await camunda.run(model);
  assert.equal((await camunda.tasks(id)).length, 1);
});

test("the work of a wide inclusive join grows only as its branches do", async (t) => {
  const camunda = new Camunda(await startSqliteServer(t));
  const branch = (_, n) => bpmn.chain("split", bpmn.task(`task${n}`), "join");
  const model = bpmn.model(
    "wide",
    bpmn.chain(bpmn.startEvent("start"), bpmn.inclusiveGateway("split")),
    bpmn.chain(bpmn.inclusiveGateway("join"), bpmn.userTask("after")),
    // A look at each of these for each of them would be more work than one request may do.
    Array.from({ length: 8000 }, branch),
  );
  const { id } = await camunda.run(model);
  assert.equal((await camunda.tasks(id)).length, 1);
});
