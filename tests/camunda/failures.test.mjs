import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { compute, leaves, repeated, visited } from "./flows.mjs";

const server = await startServer({ after });
const { chain, userTask: user } = bpmn;
const FRAGILE = compute("fragile", "${needed}");

const v1 = async (camunda, method, path, body) => (await camunda.api.request(method, `/v1${path}`, { body })).body;

async function incidentOf(camunda, id) {
  await camunda.untilListed("/incident", { processInstanceId: id });
  return (await v1(camunda, "GET", `/instances/${id}`)).incidents[0];
}

test("a failure in a called process undoes the whole request", async () => {
  const camunda = Camunda.fresh(server);
  const call = bpmn.callActivity(
    "call",
    { calledElement: "q" },
    bpmn.extensions(tag("camunda:in", { variables: "all" })),
  );
  await camunda.deploy([bpmn.straight("p", user("first"), call), bpmn.straight("q", FRAGILE, user("inner"))]);
  const { id } = await camunda.start("p", { n: 1 });
  const [task] = await camunda.tasks(id);
  const complete = (variables) => camunda.request("POST", `/task/${task.id}/complete`, { variables: typed(variables) });
  await rejected(
    complete({ n: 2, big: "x".repeat(100_000) }),
    500,
    /At fragile in q: Unknown property used in expression/,
  );
  assert.deepEqual([await camunda.tasks(id), await camunda.variables(id)], [[task], { n: 1 }]);
  assert.deepEqual(await visited(camunda, id), ["start", "first"]);
  assert.equal((await camunda.get("/history/process-instance")).length, 1);
  assert.equal((await complete({ needed: true })).status, 204);
});

test("a start that fails leaves no instance, and its key free", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.straight("p", FRAGILE));
  const start = (variables) =>
    camunda.request("POST", "/process-definition/key/p/start", { businessKey: "k", variables: typed(variables) });
  for (const count of [1, 2]) {
    await rejected(start({}), 500, /needed/);
    assert.equal((await start({ needed: 1 })).status, 200);
    assert.equal((await camunda.get("/history/process-instance", { processInstanceBusinessKey: "k" })).length, count);
  }
});

test("a start through /v1 that fails is an incident, which a retry mends", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.straight("p", FRAGILE));
  const { id } = await v1(camunda, "POST", "/instances", { workflow: "p", input: { n: 1 } });
  assert.equal((await incidentOf(camunda, id)).kind, "ProcessError");
  await camunda.put(`/process-instance/${id}/variables/needed`, { value: 2 });
  await v1(camunda, "POST", "/incidents/retry", { workflow: "p" });
  assert.deepEqual((await v1(camunda, "GET", `/instances/${id}?wait=10`)).result, { n: 1, needed: 2 });
});

test("a job follows its retry cycle", async () => {
  const camunda = Camunda.fresh(server);
  const cycle = bpmn.extensions(tag("camunda:failedJobRetryTimeCycle", {}, "R5/PT1H"));
  const { id } = await camunda.run(
    bpmn.straight(
      "p",
      bpmn.serviceTask("fragile", { "camunda:expression": "${needed}", "camunda:asyncBefore": true }, cycle),
    ),
  );
  const [job] = await camunda.untilListed("/job", { processInstanceId: id, withException: true });
  assert.equal(job.retries, 4);
  assert.ok(Date.parse(job.dueDate) > Date.now() + 3_000_000);
  assert.deepEqual(await leaves(camunda, id), [">fragile"]);
});

test("a BPMN error that nothing catches is an incident", async () => {
  const camunda = Camunda.fresh(server);
  const { id, ended } = await camunda.run(
    bpmn.model("p", chain(bpmn.startEvent("start"), bpmn.endEvent("end", bpmn.error("broke")))),
  );
  const incident = await incidentOf(camunda, id);
  assert.deepEqual([ended, incident.kind], [false, "UncaughtError"]);
  assert.match(incident.message, /"broke" from end/);
});

test("a loop that never waits is an incident, and a long one that ends is not", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(
    bpmn.model(
      "p",
      chain(
        bpmn.startEvent("start"),
        compute("count", "${n + 1}", "n"),
        bpmn.exclusiveGateway("g", { default: "g-end" }),
        bpmn.endEvent("end"),
      ),
      bpmn.flow("g", "count", "${n != 5000}"),
    ),
  );
  assert.equal((await camunda.start("p", { n: 0 })).ended, true);
  assert.equal((await incidentOf(camunda, (await camunda.start("p", { n: 5000 })).id)).kind, "EndlessLoop");
});

test("calls without end, and too many instances, are refused", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy([
    bpmn.straight("deep", bpmn.callActivity("again", { calledElement: "deep" })),
    bpmn.straight("wide", bpmn.task("each", repeated({ count: 100_001 }))),
  ]);
  await rejected(camunda.request("POST", "/process-definition/key/deep/start", {}), 500, /more than 100 deep/);
  await rejected(
    camunda.request("POST", "/process-definition/key/wide/start", {}),
    500,
    /100001 is not from 0 to 100000/,
  );
});

test("a join that nothing can reach any more is an incident, until a modification frees it", async () => {
  const camunda = Camunda.fresh(server);
  const join = bpmn.parallelGateway("join");
  const { id } = await camunda.run(
    bpmn.model("p", chain(bpmn.startEvent("start"), join, user("after")), chain(user("never"), "join")),
  );
  const { state, incidents } = await v1(camunda, "GET", `/instances/${id}`);
  assert.deepEqual([state, incidents[0].kind], ["stuck", "Deadlock"]);
  assert.match(incidents[0].message, /^join waits/);
  await v1(camunda, "POST", `/instances/${id}/retry`, {});
  assert.equal((await v1(camunda, "GET", `/instances/${id}`)).state, "stuck");
  await camunda.post(`/process-instance/${id}/modification`, {
    instructions: [{ type: "startAfterActivity", activityId: "never" }],
  });
  assert.deepEqual(
    [(await v1(camunda, "GET", `/instances/${id}`)).state, await leaves(camunda, id)],
    ["running", ["after"]],
  );
});

test("a loop whose rounds are costly is stopped after a few", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(
    bpmn.model("p", chain(bpmn.startEvent("start"), bpmn.task("each", repeated({ count: 10_000 })), "each")),
  );
  assert.equal((await incidentOf(camunda, id)).kind, "EndlessLoop");
  const { count } = await camunda.get("/history/activity-instance/count", {
    processInstanceId: id,
    activityId: "each#multiInstanceBody",
  });
  assert.ok(count < 10, `${count} rounds`);
});

test("a call of a version that is not there names it", async () => {
  const camunda = Camunda.fresh(server);
  const binding = { calledElement: "q", "camunda:calledElementBinding": "version", "camunda:calledElementVersion": 2 };
  await camunda.deploy([bpmn.straight("p", bpmn.callActivity("call", binding)), bpmn.straight("q")]);
  const start = camunda.request("POST", "/process-definition/key/p/start", {});
  await rejected(start, 500, /no processes deployed with key = 'q', version = '2'/);
});
