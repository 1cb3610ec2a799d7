// Models and short forms for the tests of queries.
import assert from "node:assert/strict";
import { bpmn } from "../support/camunda.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { fetchOne, report } from "./external.mjs";
import { boundary, scope } from "./flows.mjs";

/** One user task, "review". Its name, assignee, priority and candidate groups are variables. */
export const REVIEW = (key = "reviewing") =>
  bpmn.straight(
    key,
    bpmn.userTask("review", {
      name: "${title}",
      "camunda:assignee": "${who}",
      "camunda:priority": "${rank}",
      "camunda:candidateGroups": "${groups}",
    }),
  );

export const startReview = (camunda, variables, more, key = "reviewing") =>
  camunda.start(key, { title: "Review", who: null, rank: 50, groups: "staff", ...variables }, more);

/** "outer" calls "inner" at "call", and that waits at the external task "work". */
export const CALLING = [
  bpmn.straight("outer", bpmn.callActivity("call", { calledElement: "inner" })),
  bpmn.straight("inner", bpmn.external("work")),
];

/** Waits in three branches: for a message, at a user task with a timer inside a sub-process, and at an external task. */
export const BRANCHES = bpmn.model(
  "branches",
  bpmn.chain(
    bpmn.startEvent("start"),
    bpmn.parallelGateway("fork"),
    bpmn.intermediateCatchEvent("catch", bpmn.message("paid")),
  ),
  bpmn.chain(
    "fork",
    bpmn.subProcess(
      "sub",
      { name: "Inside" },
      scope("sub", bpmn.userTask("check", { name: "Check it" })),
      boundary("late", "check", bpmn.timer("PT1H")),
    ),
  ),
  bpmn.chain("fork", bpmn.external("work")),
);

export async function failForGood(camunda, topic, errorMessage = "no stock") {
  const task = await fetchOne(camunda, topic, { maxTasks: 1 });
  await report(camunda, task, "failure", { errorMessage, errorDetails: "line 1\nline 2", retries: 0 });
  return task;
}

/** Asserts one member of each row that a query gives, in order, and that its count agrees. */
export async function assertListed(camunda, path, query, name, expected) {
  assert.deepEqual(pluck(await camunda.get(path, query), name), expected, JSON.stringify(query));
  assert.deepEqual(await camunda.get(`${path}/count`, query), { count: expected.length }, JSON.stringify(query));
}

/** Asserts a row's members: `known` with their values, `others` (names with spaces between) with any, and no more. */
export function assertRow(row, known, others = "") {
  const free = others.split(/\s+/).filter(Boolean);
  assert.deepEqual(row, { ...Object.fromEntries(free.map((name) => [name, row[name]])), ...known });
}

export const nulls = (names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, null]));
