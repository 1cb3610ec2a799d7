import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck, UNKNOWN_ID } from "../support/shortcuts.mjs";
import { compute, once, startedBy, waitingAt } from "./commands.mjs";

const server = await startServer({ after });
const TWO_TASKS = bpmn.straight("p", bpmn.userTask("a"), bpmn.userTask("b"));
const START = "/process-definition/key/p/start";

test("a start answers with its instance, by id, key or tenant", async () => {
  const camunda = Camunda.fresh(server);
  const [definition] = (await camunda.deploy(TWO_TASKS)).definitions;
  const [rented] = (await camunda.deploy(TWO_TASKS, { "tenant-id": "t" })).definitions;
  const { id, ...instance } = await camunda.post(`/process-definition/${definition.id}/start`, { businessKey: "k" });
  assert.deepEqual(instance, {
    links: [{ method: "GET", href: `${server.url}/engine-rest/process-instance/${id}`, rel: "self" }],
    definitionId: definition.id,
    definitionKey: "p",
    businessKey: "k",
    caseInstanceId: null,
    ended: false,
    suspended: false,
    tenantId: null,
  });
  assert.equal((await camunda.post(START)).definitionId, definition.id);
  assert.equal((await camunda.post("/process-definition/key/p/tenant-id/t/start")).definitionId, rented.id);
  await rejected(camunda.request("POST", "/process-definition/key/q/start"), 404, /No matching process definition/);
});

test("one that runs through has ended, and one that fails leaves nothing", async () => {
  const camunda = Camunda.fresh(server);
  const model = bpmn.straight("p", compute("add", "sum", "${a + 1}"));
  const instance = await camunda.run(model, { a: 1 }, { withVariablesInReturn: true, businessKey: "k" });
  assert.deepEqual([instance.ended, instance.businessKey, plain(instance.variables)], [true, "k", { a: 1, sum: 2 }]);
  const refusal = await rejected(camunda.request("POST", START), 500, /Cannot instantiate .*Unknown property/);
  assert.equal(refusal.type, "RestException");
  assert.equal((await camunda.get("/history/process-instance")).length, 1);
});

test("bad input is refused", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(TWO_TASKS);
  for (const [body, message] of [
    [{ variables: { a: { type: "Integer", value: "x" } } }, /Cannot instantiate .*Cannot convert value/],
    [{ businessKey: "k".repeat(1025) }, /businessKey.* 1024 bytes/],
    [{ businessKey: "a\x1fb" }, /businessKey/],
    [{ businessKey: "a\0b" }, /businessKey/],
    [{ startInstructions: {} }, /must be an array/],
    [{ startInstructions: [{ type: "jump" }] }, /instruction 1 needs a "type"/],
    [{ startInstructions: [{ type: "startTransition" }] }, /'transitionId' must be set/],
    [{ startInstructions: [{ type: "cancel", activityId: "a" }] }, /a start cannot take/],
  ]) {
    await rejected(camunda.request("POST", START, body), 400, message);
  }
  assert.deepEqual(await camunda.get("/process-instance"), []);
});

test("business keys need not be unique, and the first is found by /v1", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(TWO_TASKS);
  const first = await camunda.start("p", {}, { businessKey: "k" });
  const others = await Promise.all([1, 2, 3].map(() => camunda.start("p", {}, { businessKey: "k" })));
  const ids = pluck([first, ...others], "id");
  assert.equal(new Set(ids).size, 4);
  assert.equal(new Set(ids.map((id) => id.slice(0, 2))).size, 1);
  assert.deepEqual(pluck(await camunda.get("/process-instance", { businessKey: "k" }), "id").sort(), ids.sort());
  const refusal = await camunda.api.request("POST", "/v1/instances", { body: { workflow: "p", key: "k" } });
  assert.deepEqual([refusal.status, refusal.body.id], [409, first.id]);
  assert.equal((await camunda.start("p", {}, { businessKey: "" })).ended, false);
});

test("a repeated start applies once, also after its key has come free", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(TWO_TASKS);
  const start = async (key, body) => (await camunda.request("POST", START, body, once(key))).body.id;
  assert.equal(await start("plain", {}), await start("plain", {}));
  await rejected(camunda.request("POST", START, { variables: {} }, once("plain")), 422, /another request/);
  const first = await start("first", { businessKey: "k" });
  const second = await start("second", { businessKey: "k" });
  await camunda.delete(`/process-instance/${first}`);
  assert.equal(await start("second", { businessKey: "k" }), second);
  await start("third", { businessKey: "k" });
  assert.equal(await start("first", { businessKey: "k" }), first);
  assert.equal((await camunda.get("/history/process-instance")).length, 4);
});

test("instructions start an instance anywhere, and modify it", async () => {
  const camunda = Camunda.fresh(server);
  const variables = { wide: { value: 1 }, narrow: { value: 2, local: true } };
  const startInstructions = [
    { type: "startBeforeActivity", activityId: "a" },
    { type: "startAfterActivity", activityId: "a", variables },
  ];
  const { id } = await camunda.run(TWO_TASKS, {}, { startInstructions });
  assert.deepEqual(await waitingAt(camunda, id), ["a", "b"]);
  assert.deepEqual(await camunda.variables(id), { wide: 1 });
  const modify = (instructions, target = id) =>
    camunda.request("POST", `/process-instance/${target}/modification`, { instructions });
  const cancel = { type: "cancel", activityId: "a" };
  await rejected(modify([{ ...cancel, activityInstanceId: "x" }]), 400, /exactly one/);
  await rejected(modify([cancel], UNKNOWN_ID), 500, /does not exist/);
  assert.equal((await modify([])).status, 204);
  assert.equal((await modify([cancel, { type: "startTransition", transitionId: "a-b" }])).status, 204);
  assert.deepEqual(await waitingAt(camunda, id), ["b", "b"]);
});

test("an instance is deleted only in its own namespace", async () => {
  const camunda = Camunda.fresh(server);
  const path = `/process-instance/${(await camunda.run(TWO_TASKS)).id}`;
  await rejected(Camunda.fresh(server).request("DELETE", path), 404);
  await camunda.delete(path);
  await rejected(camunda.request("DELETE", path), 404, /No process instance found/);
  await rejected(camunda.request("DELETE", "/process-instance/nonsense"), 404, /'nonsense'/);
  await camunda.delete(`${path}?failIfNotExists=false`);
});

test("instances are suspended one by one, by definition, by ids and by a query", async () => {
  const camunda = Camunda.fresh(server);
  const one = await camunda.run(TWO_TASKS, {}, { businessKey: "one" });
  const two = await camunda.start("p");
  const suspended = async () => pluck(await camunda.get("/process-instance", { suspended: true }), "id").sort();
  await camunda.put(`/process-instance/${one.id}/suspended`, { suspended: true });
  const [task] = await camunda.tasks(one.id);
  await rejected(camunda.request("POST", `/task/${task.id}/complete`), 500, /is suspended/);
  await rejected(camunda.request("POST", `/task/${task.id}/claim`, { userId: "u" }), 400, /is suspended/);
  for (const [body, wanted] of [
    [{ processDefinitionKey: "p", suspended: true }, [one.id, two.id].sort()],
    [{ processInstanceIds: [one.id, UNKNOWN_ID, "nonsense"] }, [two.id]],
    [{ processDefinitionId: one.definitionId }, []],
    [{ processInstanceQuery: { businessKey: "one" }, suspended: true }, [one.id]],
    [{ historicProcessInstanceQuery: { unfinished: true }, processInstanceIds: [one.id] }, []],
  ]) {
    await camunda.put("/process-instance/suspended", body);
    assert.deepEqual(await suspended(), wanted);
  }
  await rejected(camunda.request("PUT", "/process-instance/suspended", {}), 400, /Either/);
  await rejected(camunda.request("PUT", "/process-instance/suspended", { processInstanceQuery: { a: 1 } }), 400);
});

test("conditions start the processes for which they hold, or none if one fails", async () => {
  const camunda = Camunda.fresh(server);
  await rejected(camunda.request("POST", "/condition"), 500, /No subscriptions were found/);
  const { definitions } = await camunda.deploy([
    startedBy("low", bpmn.condition("${n > 0}")),
    startedBy("high", bpmn.condition("${n > 9}"), compute("use", "b", "${a}")),
  ]);
  const evaluate = (variables, more, headers) =>
    camunda.request("POST", "/condition", { variables: typed(variables), ...more }, headers);
  const keys = async (request) => pluck((await request).body, "definitionKey").sort();
  assert.deepEqual(await keys(evaluate({ other: 1 })), []);
  await rejected(evaluate({ n: 10 }), 500, /Unknown property/);
  assert.deepEqual(await waitingAt(camunda), []);
  for (const time of ["first", "again"]) assert.deepEqual(await keys(evaluate({ n: 1 }, {}, once("a"))), ["low"], time);
  assert.deepEqual(await keys(evaluate({ n: 10, a: 1 }, { businessKey: "k" })), ["high", "low"]);
  const processDefinitionId = definitions.find(({ key }) => key === "high").id;
  assert.deepEqual(await keys(evaluate({ n: 10, a: 1 }, { processDefinitionId })), ["high"]);
  assert.equal((await waitingAt(camunda)).length, 4);
});
