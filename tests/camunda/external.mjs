// Short forms of what an external worker does.
import assert from "node:assert/strict";
import { bpmn } from "../support/camunda.mjs";

/** The body of a fetchAndLock. A topic is its name, or its fields with `topicName`. */
export const fetchBody = (topics, more) => ({
  workerId: "worker",
  maxTasks: 100,
  topics: [topics].flat().map((topic) => ({
    lockDuration: 600_000,
    ...(typeof topic === "string" ? { topicName: topic } : topic),
  })),
  ...more,
});

export const fetchTasks = (camunda, topics, more) =>
  camunda.post("/external-task/fetchAndLock", fetchBody(topics, more));

export const longPoll = (camunda, topics, more) =>
  fetchTasks(camunda, topics, { asyncResponseTimeout: 60_000, ...more });

export async function fetchOne(camunda, topics, more) {
  const tasks = await fetchTasks(camunda, topics, more);
  assert.equal(tasks.length, 1);
  return tasks[0];
}

export const tryReport = (camunda, task, verb, body) =>
  camunda.request("POST", `/external-task/${task.id}/${verb}`, { workerId: task.workerId, ...body });

export async function report(camunda, task, verb, body) {
  const { status, text, headers } = await tryReport(camunda, task, verb, body);
  assert.deepEqual([status, text, headers["content-type"]], [204, "", undefined]);
}

/** A process with one external task, whose topic and priority are the variables `topic` and `priority`. */
export const RANKED = bpmn.straight(
  "ranked",
  bpmn.serviceTask("work", {
    "camunda:type": "external",
    "camunda:topic": "${topic}",
    "camunda:taskPriority": "${priority}",
  }),
);

/** The external task "work", then the user task "check". The BPMN error "refused" leads to the user task "appeal". */
export const CHECKED = bpmn.model(
  "checked",
  bpmn.chain(bpmn.startEvent("start"), bpmn.external("work"), bpmn.userTask("check"), bpmn.endEvent("end")),
  bpmn.chain(
    bpmn.boundaryEvent(
      "refused",
      { attachedToRef: "work" },
      `<errorEventDefinition errorRef="${bpmn.ref("error", "refused")}" camunda:errorMessageVariable="why"/>`,
    ),
    bpmn.userTask("appeal"),
  ),
);
