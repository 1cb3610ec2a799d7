// Details of answers that clients of Camunda may look at.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { BRANCHES } from "./rows.mjs";

const server = await startServer({ after });

test("refusals have Camunda's status, type and code", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(BRANCHES);
  const instructions = [{ type: "startBeforeActivity", activityId: "nowhere" }];
  for (const [path, body, status, type, code] of [
    ["/process-definition/nope/start", {}, 500, "RestException", 0],
    ["/external-task/nope/complete", { workerId: "w" }, 404, "RestException", 0],
    ["/message", { messageName: "nope" }, 400, "RestException", 0],
    ["/task/nope/claim", { userId: "kim" }, 500, "NullValueException", 0],
    ["/task/nope/unclaim", {}, 400, "NotFoundException", 0],
    [`/process-instance/${id}/modification`, { instructions }, 400, "NotValidException", 0],
    ["/job/nope/execute", {}, 404, "InvalidRequestException", null],
    [
      "/process-definition/key/branches/start",
      { variables: { "": { value: 1 } } },
      400,
      "InvalidRequestException",
      null,
    ],
    ["/nothing", {}, 404, "NotFoundException", null],
  ]) {
    const refusal = await rejected(camunda.request("POST", path, body), status);
    assert.deepEqual([refusal.type, refusal.code], [type, code], path);
  }
  assert.equal((await rejected(camunda.request("GET", "/external-task/nope"), 404)).type, "RestException");
});

test("the execution of a catch event has ended once its message has come", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(BRANCHES);
  const [{ execution }] = await camunda.post("/message", { messageName: "paid", resultEnabled: true });
  assert.equal(execution.ended, true);
});

test("a suspended instance takes variables, unless they would move it", async () => {
  const camunda = Camunda.fresh(server);
  const waiting = bpmn.intermediateCatchEvent("enough", bpmn.condition("${stock > 5}"));
  const { id } = await camunda.run(bpmn.straight("restock", waiting), { stock: 0 });
  await camunda.put(`/process-instance/${id}/suspended`, { suspended: true });
  const path = `/process-instance/${id}/variables/stock`;
  await camunda.put(path, { value: 3 });
  await rejected(camunda.request("PUT", path, { value: 9 }), 400, /is suspended/);
  assert.deepEqual(await camunda.variables(id), { stock: 3 });
  const details = await camunda.get("/history/detail", { variableNameLike: "STO%" });
  assert.deepEqual(pluck(details, "value"), [0, 3]);
});

test("a plan with no variables has null for them, and a token before a job names its target", async () => {
  const camunda = Camunda.fresh(server);
  const { definitions } = await camunda.deploy(
    bpmn.straight("later", bpmn.userTask("check", { "camunda:asyncBefore": true })),
  );
  const ends = { sourceProcessDefinitionId: definitions[0].id, targetProcessDefinitionId: definitions[0].id };
  assert.equal((await camunda.post("/migration/generate", ends)).variables, null);
  await camunda.put("/job-definition/suspended", { processDefinitionKey: "later", suspended: true });
  const tree = await camunda.get(`/process-instance/${(await camunda.start("later")).id}/activity-instances`);
  assert.deepEqual(pluck(tree.childTransitionInstances, "targetActivityId"), ["check"]);
});

test("deployed forms are found by key, or by id and binding", async () => {
  const camunda = Camunda.fresh(server);
  const form = (edition) => ({ "review.form": JSON.stringify({ id: "review", edition }) });
  const byId = (id, binding, version) =>
    bpmn.userTask(id, {
      "camunda:formRef": "review",
      "camunda:formRefBinding": binding,
      "camunda:formRefVersion": version,
    });
  const model = bpmn.model(
    "forms",
    bpmn.chain(
      bpmn.startEvent("start", { "camunda:formKey": "embedded:deployment:start.html" }),
      ...[byId("first", "version", 1), byId("own", "deployment"), byId("last", "latest"), bpmn.userTask("none")],
    ),
  );
  await camunda.deploy(form(1));
  const { id } = await camunda.run({ "forms.bpmn": model, "start.html": "<p>", ...form(2) });
  await camunda.deploy(form(3));
  assert.equal((await camunda.request("GET", "/process-definition/key/forms/deployed-start-form")).text, "<p>");
  const path = async () => `/task/${(await camunda.tasks(id))[0].id}/deployed-form`;
  for (const [index, element] of ["first", "own", "last"].entries()) {
    assert.equal((await camunda.get(await path())).edition, index + 1);
    await camunda.complete(id, element);
  }
  await rejected(camunda.request("GET", await path()), 400, /no formKey/);
});
