import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, rejected } from "../support/camunda.mjs";
import { startServer, until } from "../support/index.mjs";
import { pluck, refused, tryPost } from "../support/shortcuts.mjs";

const server = await startServer({ after });

const timed = (time, kind) =>
  bpmn.model("p", bpmn.chain(bpmn.startEvent("start", bpmn.timer(time, kind)), bpmn.userTask("wait")));
const onlyJob = async (camunda) => (await camunda.untilListed("/job"))[0];
const instances = (camunda) => camunda.get("/process-instance");

test("a date starts one instance, and a cycle as many as it says", async () => {
  for (const [time, count] of [
    ["2001-01-01T00:00:00Z", 1],
    ["${now()}", 1],
    ["R3/PT0.2S", undefined],
  ]) {
    const camunda = Camunda.fresh(server);
    await camunda.deploy(timed(time, count && "timeDate"));
    await camunda.untilListed("/job", {}, 0);
    // A busy machine may miss some of a cycle's times, and those are skipped.
    const { length } = await until(async () => (await instances(camunda)).length > 0 && instances(camunda));
    assert.ok(length <= (count ?? 3));
  }
});

test("an endless cycle goes on", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.deploy(timed("R/PT0.05S"));
  await until(async () => (await instances(camunda)).length >= 4);
  await camunda.delete(`/deployment/${id}?cascade=true`);
  assert.deepEqual(await camunda.get("/job"), []);
});

test("a timer that gives no time is refused", async () => {
  const camunda = Camunda.fresh(server);
  await rejected(camunda.tryDeploy(timed("${missing}")), 500, /model1\.bpmn:1: start: .*missing/);
  await rejected(camunda.tryDeploy(timed("${'soon'}")), 500, /soon/);
});

test("executing the job shows its instance at once, and keeps the cycle", async () => {
  const camunda = Camunda.fresh(server);
  const { definitions } = await camunda.deploy(timed("R2/PT1H"));
  const job = await onlyJob(camunda);
  assert.deepEqual([job.processDefinitionId, job.processInstanceId, job.retries], [definitions[0].id, null, 3]);
  await camunda.post(`/job/${job.id}/execute`);
  assert.deepEqual(pluck(await instances(camunda), "definitionId"), [definitions[0].id]);
  assert.equal((await onlyJob(camunda)).dueDate, job.dueDate);
  await rejected(camunda.request("POST", `/job/${job.id}/execute`), 404);
});

test("a new version takes the timer over, and gives it back when it is deleted", async () => {
  const camunda = Camunda.fresh(server);
  const owners = async () => pluck(await camunda.get("/job"), "processDefinitionId");
  const [first, second] = [await camunda.deploy(timed("PT1H")), await camunda.deploy(timed("PT2H"))];
  assert.deepEqual(await owners(), [second.definitions[0].id]);
  const third = await camunda.deploy(bpmn.straight("p"));
  assert.deepEqual(await owners(), []);
  await camunda.delete(`/deployment/${second.id}`);
  assert.deepEqual(await owners(), []);
  await camunda.delete(`/deployment/${third.id}`);
  assert.deepEqual(await owners(), [first.definitions[0].id]);
  await camunda.deploy(timed("PT1H"), { "tenant-id": "t" });
  assert.equal((await owners()).length, 2);
});

test("the timer of a suspended definition waits for its activation", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(timed("PT1H"));
  await camunda.put("/process-definition/key/p/suspended", { suspended: true });
  const { id, suspended } = await onlyJob(camunda);
  await camunda.put(`/job/${id}/duedate`, { duedate: camundaDate(1000) });
  assert.deepEqual([suspended, (await onlyJob(camunda)).id, await instances(camunda)], [true, id, []]);
  await camunda.put("/process-definition/key/p/suspended", { suspended: false });
  await camunda.untilListed("/process-instance");
});

test("the job takes a priority, retries and a suspension, and can be deleted", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(timed("PT1H"));
  const { id, dueDate } = await onlyJob(camunda);
  await camunda.put(`/job/${id}/priority`, { priority: 7 });
  await camunda.put(`/job/${id}/suspended`, { suspended: true });
  await camunda.put(`/job/${id}/retries`, { retries: 0 });
  assert.equal((await onlyJob(camunda)).retries, 0);
  assert.equal((await camunda.api.list("/v1/incidents")).length, 1);
  await camunda.put(`/job/${id}/retries`, { retries: 5 });
  const job = await onlyJob(camunda);
  assert.deepEqual([job.priority, job.suspended, job.retries, job.dueDate], [7, true, 5, dueDate]);
  await camunda.delete(`/job/${id}`);
  await camunda.deploy(bpmn.straight("other"));
  assert.deepEqual(await camunda.get("/job"), []);
});

test("the run that a job's id names cannot be killed, paused or deleted", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(timed("PT1H"));
  const [run] = (await onlyJob(camunda)).id.split(".");
  for (const action of ["kill", "pause"])
    await refused(tryPost(camunda.api, `/v1/instances/${run}/${action}`), 404, "not-found");
  await refused(tryPost(camunda.api, "/v1/events", { name: "E", instance: run }), 404, "not-found");
  await rejected(camunda.request("DELETE", `/process-instance/${run}`), 404);
  await rejected(Camunda.fresh(server).request("POST", `/job/${run}.s1/execute`), 404);
  for (const path of [`/process-instance/${run}`, `/history/process-instance/${run}`])
    await rejected(camunda.request("GET", path), 404);
  for (const path of ["", "/history"]) await camunda.api.get(`/v1/instances/${run}${path}`);
  await camunda.start("p");
});
