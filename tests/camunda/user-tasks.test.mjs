import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { UNKNOWN_ID } from "../support/shortcuts.mjs";
import { compute, once, waitingAt } from "./commands.mjs";

const server = await startServer({ after });

async function open(...more) {
  const camunda = Camunda.fresh(server);
  const review = bpmn.userTask("review", { "camunda:candidateGroups": "staff" });
  const nodes = [bpmn.startEvent("start"), review, compute("use", "b", "${a}"), bpmn.external("work")];
  const { id } = await camunda.run(bpmn.model("p", bpmn.chain(...nodes), ...more));
  const path = `/task/${(await camunda.tasks(id))[0].id}`;
  const act = (verb, body, headers) => camunda.request("POST", `${path}/${verb}`, body, headers);
  return { camunda, id, path, act };
}

test("a completion applies whole and once, and only to a user task", async () => {
  const { camunda, id, act } = await open();
  await rejected(act("complete", { variables: typed({ lost: 1 }) }), 500, /Cannot complete task .*Unknown property/);
  await rejected(act("complete", { variables: { a: { type: "Nothing" } } }), 400, /Cannot complete task/);
  const body = { variables: typed({ a: 1 }), withVariablesInReturn: true };
  assert.deepEqual(plain((await act("complete", body, once("key"))).body), { a: 1, b: 1 });
  assert.equal((await act("complete", body, once("key"))).status, 200);
  await rejected(act("complete"), 500, /Cannot find task with id/);
  const [external] = await camunda.get("/external-task");
  for (const other of [external.id, id, UNKNOWN_ID, "nonsense"]) {
    await rejected(camunda.request("POST", `/task/${other}/complete`), 500, /Cannot find task with id/);
  }
});

test("a task is claimed, assigned, delegated and resolved", async () => {
  const { camunda, id, path, act } = await open();
  await act("claim", { userId: "ann" });
  assert.equal((await rejected(act("claim", { userId: "bob" }), 500)).type, "TaskAlreadyClaimedException");
  for (const [verb, body, wanted] of [
    ["claim", { userId: "ann" }, ["ann", null, null]],
    ["unclaim", undefined, [null, null, null]],
    ["assignee", { userId: "bob" }, ["bob", null, null]],
    ["delegate", { userId: "cy" }, ["cy", "bob", "PENDING"]],
    ["resolve", { variables: typed({ a: 1 }) }, ["bob", "bob", "RESOLVED"]],
  ]) {
    assert.equal((await act(verb, body)).status, 204);
    const { assignee, owner, delegationState } = await camunda.get(path);
    assert.deepEqual([assignee, owner, delegationState], wanted);
  }
  assert.deepEqual(await camunda.variables(id), { a: 1 });
  await rejected(act("assignee", { userId: "a\x1fb" }), 400, /userId/);
});

test("PUT replaces a task's properties", async () => {
  const { camunda, path } = await open();
  const edit = { name: "N", description: "D", assignee: "ann", owner: "bob", priority: 7, delegationState: "PENDING" };
  await camunda.put(path, { ...edit, due: "2030-01-02T03:04:05.000+0000" });
  const task = await camunda.get(path);
  assert.deepEqual(task, { ...task, ...edit });
  assert.equal(Date.parse(task.due), Date.UTC(2030, 0, 2, 3, 4, 5));
  await camunda.put(path, { name: "M" });
  assert.equal((await camunda.get(path)).assignee, null);
  await rejected(camunda.request("PUT", path, { delegationState: "LOST" }), 400, /PENDING, RESOLVED/);
  await rejected(camunda.request("PUT", `/task/${UNKNOWN_ID}`, {}), 404, /No matching task/);
});

test("identity links are added, listed and deleted", async () => {
  const { camunda, path, act } = await open();
  await act("identity-links", { userId: "ann", type: "candidate" });
  await act("identity-links", { userId: "bob", type: "assignee" });
  await act("identity-links/delete", { groupId: "staff", type: "candidate" });
  const links = [
    { userId: "ann", groupId: null, type: "candidate" },
    { userId: "bob", groupId: null, type: "assignee" },
  ];
  assert.deepEqual(await camunda.get(`${path}/identity-links`), links);
  assert.deepEqual(await camunda.get(`${path}/identity-links`, { type: "assignee" }), [links[1]]);
  for (const body of [
    { type: "a" },
    { userId: "u", groupId: "g", type: "a" },
    { userId: "u" },
    { groupId: "g", type: "owner" },
  ]) {
    await rejected(act("identity-links", body), 400);
  }
});

test("a task throws escalations and errors", async () => {
  const boundary = (id, event, cancelActivity) =>
    bpmn.chain(bpmn.boundaryEvent(`on-${id}`, { attachedToRef: "review", cancelActivity }, event), bpmn.userTask(id));
  const { camunda, id, act } = await open(
    boundary("escalated", bpmn.escalation("late"), false),
    boundary("failed", bpmn.error("bad"), true),
  );
  await rejected(act("bpmnError", {}), 400, /errorCode is null/);
  await act("bpmnEscalation", { escalationCode: "late" });
  assert.deepEqual(await waitingAt(camunda), ["escalated", "review"]);
  await act("bpmnError", { errorCode: "bad", variables: typed({ a: 1 }) });
  assert.deepEqual([await waitingAt(camunda), await camunda.variables(id)], [["escalated", "failed"], { a: 1 }]);
  await rejected(act("bpmnError", { errorCode: "bad" }), 404, /Cannot find task/);
});
