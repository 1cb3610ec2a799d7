import assert from "node:assert/strict";
import { after, test } from "node:test";
import { commandLine } from "../cli/pawl.mjs";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { entries, pluck, show } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const { chain } = bpmn;

const WAITING = [
  bpmn.model(
    "p",
    chain(bpmn.startEvent("start"), bpmn.parallelGateway("fork")),
    [
      bpmn.userTask("approve", { name: "Approve ${n}", "camunda:assignee": "ada" }),
      bpmn.intermediateCatchEvent("paid", { name: "Money is in" }, bpmn.message("Paid")),
      bpmn.intermediateCatchEvent("alarm", bpmn.signal("Alarm")),
      bpmn.intermediateCatchEvent("later", bpmn.timer("P1D")),
      bpmn.callActivity("call", { calledElement: "inner" }),
    ].map((node) => chain("fork", node)),
  ),
  bpmn.straight("inner", bpmn.external("work", "topic")),
];

test("a BPMN instance names its definition, and each wait's element and role", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(WAITING, { n: 7 });
  const { definition, waitingFor } = await show(camunda.api, id);
  assert.equal(definition, definitionId);
  assert.deepEqual(
    waitingFor.map(({ type, role, element, name, label, assignee }) => [type, role, element, name, label, assignee]),
    [
      ["user", "user", "approve", "approve", "Approve 7", "ada"],
      ["event", "message", "paid", "Paid", "Money is in", undefined],
      ["event", "signal", "alarm", "Alarm", undefined, undefined],
      ["timer", "timer", "later", "later", undefined, undefined],
      ["task", "external", "work", "topic", undefined, undefined],
    ],
  );
  assert.equal((await camunda.get(`/process-instance/${id}.${waitingFor[4].called}`)).definitionKey, "inner");

  const text = await commandLine(camunda.api.env).text("show", id);
  assert.match(text, /user +1 +approve +ada, to complete the user task\nevent +2 +paid +the message Paid\n/);
  assert.match(text, /VariableSet +- +- +n += 7\n/);
});

test("the history has plain values, leaves large ones to their cursor, and hides the engine's own", async () => {
  const camunda = Camunda.fresh(server);
  const large = "x".repeat(70_000);
  const model = bpmn.straight("p", bpmn.userTask("a"), bpmn.userTask("b"));
  const { id } = await camunda.run(model, { at: new Date(0), none: null, large });
  await camunda.delete(`/process-instance/${id}/variables/none`);
  const instructions = [
    { type: "startBeforeActivity", activityId: "b", variables: { own: { value: 1, local: true } } },
  ];
  await camunda.post(`/process-instance/${id}/modification`, { instructions });
  assert.deepEqual(
    (await entries(camunda.api, id, "VariableSet")).map(({ name, value }) => [name, value]),
    [
      ["at", { $pawl: "Date", value: "1970-01-01T00:00:00.000Z" }],
      ["none", null],
      ["large", large],
      ["none", undefined],
      ["own", 1],
    ],
  );
  const history = async (query) => (await camunda.api.get(`/v1/instances/${id}/history?${query}`)).items;
  const { value, cursor } = (await history("brief=true")).find(({ name }) => name === "large");
  assert.equal(value.$pawl, "omitted");
  assert.equal((await history(`cursor=${cursor}`))[0].value, large);
  assert.ok(!pluck(await history(""), "type").includes("TokenPlaced"));
  assert.ok(pluck(await history("tokens=true"), "type").includes("TokenPlaced"));
});

test("a model's own incidents are found by kind, and their retry waits for no agent", async () => {
  const camunda = Camunda.fresh(server);
  const { api } = camunda;
  const models = {
    ProcessError: bpmn.straight(
      "a",
      bpmn.serviceTask("x", { "camunda:asyncBefore": true, "camunda:expression": "${nope}" }),
    ),
    UncaughtError: bpmn.model("b", chain(bpmn.startEvent("start"), bpmn.endEvent("x", bpmn.error("Oops")))),
    EndlessLoop: bpmn.model("c", chain(bpmn.startEvent("start"), bpmn.task("x"), "x")),
    Deadlock: bpmn.model(
      "d",
      chain(bpmn.startEvent("start"), bpmn.parallelGateway("x")),
      chain(bpmn.task("never"), "x"),
    ),
  };
  for (const [kind, model] of Object.entries(models)) {
    const { id } = await camunda.run(model);
    await api.untilInstance(id, "stuck");
    assert.deepEqual(pluck((await api.get(`/v1/incidents?kind=${kind}`)).items, "instance"), [id], kind);
  }
  const { steps, unserved, unchecked } = (await api.post("/v1/incidents/retry", { dryRun: true })).rehearsal;
  assert.deepEqual([steps, unserved, unchecked], [4, 0, 0]);
  await api.untilInstance((await api.post("/v1/incidents/retry", {})).id, "completed");
});
