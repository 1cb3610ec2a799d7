import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck, UNKNOWN_ID } from "../support/shortcuts.mjs";
import { compute, startedBy, waiter, waitingAt } from "./commands.mjs";

const server = await startServer({ after });
const LATER = bpmn.timer("PT1H");

async function timed(...between) {
  const camunda = Camunda.fresh(server);
  const instance = await camunda.run(waiter("p", LATER, ...between));
  const [job] = await camunda.get("/job");
  return { camunda, instance, job, path: `/job/${job.id}` };
}

test("a failed execution costs a retry, and retries resolve the incident", async () => {
  const { camunda, instance, path } = await timed(compute("use", "b", "${a}"));
  await rejected(camunda.request("POST", `${path}/execute`), 404, /Unknown property/);
  assert.equal((await camunda.get(path)).retries, 2);
  await rejected(camunda.request("PUT", `${path}/retries`, { retries: -1 }), 400, /non-negative/);
  await camunda.put(`${path}/retries`, { retries: 0 });
  const [incident] = await camunda.get("/incident");
  await rejected(camunda.request("DELETE", `/incident/${incident.id}`), 400, /of type failedJob/);
  await camunda.put(`/process-instance/${instance.id}/variables/a`, { value: 1 });
  await camunda.put(`${path}/retries`, { retries: 1 });
  await rejected(camunda.request("DELETE", `/incident/${incident.id}`), 404, /Cannot find an incident/);
});

test("a job is moved, ranked and suspended", async () => {
  const { camunda, path } = await timed();
  await camunda.put(`${path}/priority`, { priority: 7 });
  await rejected(camunda.request("PUT", `${path}/priority`, {}), 400, /cannot be null/);
  await camunda.put(`${path}/suspended`, { suspended: true });
  await camunda.put(`${path}/duedate`, { duedate: camundaDate(1e12), cascade: true });
  const { priority, suspended, dueDate } = await camunda.get(path);
  assert.deepEqual([priority, suspended, Date.parse(dueDate)], [7, true, 1e12]);
  await camunda.put(`${path}/suspended`, { suspended: false });
  await camunda.untilListed("/task");
});

test("jobs are suspended by instance and by definition", async () => {
  const { camunda, instance, job } = await timed();
  await camunda.start("p");
  for (const [body, count] of [
    [{ processInstanceId: instance.id, suspended: true }, 1],
    [{ processDefinitionKey: "p", suspended: true }, 2],
    [{ processInstanceId: instance.id }, 1],
    [{ processInstanceId: UNKNOWN_ID }, 1],
    [{ jobDefinitionId: job.jobDefinitionId }, 0],
  ]) {
    await camunda.put("/job/suspended", body);
    assert.deepEqual(await camunda.get("/job/count", { suspended: true }), { count });
  }
  await rejected(camunda.request("PUT", "/job/suspended", {}), 400, /Either/);
});

test("a start timer is a job, whose instance is there when its execution returns", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(startedBy("p", bpmn.timer("R/PT1H")));
  const [first] = pluck(await camunda.get("/job"), "id");
  await camunda.post(`/job/${first}/execute`);
  assert.deepEqual(await waitingAt(camunda), ["begun"]);
  const [next] = pluck(await camunda.get("/job"), "id");
  await rejected(camunda.request("PUT", `/job/${next}/duedate`, { cascade: true }), 400, /cascade/);
  await camunda.delete(`/job/${next}`);
  assert.deepEqual(await camunda.get("/job"), []);
});

test("an unknown job has Camunda's statuses", async () => {
  const { camunda, instance } = await timed();
  for (const [method, tail, status] of [
    ["POST", "/execute", 404],
    ["PUT", "/retries", 500],
    ["PUT", "/duedate", 500],
    ["PUT", "/priority", 404],
    ["DELETE", "", 404],
  ]) {
    const request = camunda.request(method, `/job/${instance.id}${tail}`, { retries: 1, priority: 1 });
    await rejected(request, status, /No job found with id/);
  }
});
