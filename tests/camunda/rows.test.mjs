// The rows of open instances, and statistics.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, rejected, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { fetchOne, report } from "./external.mjs";
import { compute, leaves, repeated, scope, undoneBy } from "./flows.mjs";
import { assertListed, assertRow, BRANCHES, CALLING, failForGood, nulls, REVIEW, startReview } from "./rows.mjs";

const server = await startServer({ after });

async function running(files, variables, more) {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(files, variables, more);
  const owner = { processInstanceId: id, processDefinitionId: definitionId, tenantId: null };
  return { camunda, id, definitionId, owner };
}

test("process instances are found by their relatives, activities and own variables", async () => {
  const { camunda, id, definitionId } = await running(CALLING, { amount: 5 }, { businessKey: "o-1" });
  assertRow(await camunda.get(`/process-instance/${id}`), {
    ...{ links: [], id, definitionId, definitionKey: "outer", businessKey: "o-1", ended: false, suspended: false },
    ...nulls("caseInstanceId tenantId"),
  });
  const keys = (query, expected) => assertListed(camunda, "/process-instance", query, "definitionKey", expected);
  const [inner] = await camunda.get("/process-instance", { superProcessInstance: id });
  await keys({}, ["outer", "inner"]);
  await keys({ processDefinitionKey: "inner" }, ["inner"]);
  await keys({ processDefinitionKeyNotIn: "inner" }, ["outer"]);
  await keys({ subProcessInstance: inner.id }, ["outer"]);
  await keys({ rootProcessInstances: true }, ["outer"]);
  await keys({ leafProcessInstances: true }, ["inner"]);
  await keys({ activityIdIn: "call,nowhere" }, ["outer"]);
  await keys({ businessKey: "o-1" }, ["outer"]);
  await keys({ withIncident: true }, []);
  const variables = [{ name: "amount", operator: "gt", value: 4 }];
  assert.deepEqual(pluck(await camunda.post("/process-instance", { variables }), "id"), [id]);
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: true });
  await keys({ active: true }, []);
  await keys({ suspended: true }, ["outer", "inner"]);
});

test("the tree of activity instances names executions that can be read", async () => {
  const { camunda, id, definitionId } = await running(BRANCHES);
  assert.deepEqual(await leaves(camunda, id), ["catch", "sub/check", "work"]);
  const tree = await camunda.get(`/process-instance/${id}/activity-instances`);
  const shared = { processInstanceId: id, processDefinitionId: definitionId, incidents: [], incidentIds: [] };
  assertRow(
    tree,
    { ...shared, id, activityId: definitionId, activityType: "processDefinition", parentActivityInstanceId: null },
    "name activityName executionIds childActivityInstances childTransitionInstances",
  );
  const sub = tree.childActivityInstances.find(({ activityId }) => activityId === "sub");
  assert.deepEqual([sub.parentActivityInstanceId, sub.name, sub.activityType], [id, "Inside", "subProcess"]);
  const named = (node) => [...node.executionIds, ...node.childActivityInstances.flatMap(named)];
  const executions = await camunda.get("/execution", { processInstanceId: id });
  assert.deepEqual(pluck(executions, "id").sort(), [...new Set(named(tree))].sort());
  for (const execution of executions) {
    assertRow(await camunda.get(`/execution/${execution.id}`), {
      ...{ id: execution.id, processInstanceId: id, ended: false, tenantId: null },
    });
  }
  const [task] = await camunda.tasks(id);
  await assertListed(camunda, "/execution", { activityId: "check" }, "id", [task.executionId]);
  await assertListed(camunda, "/execution", { activityId: "sub" }, "id", []);
  await assertListed(camunda, "/task", { activityInstanceIdIn: sub.childActivityInstances[0].id }, "id", [task.id]);
});

test("a compensation is beside its thrower in the tree, inside the scope that it undoes", async () => {
  const handler = bpmn.userTask("undo", { isForCompensation: true });
  const { camunda, id } = await running(
    bpmn.straight(
      "p",
      bpmn.subProcess("sub", scope("sub", bpmn.task("book")), undoneBy("book", handler)),
      bpmn.userTask("decide"),
      bpmn.intermediateThrowEvent("throw", tag("compensateEventDefinition")),
    ),
  );
  const query = { eventType: "compensate", sortBy: "created", sortOrder: "asc" };
  await assertListed(camunda, "/event-subscription", query, "activityId", ["undo", "sub"]);
  await camunda.complete(id, "decide");
  assert.deepEqual(await leaves(camunda, id), ["sub/undo", "throw"]);
});

test("subscriptions are those of instances and of the latest start events", async () => {
  const { camunda, id } = await running(BRANCHES);
  const opening = bpmn.model("opening", bpmn.startEvent("byMessage", bpmn.message("paid")));
  await camunda.deploy(opening);
  await camunda.deploy(opening);
  await assertListed(camunda, "/event-subscription", { eventName: "paid" }, "activityId", ["byMessage", "catch"]);
  await assertListed(camunda, "/event-subscription", { eventType: "signal" }, "activityId", []);
  const [{ id: executionId }] = await camunda.get("/execution", { messageEventSubscriptionName: "paid" });
  await assertListed(camunda, "/execution", { signalEventSubscriptionName: "paid" }, "id", []);
  assertRow(
    await camunda.get(`/execution/${executionId}/messageSubscriptions/paid`),
    { eventType: "message", eventName: "paid", executionId, processInstanceId: id, activityId: "catch" },
    "id createdDate tenantId",
  );
  await rejected(camunda.request("GET", `/execution/${id}/messageSubscriptions/paid`), 404, /does not exist/);
});

test("a variable instance says whose it is, and a large one is read whole", async () => {
  const { camunda, id, owner } = await running(bpmn.straight("p", bpmn.userTask("each", repeated({ count: 2 }))), {
    list: [1],
    large: "x".repeat(100_000),
    file: { type: "File", value: "aGk=", valueInfo: { filename: "a.txt" } },
  });
  const tasks = await camunda.tasks(id);
  await camunda.put(`/task/${tasks[0].id}/localVariables/note`, { value: "mine" });
  const one = async (variableName, more) => (await camunda.get("/variable-instance", { variableName, ...more }))[0];
  const note = await one("note");
  assertRow(
    await camunda.get(`/variable-instance/${note.id}`),
    {
      ...{ ...owner, name: "note", type: "String", value: "mine", valueInfo: {}, taskId: tasks[0].id },
      ...{ executionId: tasks[0].executionId, ...nulls("caseInstanceId caseExecutionId batchId errorMessage") },
    },
    "id activityInstanceId",
  );
  assert.deepEqual([(await one("list")).value, (await one("list", { deserializeValues: false })).value], [[1], "[1]"]);
  assert.equal((await one("large")).value.length, 100_000);
  assert.equal((await camunda.request("GET", `/variable-instance/${(await one("file")).id}/data`)).text, "hi");
  await rejected(camunda.request("GET", `/variable-instance/${note.id}/data`), 400);
  const counters = { variableName: "loopCounter" };
  await assertListed(camunda, "/variable-instance", counters, "executionId", pluck(tasks, "executionId"));
  await assertListed(camunda, "/task", { taskVariables: "note_eq_mine" }, "id", [tasks[0].id]);
  await assertListed(camunda, "/task", { processVariables: "note_eq_mine" }, "id", []);
  const variables = [{ name: "loopCounter", operator: "eq", value: 1 }];
  assert.deepEqual(pluck(await camunda.post("/execution", { variables }), "id"), [tasks[1].executionId]);
});

test("a user task has all of Camunda's members, and candidates see it until it is assigned", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(REVIEW());
  const { id, definitionId } = await startReview(camunda, { groups: "sales, staff" });
  const [task] = await camunda.tasks(id);
  assertRow(
    await camunda.get(`/task/${task.id}`),
    {
      ...{ name: "Review", priority: 50, executionId: id, processInstanceId: id, processDefinitionId: definitionId },
      ...{ taskDefinitionKey: "review", suspended: false, taskState: "Created" },
      ...nulls(`assignee owner due followUp lastUpdated delegationState description parentTaskId caseExecutionId
        caseInstanceId caseDefinitionId formKey camundaFormRef tenantId`),
    },
    "id created",
  );
  const finds = (query, isFound) => assertListed(camunda, "/task", query, "id", isFound ? [task.id] : []);
  await finds({ candidateGroups: "legal,staff" }, true);
  await finds({ candidateGroup: "legal" }, false);
  await finds({ withoutCandidateUsers: true, withCandidateGroups: true }, true);
  await camunda.post(`/task/${task.id}/claim`, { userId: "ann" });
  await finds({ candidateGroup: "staff" }, false);
  await finds({ candidateGroup: "staff", includeAssignedTasks: true }, true);
  await finds({ involvedUser: "ann", assigned: true }, true);
  await finds({ unassigned: true }, false);
});

test("an external task is listed in every phase", async () => {
  const { camunda, id, owner } = await running(BRANCHES, {}, { businessKey: "o-1" });
  const [first] = await camunda.get("/external-task");
  assertRow(
    await camunda.get(`/external-task/${first.id}`),
    {
      ...{ ...owner, topicName: "work", activityId: "work", priority: 0, suspended: false, businessKey: "o-1" },
      processDefinitionKey: "branches",
      ...nulls("workerId lockExpirationTime retries errorMessage processDefinitionVersionTag"),
    },
    "id createTime executionId activityInstanceId",
  );
  assert.equal((await camunda.request("GET", `/external-task/${first.id}/errorDetails`)).status, 204);
  const finds = (query, isFound) => assertListed(camunda, "/external-task", query, "id", isFound ? [first.id] : []);
  await finds({ topicName: "work", notLocked: true, withRetriesLeft: true }, true);
  await finds({ topicName: "rest" }, false);
  const task = await fetchOne(camunda, "work");
  await finds({ locked: true, workerId: "worker", lockExpirationAfter: camundaDate(Date.now()) }, true);
  assert.deepEqual(await camunda.get("/external-task/topic-names", { withUnlockedTasks: true }), []);
  await report(camunda, task, "failure", { errorMessage: "no", errorDetails: "why", retries: 0 });
  await finds({ noRetriesLeft: true }, true);
  assert.equal((await camunda.request("GET", `/external-task/${first.id}/errorDetails`)).text, "why");
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: true });
  await finds({ suspended: true, processDefinitionKey: "branches" }, true);
  await camunda.start("branches");
  assert.deepEqual(await camunda.get("/external-task/topic-names"), ["work"]);
});

test("a bean's task is listed though no element declares it, and a plain task only when it is asked for", async () => {
  const { camunda, id } = await running(bpmn.straight("p", compute("ask", "${stock.countAll()}", "n")));
  await camunda.api.post("/v1/tasks", { name: "plain" });
  const topics = (query, expected) => assertListed(camunda, "/external-task", query, "topicName", expected);
  await topics({}, ["stock.countAll"]);
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: true });
  await topics({}, ["stock.countAll"]);
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: false });
  await report(camunda, await fetchOne(camunda, "stock.countAll"), "failure", { retries: 1, retryTimeout: 600_000 });
  await topics({ locked: true }, ["stock.countAll"]);
  await topics({ topicName: "plain" }, ["plain"]);
  const plain = await fetchOne(camunda, "plain");
  await topics({ topicName: "plain" }, ["plain"]);
  assert.equal((await camunda.get(`/external-task/${plain.id}`)).workerId, "worker");
});

test("jobs are those of instances and of start timers, each under its job definition", async () => {
  const { camunda, owner } = await running(BRANCHES);
  await camunda.deploy(bpmn.model("nightly", bpmn.startEvent("night", bpmn.timer("2999-01-01T00:00:00Z"))));
  const definitions = await camunda.get("/job-definition");
  assert.deepEqual(
    definitions.map(({ activityId, jobType, jobConfiguration }) => [activityId, jobType, jobConfiguration]),
    [
      ["late", "timer-transition", "DURATION: PT1H"],
      ["night", "timer-start-event", "DATE: 2999-01-01T00:00:00Z"],
    ],
  );
  assert.deepEqual(await camunda.get(`/job-definition/${definitions[0].id}`), definitions[0]);
  const byDate = { timers: true, sortBy: "jobDueDate", sortOrder: "asc" };
  await assertListed(camunda, "/job", byDate, "jobDefinitionId", pluck(definitions, "id"));
  const far = { dueDates: `gt_${camundaDate("2900-01-01")}` };
  await assertListed(camunda, "/job", far, "processInstanceId", [null]);
  await assertListed(camunda, "/job", { executable: true }, "id", []);
  const [job] = await camunda.get("/job", { activityId: "late" });
  assertRow(
    await camunda.get(`/job/${job.id}`),
    {
      ...{ ...owner, processDefinitionKey: "branches", retries: 3, suspended: false, priority: 0 },
      ...nulls("exceptionMessage failedActivityId batchId"),
    },
    "id jobDefinitionId executionId dueDate createTime",
  );
});

test("a job that keeps failing is an incident at a transition instance", async () => {
  const failing = bpmn.serviceTask("boom", { "camunda:expression": "${missing}", "camunda:asyncBefore": true });
  const { camunda, id, definitionId } = await running(bpmn.straight("p", failing));
  const [incident] = await camunda.untilListed("/incident", { incidentType: "failedJob" });
  await assertListed(camunda, "/job", { noRetriesLeft: true, withException: true }, "id", [incident.configuration]);
  assert.match((await camunda.request("GET", `/job/${incident.configuration}/stacktrace`)).text, /missing/);
  const [waiting] = (await camunda.get(`/process-instance/${id}/activity-instances`)).childTransitionInstances;
  assert.deepEqual([waiting.executionId, waiting.incidents], [id, [{ id: incident.id, activityId: "boom" }]]);
  const [counts] = await camunda.get(`/process-definition/${definitionId}/statistics`, { failedJobs: true });
  assertRow(counts, { id: "boom", instances: 1, failedJobs: 1, incidents: [] }, "@class");
});

test("each caller has a linked incident", async () => {
  const { camunda, id, owner } = await running(CALLING);
  const task = await failForGood(camunda, "work");
  const [cause, linked] = await camunda.get("/incident");
  assert.deepEqual([cause.configuration, cause.incidentMessage, cause.activityId], [task.id, "no stock", "work"]);
  assertRow(
    await camunda.get(`/incident/${linked.id}`),
    {
      ...{ ...owner, incidentType: "failedExternalTask", activityId: "call", failedActivityId: "call" },
      ...{ causeIncidentId: cause.id, rootCauseIncidentId: cause.id, incidentTimestamp: cause.incidentTimestamp },
      ...nulls("configuration incidentMessage jobDefinitionId annotation"),
    },
    "id executionId",
  );
  await assertListed(camunda, "/incident", {}, "id", [cause.id, linked.id]);
  await assertListed(camunda, "/incident", { processDefinitionKeyIn: "inner" }, "id", [cause.id]);
  await assertListed(camunda, "/incident", { activityId: "call" }, "id", [linked.id]);
  await assertListed(camunda, "/incident", { incidentType: "failedJob" }, "id", []);
  await assertListed(camunda, "/process-instance", { withIncident: true, processDefinitionKey: "outer" }, "id", [id]);
  await camunda.put(`/external-task/${task.id}/retries`, { retries: 1 });
  await assertListed(camunda, "/incident", {}, "id", []);
});

test("incidents are all there however deep the calls go", async () => {
  const deeper = bpmn.extensions(tag("camunda:in", { sourceExpression: "${depth - 1}", target: "depth" }));
  const { camunda } = await running(
    bpmn.model(
      "p",
      bpmn.chain(bpmn.startEvent("start"), bpmn.exclusiveGateway("more")),
      [bpmn.callActivity("call", { calledElement: "p" }, deeper), bpmn.flow("more", "call", "${depth > 0}")],
      [bpmn.external("work"), bpmn.flow("more", "work", "${depth == 0}")],
    ),
    { depth: 20 },
  );
  await failForGood(camunda, "work");
  await assertListed(camunda, "/incident", {}, "activityId", ["work", ...Array(20).fill("call")]);
});

test("statistics count tokens and incidents, also after a restart", async (t) => {
  const own = await startServer(t);
  const camunda = new Camunda(own);
  await camunda.deploy([...CALLING, BRANCHES.replaceAll('"work"', '"ship"')]);
  for (const key of ["outer", "outer", "inner", "branches"]) await camunda.start(key);
  await failForGood(camunda, "work");
  await own.restart();
  const counts = async (path, query) =>
    (await camunda.get(`/process-definition${path}/statistics`, query)).map((row) => [
      row.definition?.key ?? row.id,
      row.instances,
      ...row.incidents.map(({ incidentType, incidentCount }) => `${incidentCount} ${incidentType}`),
    ]);
  const failed = "1 failedExternalTask";
  assert.deepEqual(await counts("/key/outer", { incidents: true }), [["call", 2, failed]]);
  assert.deepEqual(await counts("/key/inner", { incidentsForType: "failedExternalTask" }), [["work", 3, failed]]);
  assert.deepEqual(await counts("/key/inner", { incidentsForType: "failedJob" }), [["work", 3]]);
  assert.deepEqual((await counts("/key/branches")).join(" "), "catch,1 check,1 ship,1");
  assert.deepEqual((await counts("", { rootIncidents: true })).join(" "), `outer,2 inner,3,${failed} branches,1`);
  const [{ configuration }] = await camunda.get("/incident");
  await camunda.put(`/external-task/${configuration}/retries`, { retries: 1 });
  assert.deepEqual(await counts("/key/outer", { incidents: true }), [["call", 2]]);
  await rejected(camunda.request("GET", "/process-definition/none/statistics"), 404);
  await rejected(camunda.request("GET", "/process-definition/statistics?incidents=true&incidentsForType=x"), 400);
});
