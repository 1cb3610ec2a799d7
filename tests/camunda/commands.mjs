// Models and probes that the tests of commands share.
import { bpmn, tag } from "../support/camunda.mjs";

export const catching = (id, event) => bpmn.intermediateCatchEvent(id, event);
export const throwing = (id, event, ...more) => bpmn.intermediateThrowEvent(id, more, event);
export const compute = (id, variable, expression) =>
  bpmn.serviceTask(id, { "camunda:expression": expression, "camunda:resultVariable": variable });

/** It waits for the event, and then at the user task "after". */
export const waiter = (key, event, ...between) =>
  bpmn.straight(key, catching("wait", event), ...between, bpmn.userTask("after"));

/** The event starts it, and it then waits at the user task "begun". */
export const startedBy = (key, event, ...between) =>
  bpmn.model(key, bpmn.chain(bpmn.startEvent("start", event), ...between, bpmn.userTask("begun")));

/** It adds 1 to `n` for each event. */
export const counter = (key, event) =>
  bpmn.model(
    key,
    bpmn.chain(bpmn.startEvent("start"), catching("wait", event), compute("add", "n", "${n + 1}"), "wait"),
  );

export const inputs = (values) =>
  bpmn.extensions(
    tag(
      "camunda:inputOutput",
      {},
      Object.entries(values).map(([name, text]) => tag("camunda:inputParameter", { name }, text)),
    ),
  );

/** The elements of the open user tasks, in one instance or in all. */
export async function waitingAt(camunda, processInstanceId) {
  const tasks = await camunda.get("/task", processInstanceId && { processInstanceId });
  return tasks.map((task) => task.taskDefinitionKey).sort();
}

export const once = (key) => ({ "idempotency-key": key });
