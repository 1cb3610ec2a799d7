import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer, until } from "../support/index.mjs";
import { pluck, show, UNKNOWN_ID } from "../support/shortcuts.mjs";
import { CHECKED, fetchOne, fetchTasks, report, tryReport } from "./external.mjs";

const server = await startServer({ after });

async function locked(topic = "work") {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(CHECKED);
  const waitingAt = async () => pluck(await camunda.tasks(id), "taskDefinitionKey");
  return { camunda, id, waitingAt, task: await fetchOne(camunda, topic) };
}

const expiry = (task) => until(() => Date.now() > Date.parse(task.lockExpirationTime) + 1);
const reread = (camunda, task) => camunda.get(`/external-task/${task.id}`);

test("complete sets variables, and local ones reach only the output mapping", async () => {
  const camunda = Camunda.fresh(server);
  const output = tag("camunda:inputOutput", {}, tag("camunda:outputParameter", { name: "out" }, "${own + 1}"));
  const model = bpmn.straight("p", bpmn.external("work", "work", bpmn.extensions(output)), bpmn.userTask("check"));
  const { id } = await camunda.run(model);
  const task = await fetchOne(camunda, "work");
  await rejected(tryReport(camunda, task, "complete", { variables: typed({ lost: 1 }) }), 500, /Unknown property/);
  await rejected(tryReport(camunda, task, "complete", { variables: { n: { type: "Integer", value: "x" } } }), 400);
  await report(camunda, task, "complete", { variables: typed({ a: "b" }), localVariables: typed({ own: 1 }) });
  assert.deepEqual(await camunda.variables(id), { a: "b", out: 2 });
  await rejected(tryReport(camunda, task, "complete"), 404, /does not exist/);
});

test("only the holder may report, and only on an external task", async () => {
  const { camunda, id, task, waitingAt } = await locked();
  const body = { errorCode: "refused", lockDuration: 1000, newDuration: 1000 };
  for (const verb of ["complete", "failure", "bpmnError", "lock", "extendLock"]) {
    await rejected(tryReport(camunda, task, verb, { ...body, workerId: "other" }), 400, /by worker 'other'/);
    await rejected(tryReport(camunda, task, verb, { ...body, workerId: null }), 500, /workerId is null/);
    await rejected(tryReport(Camunda.fresh(server), task, verb, body), 404);
    for (const wrong of ["nonsense", id, `${id}.s99`, `${UNKNOWN_ID}.s1`]) {
      await rejected(tryReport(camunda, { ...task, id: wrong }, verb, body), 404, /does not exist/);
    }
  }
  await report(camunda, task, "complete");
  await rejected(tryReport(camunda, { ...task, id: (await camunda.tasks(id))[0].id }, "complete"), 404);
  assert.deepEqual(await waitingAt(), ["check"]);
});

test("bad numbers are refused with Camunda's statuses", async () => {
  const { camunda, task } = await locked();
  await rejected(tryReport(camunda, task, "failure", { retries: -1 }), 500, /retries is not greater/);
  await rejected(tryReport(camunda, task, "failure", { retries: 2 ** 31 }), 400, /32 bits/);
  await rejected(tryReport(camunda, task, "failure", { retryTimeout: -1 }), 500, /retryDuration is not greater/);
  await rejected(tryReport(camunda, task, "bpmnError"), 500, /errorCode is null/);
  await rejected(tryReport(camunda, task, "lock", { lockDuration: 0 }), 400, /lockDuration is not greater than 0/);
  await rejected(tryReport(camunda, task, "extendLock", { newDuration: -1 }), 400, /not greater than 0/);
  await rejected(camunda.request("PUT", `/external-task/${task.id}/retries`, {}), 400, /cannot be null/);
  await rejected(
    camunda.request("PUT", `/external-task/${task.id}/retries`, { retries: -1 }),
    400,
    /negative: retries is not greater than or equal to 0/,
  );
  await rejected(camunda.request("PUT", "/external-task/nonsense/priority", { priority: 1 }), 404);
});

test("an expired lock counts until another worker takes the task", async () => {
  const first = await locked({ topicName: "work", lockDuration: 1 });
  await expiry(first.task);
  await rejected(tryReport(first.camunda, first.task, "extendLock", { newDuration: 1000 }), 400, /lock that expired/);
  await report(first.camunda, first.task, "complete");

  const { camunda, task, waitingAt } = await locked({ topicName: "work", lockDuration: 1 });
  await expiry(task);
  const taken = await fetchOne(camunda, "work", { workerId: "other" });
  await rejected(tryReport(camunda, task, "complete"), 400, /locked by worker 'other'/);
  await report(camunda, taken, "complete");
  assert.deepEqual(await waitingAt(), ["check"]);
});

test("a lock can be extended, given up by anyone, and taken by id", async () => {
  const { camunda, task } = await locked();
  await report(camunda, task, "extendLock", { newDuration: 86_400_000 });
  assert.ok((await reread(camunda, task)).lockExpirationTime > task.lockExpirationTime);
  assert.equal((await camunda.request("POST", `/external-task/${task.id}/unlock`)).status, 204);
  const { workerId, lockExpirationTime } = await reread(camunda, task);
  assert.deepEqual([workerId, lockExpirationTime], [null, null]);
  await rejected(tryReport(camunda, task, "complete"), 400);
  await report(camunda, task, "lock", { workerId: "other", lockDuration: 600_000 });
  assert.deepEqual(await fetchTasks(camunda, "work"), []);
  await report(camunda, task, "complete", { workerId: "other" });
});

test("a failure sets the retries, and the last one is an incident until there are more", async () => {
  const { camunda, id, task } = await locked();
  const failure = { errorMessage: "é".repeat(700), errorDetails: "at\0line 1", variables: typed({ tried: true }) };
  await report(camunda, task, "failure", { ...failure, retries: 3 });
  const again = await fetchOne(camunda, "work");
  assert.deepEqual(
    [again.retries, again.errorMessage, again.errorDetails, plain(again.variables)],
    [3, "é".repeat(666), "at\uFFFDline 1", { tried: true }],
  );
  await report(camunda, again, "failure", { errorMessage: "no more" });
  assert.deepEqual(await fetchTasks(camunda, "work"), []);
  const [incident] = await camunda.get("/incident", { processInstanceId: id });
  assert.deepEqual(
    [incident.incidentType, incident.configuration, incident.incidentMessage],
    ["failedExternalTask", task.id, "no more"],
  );
  await camunda.put(`/external-task/${task.id}/retries`, { retries: 5 });
  assert.deepEqual(await camunda.get("/incident"), []);
  assert.equal((await fetchOne(camunda, "work")).retries, 5);
  await report(camunda, task, "failure", { retries: 4, retryTimeout: 600_000 });
  assert.deepEqual(await fetchTasks(camunda, "work"), []);
});

test("the retries of many tasks are set at once, or those of none", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(CHECKED);
  for (const businessKey of "abcdef") await camunda.start("checked", {}, { businessKey });
  const tasks = (await fetchTasks(camunda, "work")).sort((a, b) => a.businessKey.localeCompare(b.businessKey));
  const retries = async () => pluck(await Promise.all(tasks.map((task) => reread(camunda, task))), "retries");
  const set = (body) => camunda.request("PUT", "/external-task/retries", { retries: 7, ...body });
  await rejected(set({}), 400, /externalTaskIds is empty/);
  await rejected(set({ externalTaskIds: [tasks[0].id], retries: null }), 400, /cannot be null/);
  await rejected(set({ externalTaskIds: [tasks[0].id, `${UNKNOWN_ID}.s1`] }), 404);
  await rejected(set({ externalTaskIds: [tasks[0].id, "nonsense"] }), 404);
  await rejected(set({ externalTaskQuery: { noSuchFilter: 1, caseInstanceId: "x" } }), 400);
  assert.deepEqual(await retries(), Array(6).fill(null));
  const { status, text } = await set({
    externalTaskIds: [tasks[0].id],
    processInstanceIds: [tasks[0].processInstanceId, tasks[1].processInstanceId],
    externalTaskQuery: { externalTaskId: tasks[2].id },
    processInstanceQuery: { businessKey: "d" },
    historicProcessInstanceQuery: { processInstanceBusinessKey: "e" },
  });
  assert.equal(status, 204, text);
  assert.deepEqual(await retries(), [7, 7, 7, 7, 7, null]);
});

test("bpmnError takes the boundary event, with its message and variables", async () => {
  const { camunda, id, task, waitingAt } = await locked();
  await report(camunda, task, "bpmnError", { errorCode: "refused", errorMessage: "no", variables: typed({ n: 1 }) });
  assert.deepEqual(await waitingAt(), ["appeal"]);
  assert.deepEqual(await camunda.variables(id), { n: 1, why: "no" });
});

test("the task of a suspended instance cannot be completed", async () => {
  const { camunda, id, task } = await locked();
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: true });
  await rejected(tryReport(camunda, task, "complete"), 400, /ExternalTask with id .* is suspended/);
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: false });
  await report(camunda, task, "complete");
});

async function standalone(input) {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.api.post("/v1/tasks", { name: "plain", input });
  return { camunda, id };
}

test("a task that is no model's has its input as variables, and they make its result", async () => {
  const { camunda, id } = await standalone({
    n: 1,
    list: [2],
    when: { $pawl: "Date", value: "2030-01-01T00:00:00.000Z" },
  });
  assert.deepEqual(await fetchTasks(camunda, { topicName: "plain", processVariables: { n: 2 } }), []);
  const task = await fetchOne(camunda, { topicName: "plain", processVariables: { n: 1 }, variables: ["n", "when"] });
  assert.deepEqual(pluck(Object.values(task.variables), "type"), ["Integer", "Date"]);
  await rejected(tryReport(camunda, task, "complete", { workerId: "other" }), 400, /locked by worker 'worker'/);
  await rejected(camunda.request("PUT", `/external-task/${task.id}/priority`, { priority: 1 }), 400, /not a model's/);
  await report(camunda, task, "complete", { variables: typed({ sum: 3, parts: [1, 2] }) });
  assert.deepEqual((await show(camunda.api, id)).result, { sum: 3, parts: [1, 2] });
  await rejected(tryReport(camunda, task, "complete"), 404);
});

test("such a task can be locked, extended, unlocked, failed and refused", async () => {
  const { camunda, id } = await standalone("no object");
  const task = await fetchOne(camunda, "plain");
  assert.deepEqual(task.variables, {});
  await report(camunda, task, "extendLock", { newDuration: 86_400_000 });
  assert.ok((await reread(camunda, task)).lockExpirationTime > task.lockExpirationTime);
  await report(camunda, task, "unlock");
  await report(camunda, task, "unlock");
  await report(camunda, task, "lock", { lockDuration: 600_000 });
  await report(camunda, task, "failure", { retries: 1, errorMessage: "once" });
  const again = await fetchOne(camunda, "plain");
  assert.deepEqual([again.retries, again.errorMessage], [1, "once"]);
  await report(camunda, again, "failure", { retries: 0, errorMessage: "twice" });
  assert.deepEqual(pluck((await show(camunda.api, id)).incidents, "message"), ["twice"]);
  await camunda.api.post(`/v1/instances/${id}/retry`);
  const last = await fetchOne(camunda, "plain");
  await report(camunda, last, "bpmnError", { errorCode: "c", errorMessage: "m", variables: typed({ n: 1 }) });
  assert.deepEqual((await show(camunda.api, id)).error, {
    name: "BusinessError",
    message: "m",
    code: "c",
    data: { n: 1 },
  });
});
