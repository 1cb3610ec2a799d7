// Requests about many instances, tasks or jobs at once.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { leaves } from "./flows.mjs";
import { BRANCHES } from "./rows.mjs";

const server = await startServer({ after });

async function withTwo() {
  const camunda = Camunda.fresh(server);
  const first = await camunda.run(BRANCHES, {}, { businessKey: "first" });
  const second = await camunda.start("branches", {}, { businessKey: "second" });
  const only = async (path, { id }) => (await camunda.get(path, { processInstanceId: id }))[0];
  return { camunda, first, second, only };
}

test("retries are set for the tasks and jobs that ids and queries name", async () => {
  const { camunda, first, second, only } = await withTwo();
  const retries = async (path) => [(await only(path, first)).retries, (await only(path, second)).retries];
  const externalTaskIds = [(await only("/external-task", first)).id];
  const batch = await camunda.post("/external-task/retries-async", { externalTaskIds, retries: 4 });
  assert.equal(batch.type, "set-external-task-retries");
  assert.deepEqual(await retries("/external-task"), [4, null]);

  const dueDate = camundaDate(Date.UTC(2100, 0));
  const jobQuery = { processInstanceId: second.id };
  assert.equal((await camunda.post("/job/retries", { jobQuery, retries: 7, dueDate })).type, "set-job-retries");
  await camunda.post("/process-instance/job-retries", { processInstances: [first.id], retries: 5 });
  assert.deepEqual(await retries("/job"), [5, 7]);
  assert.equal((await only("/job", second)).dueDate, dueDate);
  await rejected(camunda.request("POST", "/job/retries", { jobIds: externalTaskIds, retries: 1 }), 404, /find job/);
  await rejected(camunda.request("POST", "/job/retries", { retries: 1 }), 400, /jobIds is empty/);

  assert.deepEqual(await camunda.get("/batch/statistics/count"), { count: 0 });
  await rejected(camunda.request("DELETE", `/batch/${batch.id}`), 400, /is finished/);
});

test("instances are suspended and get variables in a batch", async () => {
  const { camunda, first, second } = await withTwo();
  const processInstanceQuery = { businessKey: "second" };
  await camunda.post("/process-instance/suspended-async", { processInstanceQuery, suspended: true });
  assert.deepEqual(pluck(await camunda.get("/process-instance", { suspended: true }), "id"), [second.id]);
  await camunda.post("/process-instance/variables-async", { processInstanceQuery: {}, variables: typed({ rate: 2 }) });
  for (const { id } of [first, second]) assert.deepEqual(await camunda.variables(id), { rate: 2 });
});

test("a blank filter or an empty list of ids does not stand for every instance", async () => {
  const { camunda } = await withTwo();
  const remove = (processInstanceQuery) =>
    camunda.request("POST", "/process-instance/delete", { processInstanceQuery });
  await rejected(remove({ businessKey: "" }), 400, /finds none/);
  await rejected(remove({ processInstanceIds: [] }), 400, /"processInstanceIds" is empty/);
  for (const path of ["/task?assignee=", "/task?processInstanceIdIn=", "/external-task?processInstanceId="]) {
    assert.deepEqual(await camunda.get(path), [], path);
  }
  await rejected(camunda.request("POST", "/task", { candidateGroups: [] }), 400, /"candidateGroups" is empty/);
  assert.deepEqual(await camunda.get("/process-instance/count"), { count: 2 });
});

test("a cancel can spare what the same modification has started", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(bpmn.straight("again", bpmn.userTask("check")));
  const [old] = await camunda.tasks(id);
  const instructions = [
    { type: "startBeforeActivity", activityId: "check" },
    { type: "cancel", activityId: "check", cancelCurrentActiveActivityInstances: true },
  ];
  await camunda.post("/modification/execute", {
    processDefinitionId: definitionId,
    processInstanceIds: [id],
    instructions,
  });
  assert.deepEqual(await leaves(camunda, id), ["check"]);
  assert.notEqual((await camunda.tasks(id))[0].id, old.id);
});
