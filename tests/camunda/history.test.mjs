import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck, range, start } from "../support/shortcuts.mjs";
import { fetchOne, report } from "./external.mjs";
import { visited } from "./flows.mjs";
import { assertListed, assertRow, BRANCHES, CALLING, failForGood, nulls, REVIEW, startReview } from "./rows.mjs";

const server = await startServer({ after });
const NO_CASE = "caseDefinitionKey caseDefinitionId caseInstanceId caseExecutionId";

const ownerOf = ({ id, definitionId, definitionKey }) => ({
  ...{ processInstanceId: id, rootProcessInstanceId: id, executionId: id },
  ...{ processDefinitionId: definitionId, processDefinitionKey: definitionKey, ...nulls("tenantId removalTime") },
});

test("a called process has its own row, which says how it ended", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(CALLING, {}, { businessKey: "o-1" });
  const keys = (query, expected) =>
    assertListed(camunda, "/history/process-instance", query, "processDefinitionKey", expected);
  await keys({ active: true }, ["outer", "inner"]);
  await keys({ unfinished: true, processDefinitionKey: "inner" }, ["inner"]);
  await keys({ activeActivityIdIn: "work" }, ["inner"]);
  await keys({ finished: true }, []);
  await report(camunda, await fetchOne(camunda, "work"), "complete", { variables: { paid: { value: "yes" } } });
  const outer = await camunda.get(`/history/process-instance/${id}`);
  assertRow(
    outer,
    {
      ...{ id, rootProcessInstanceId: id, businessKey: "o-1", state: "COMPLETED", startActivityId: "start" },
      ...{ processDefinitionId: definitionId, processDefinitionKey: "outer", processDefinitionVersion: 1 },
      durationInMillis: Date.parse(outer.endTime) - Date.parse(outer.startTime),
      ...nulls(`processDefinitionName removalTime startUserId deleteReason superProcessInstanceId superCaseInstanceId
        caseInstanceId tenantId restartedProcessInstanceId`),
    },
    "startTime endTime",
  );
  const [call] = await camunda.get("/history/activity-instance", { activityId: "call" });
  await keys({ finished: true }, ["outer", "inner"]);
  await keys({ processInstanceId: call.calledProcessInstanceId, superProcessInstanceId: id }, ["inner"]);
  await keys({ subProcessInstanceId: call.calledProcessInstanceId }, ["outer"]);
  await keys({ processInstanceBusinessKey: "o-1", startedAfter: outer.startTime }, ["outer"]);
  await keys({ variables: "paid_eq_yes", executedActivityIdIn: "work" }, ["inner"]);
  await keys({ unfinished: true }, []);
});

test("deleting or killing an instance cancels all that is open", async () => {
  for (const end of [
    (c, id) => c.delete(`/process-instance/${id}`),
    (c, id) => c.api.post(`/v1/instances/${id}/kill`),
  ]) {
    const camunda = Camunda.fresh(server);
    const { id } = await camunda.run(BRANCHES);
    await failForGood(camunda, "work");
    await end(camunda, id);
    await assertListed(camunda, "/history/process-instance", { externallyTerminated: true }, "id", [id]);
    const cancelled = { canceled: true, sortBy: "activityId", sortOrder: "asc" };
    await assertListed(camunda, "/history/activity-instance", cancelled, "activityId", [
      "catch",
      "check",
      "sub",
      "work",
    ]);
    await assertListed(camunda, "/history/activity-instance", { unfinished: true }, "id", []);
    await assertListed(camunda, "/history/task", { finished: true }, "taskState", ["Deleted"]);
    await assertListed(camunda, "/history/incident", { deleted: true }, "activityId", ["work"]);
  }
});

test("an open activity has the ids that it has in the tree", async () => {
  const camunda = Camunda.fresh(server);
  const instance = await camunda.run(BRANCHES);
  const tree = await camunda.get(`/process-instance/${instance.id}/activity-instances`);
  const sub = tree.childActivityInstances.find(({ activityId }) => activityId === "sub");
  const [task] = await camunda.tasks(instance.id);
  await camunda.post(`/task/${task.id}/claim`, { userId: "ann" });
  assertRow(
    await camunda.get(`/history/activity-instance/${sub.childActivityInstances[0].id}`),
    {
      ...{ ...ownerOf(instance), executionId: task.executionId, parentActivityInstanceId: sub.id },
      ...{ activityId: "check", activityName: "Check it", activityType: "userTask", taskId: task.id, assignee: "ann" },
      ...{ canceled: false, completeScope: false },
      ...nulls("calledProcessInstanceId calledCaseInstanceId endTime durationInMillis"),
    },
    "id startTime",
  );
});

test("links are not in the history", async () => {
  const camunda = Camunda.fresh(server);
  const link = tag("linkEventDefinition", { name: "on" });
  const { id } = await camunda.run(
    bpmn.model(
      "p",
      bpmn.chain(bpmn.startEvent("start"), bpmn.intermediateThrowEvent("from", link)),
      bpmn.chain(bpmn.intermediateCatchEvent("to", link), bpmn.endEvent("end")),
    ),
  );
  assert.deepEqual(await visited(camunda, id), ["start", "end"]);
});

test("a finished task keeps its last assignee and its variables", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(REVIEW());
  const instance = await startReview(camunda, { who: "ann" });
  const [{ id, created }] = await camunda.tasks(instance.id);
  await camunda.post(`/task/${id}/assignee`, { userId: "bob" });
  await camunda.put(`/task/${id}/localVariables/note`, { value: "mine" });
  await camunda.post(`/task/${id}/complete`);
  const query = { taskAssignee: "bob", taskHadCandidateGroup: "staff", taskVariables: "note_eq_mine" };
  assertRow(
    (await camunda.get("/history/task", { ...query, processFinished: true }))[0],
    {
      ...{ ...ownerOf(instance), id, name: "Review", assignee: "bob", taskDefinitionKey: "review", priority: 50 },
      ...{ startTime: created, deleteReason: "completed", taskState: "Completed" },
      ...nulls(`description owner due followUp parentTaskId ${NO_CASE}`),
    },
    "activityInstanceId endTime duration",
  );
  await assertListed(camunda, "/history/variable-instance", { taskIdIn: id }, "value", ["mine"]);
});

test("a variable has its last value, and its details have each, across pages of history", async () => {
  const camunda = Camunda.fresh(server);
  const instance = await camunda.run(bpmn.straight("p", bpmn.userTask("wait")), { text: "first" });
  const path = `/process-instance/${instance.id}/variables/text`;
  const values = ["first", ...range(3).map((index) => String(index).repeat(40_000 * (index + 1))), "last"];
  for (const value of values.slice(1)) await camunda.put(path, { value });
  const [{ id }] = await camunda.get("/variable-instance");
  const owner = { ...ownerOf(instance), activityInstanceId: instance.id, ...nulls(`taskId errorMessage ${NO_CASE}`) };
  assertRow(
    await camunda.get(`/history/variable-instance/${id}`),
    { ...owner, id, name: "text", type: "String", value: "last", valueInfo: {}, state: "CREATED" },
    "createTime",
  );
  await assertListed(camunda, "/history/detail", { variableInstanceId: id }, "value", values);
  const [initial, ...others] = await camunda.get("/history/detail", { initial: true, variableUpdates: true });
  assert.deepEqual(others, []);
  assertRow(
    await camunda.get(`/history/detail/${initial.id}`),
    {
      ...{ ...owner, type: "variableUpdate", variableName: "text", variableInstanceId: id, variableType: "String" },
      ...{ value: "first", valueInfo: {}, revision: 0, initial: true, userOperationId: null },
    },
    "id time",
  );
  await camunda.delete(path);
  await assertListed(camunda, "/history/variable-instance", {}, "state", []);
  const deleted = { includeDeleted: true, variableValue: "last", variableTypeIn: "string" };
  await assertListed(camunda, "/history/variable-instance", deleted, "state", ["DELETED"]);
});

test("each time that a task runs out of retries is an incident of its own", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(CALLING);
  const task = await failForGood(camunda, "work", "once");
  await camunda.put(`/external-task/${task.id}/retries`, { retries: 1 });
  await failForGood(camunda, "work", "twice");
  const all = await camunda.get("/history/incident");
  assert.deepEqual(pluck(all, "incidentMessage"), ["once", null, "twice", null]);
  assert.equal(new Set(pluck(all, "id")).size, 4);
  await assertListed(camunda, "/history/incident", { open: true }, "id", pluck(await camunda.get("/incident"), "id"));
  const resolved = { resolved: true, processInstanceId: id };
  await assertListed(camunda, "/history/incident", resolved, "rootCauseIncidentId", [all[0].id]);
  await assertListed(camunda, "/history/process-instance", { withRootIncidents: true }, "id", [task.processInstanceId]);
});

test("earlier runs under one key stay, and code workflows are left out", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.straight("p"));
  const ids = [];
  for (const round of range(3)) ids.push((await start(camunda.api, "p", { key: "k", input: { round } })).id);
  const code = await start(camunda.api, "Code", { key: "k" });
  const query = { sortBy: "startTime", sortOrder: "asc" };
  await assertListed(camunda, "/history/process-instance", query, "id", ids);
  await assertListed(camunda, "/history/variable-instance", { processInstanceId: ids[1] }, "value", [1]);
  await assertListed(camunda, "/history/process-instance", { processInstanceId: code.id }, "id", []);
  await assertListed(camunda, "/process-instance", { processInstanceIds: `${code.id},${ids[0]}` }, "id", []);
});
