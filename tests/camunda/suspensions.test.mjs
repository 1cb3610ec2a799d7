import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";

const server = await startServer({ after });

const WAITING = bpmn.straight("p", bpmn.userTask("wait"));
const LATER = "2999-01-01T00:00:00";
const reminder = (id) => bpmn.boundaryEvent(id, { attachedToRef: "wait" }, bpmn.timer("PT1H"));
const TWO_TIMERS = bpmn.model(
  "p",
  bpmn.chain(bpmn.startEvent("start"), bpmn.userTask("wait")),
  ["a", "b"].map(reminder),
);
const suspended = async (camunda, path, query) => pluck(await camunda.get(path, query), "suspended");

test("a suspended definition starts nothing, and its instances follow if asked", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(WAITING);
  const path = `/process-definition/${definitionId}/suspended`;
  await camunda.put(path, { suspended: true });
  const refusal = await camunda.request("POST", "/process-definition/key/p/start", {});
  assert.match(refusal.body.message, /suspended/);
  assert.deepEqual(await suspended(camunda, "/process-instance"), [false]);
  await camunda.put(path, { suspended: true, includeProcessInstances: true });
  assert.deepEqual(await suspended(camunda, "/process-instance"), [true]);
  await camunda.put(path, { suspended: false, includeProcessInstances: true });
  await camunda.complete(id, "wait");
  await camunda.start("p");
});

test("a key in the path is its latest version, and one in the body is all of them", async () => {
  const camunda = Camunda.fresh(server);
  for (const fields of [{}, {}, { "tenant-id": "t" }]) await camunda.deploy(WAITING, fields);
  await camunda.put("/process-definition/key/p/suspended", { suspended: true });
  assert.deepEqual(pluck(await camunda.get("/process-definition", { suspended: true }), "version"), [2]);
  await camunda.put("/process-definition/suspended", { processDefinitionKey: "p", suspended: true });
  assert.deepEqual(await suspended(camunda, "/process-definition"), [true, true, true]);
  for (const body of [{}, { processDefinitionId: "x" }])
    await rejected(camunda.request("PUT", "/process-definition/suspended", body), 400);
  await rejected(camunda.request("PUT", "/process-definition/x/suspended", {}), 404);
});

test("a delayed suspension is a job, and reaches the instances when it is due", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(WAITING);
  const body = { processDefinitionKey: "p", suspended: true, includeProcessInstances: true };
  await camunda.put("/process-definition/suspended", { ...body, executionDate: LATER });
  assert.deepEqual(await suspended(camunda, "/process-definition"), [false]);
  const [job] = await camunda.get("/job");
  await camunda.post(`/job/${job.id}/execute`);
  assert.deepEqual(await suspended(camunda, "/process-definition"), [true]);
  await camunda.untilListed("/process-instance", { suspended: true });
  await camunda.put("/process-definition/suspended", {
    ...body,
    suspended: false,
    executionDate: camundaDate(Date.now()),
  });
  await camunda.untilListed("/process-instance", { active: true });
});

test("a deployment with an activation time is suspended until then", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitions } = await camunda.deploy(WAITING, { "deployment-activation-time": LATER });
  assert.equal(definitions[0].suspended, true);
  await camunda.delete(`/deployment/${id}`);
  assert.deepEqual(await camunda.get("/job"), []);
  await camunda.deploy(WAITING, { "deployment-activation-time": camundaDate(Date.now() + 50) });
  await camunda.untilListed("/process-definition", { active: true });
});

test("the new jobs of a suspended job definition are held, and the old ones if asked", async () => {
  const camunda = Camunda.fresh(server);
  const old = await camunda.run(TWO_TIMERS);
  const [{ id }] = await camunda.get("/job-definition", { activityIdIn: "a" });
  const held = async () => pluck(await camunda.get("/job", { suspended: true }), "processInstanceId").sort();
  await camunda.put(`/job-definition/${id}/suspended`, { suspended: true });
  const young = await camunda.start("p");
  assert.deepEqual(await held(), [young.id]);
  await camunda.put(`/job-definition/${id}/suspended`, { suspended: true, includeJobs: true });
  assert.deepEqual(await held(), [old.id, young.id].sort());
  const all = { processDefinitionKey: "p", includeJobs: true };
  await camunda.put("/job-definition/suspended", { ...all, suspended: true, processDefinitionTenantId: "other" });
  assert.equal((await held()).length, 2);
  await camunda.put("/job-definition/suspended", { ...all, suspended: true });
  assert.equal((await held()).length, 4);
  await camunda.put("/job-definition/suspended", { processDefinitionId: old.definitionId, includeJobs: true });
  assert.deepEqual([await held(), await suspended(camunda, "/job-definition")], [[], [false, false]]);
  await rejected(camunda.request("PUT", "/job-definition/suspended", { suspended: true }), 400);
  await rejected(camunda.request("PUT", `/job-definition/${id}0/suspended`, {}), 404);
});

test("a job definition gives its jobs a priority, and its failed ones retries", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(TWO_TIMERS);
  const [{ id }] = await camunda.get("/job-definition", { activityIdIn: "a" });
  const column = async (name) => pluck(await camunda.get("/job", { jobDefinitionId: id }), name).sort();
  await camunda.put(`/job-definition/${id}/jobPriority`, { priority: 5 });
  await camunda.start("p");
  assert.deepEqual(await column("priority"), [0, 5]);
  await camunda.put(`/job-definition/${id}/jobPriority`, { priority: 9, includeJobs: true });
  assert.deepEqual(await column("priority"), [9, 9]);
  await rejected(camunda.request("PUT", `/job-definition/${id}/jobPriority`, { includeJobs: true }), 400);
  await camunda.put(`/job-definition/${id}/jobPriority`, {});
  assert.equal((await camunda.get(`/job-definition/${id}`)).overridingJobPriority, null);

  await camunda.put(`/job/${(await column("id"))[0]}/retries`, { retries: 0 });
  await camunda.put(`/job-definition/${id}/retries`, { retries: 7 });
  assert.deepEqual(await column("retries"), [3, 7]);
});
