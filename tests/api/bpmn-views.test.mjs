import assert from "node:assert/strict";
import { after, test } from "node:test";
import { commandLine } from "../cli/pawl.mjs";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { entries, pluck, range, show } from "../support/shortcuts.mjs";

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

const calling = (key, calledElement, ...mappings) =>
  bpmn.straight(key, bpmn.callActivity("call", { calledElement }, bpmn.extensions(mappings)));

test("a key finds all that share it, got it later or have called a process with it", async () => {
  const camunda = Camunda.fresh(server);
  const { api } = camunda;
  await camunda.deploy([
    bpmn.straight("plain", bpmn.userTask("wait")),
    calling("outer", "plain", tag("camunda:in", { businessKey: "k" })),
    bpmn.straight(
      "later",
      bpmn.serviceTask("name", { "camunda:expression": "${execution.setProcessBusinessKey('k')}" }),
      bpmn.userTask("wait"),
    ),
  ]);
  const starts = [["plain", "k"], ["plain", "k"], ["plain", "other"], ["outer", "own"], ["outer", "k"], ["later"]];
  const ids = [];
  for (const [key, businessKey] of starts) ids.push((await camunda.start(key, {}, { businessKey })).id);
  await camunda.complete(ids[0], "wait");
  await camunda.complete(ids[1], "wait");
  ids.push((await camunda.start("plain", {}, { businessKey: "k" })).id);
  const all = pluck(await api.list("/v1/instances"), "id");
  const found = async (query) => pluck(await api.list(`/v1/instances?key=k&${query}`), "id");
  const only = (...places) => all.filter((id) => places.includes(ids.indexOf(id)));
  for (const limit of [1, 2, 100]) assert.deepEqual(await found(`limit=${limit}`), only(0, 1, 3, 4, 5, 6));
  assert.deepEqual(await found("workflow=outer"), only(3, 4));
  assert.deepEqual(await found("workflow=plain&state=completed"), only(0, 1));
  const pawl = commandLine(api.env);
  assert.deepEqual(pluck((await pawl.json("list", "--key", "k")).items, "id"), only(0, 1, 3, 4, 5, 6));
  assert.equal((await pawl.json("kill", "--workflow", "later", "--key", "k")).id, ids[5]);
});

test("a key that thousands of processes share is listed in order too", async () => {
  const camunda = Camunda.fresh(server);
  const branches = tag("multiInstanceLoopCharacteristics", {}, tag("loopCardinality", {}, 700));
  const mapping = bpmn.extensions(tag("camunda:in", { businessKey: "${wanted}" }));
  await camunda.deploy([
    bpmn.straight("leaf"),
    bpmn.straight("many", bpmn.callActivity("call", { calledElement: "leaf" }, mapping, branches)),
  ]);
  for (const each of range(3)) await camunda.start("many", { wanted: "k" }, { businessKey: `own-${each}` });
  await camunda.start("leaf", {}, { businessKey: "other" });
  await camunda.start("leaf", {}, { businessKey: "k" });
  const wanted = (await camunda.api.list("/v1/instances")).filter(({ key }) => key !== "other");
  assert.equal(wanted.length, 4);
  assert.deepEqual(await camunda.api.list("/v1/instances?key=k&limit=3"), wanted);
});

test("a version that is only ever called is counted, and is not safe to delete", async () => {
  const camunda = Camunda.fresh(server);
  const inner = (topic) => bpmn.straight("inner", bpmn.userTask("wait"), bpmn.external("work", topic));
  await camunda.deploy([calling("outer", "inner"), inner("old")]);
  const [first, second] = [await camunda.start("outer"), await camunda.start("outer")];
  await camunda.delete(`/process-instance/${first.id}`);
  await camunda.deploy(inner("new"));
  await camunda.start("inner");
  const listed = async () => (await camunda.api.list("/v1/workflows")).find(({ name }) => name === "inner");
  const brief = ({ versions }) => versions.map((each) => [each.version, each.open, each.called, each.safeToDelete]);
  const before = await listed();
  assert.deepEqual([before.called, before.tasks], [{ open: 1, ended: 1 }, ["new", "old"]]);
  assert.deepEqual(brief(before), [
    ["1", 1, { open: 1, ended: 1 }, false],
    ["2", 1, { open: 0, ended: 0 }, false],
  ]);
  const pawl = commandLine(camunda.api.env);
  assert.match(await pawl.text("workflows"), /inner .* BPMN, called by others: 1 open, 1 ended\n/);
  assert.match(await pawl.text("versions", "inner"), /inner +1 +1 .* keep: open instances need it/);
  await camunda.delete(`/process-instance/${second.id}`);
  const afterwards = await listed();
  assert.deepEqual([brief(afterwards)[0], afterwards.tasks], [["1", 0, { open: 0, ended: 2 }, true], ["new"]]);
});

test("a timer start event's incident belongs to its process", async () => {
  const camunda = Camunda.fresh(server);
  const model = bpmn.model("nightly", chain(bpmn.startEvent("start", bpmn.timer("PT1H")), bpmn.endEvent("end")));
  const [{ id: definition }] = (await camunda.deploy(model)).definitions;
  const [job] = await camunda.get("/job");
  await camunda.put(`/job/${job.id}/retries`, { retries: 0 });
  const [{ workflow, places }] = await camunda.api.list("/v1/incidents?workflow=nightly");
  assert.deepEqual([workflow, places], ["nightly", [{ definition, element: "start" }]]);
  await camunda.api.untilInstance((await camunda.api.post("/v1/incidents/retry", { workflow })).id, "completed");
  assert.deepEqual(await camunda.api.list("/v1/incidents"), []);
});

test("a deadlock says where it is, follows a modification, and is no incident of Camunda's", async () => {
  const camunda = Camunda.fresh(server);
  const { api } = camunda;
  const joins = bpmn.model(
    "joins",
    chain(bpmn.startEvent("start"), bpmn.parallelGateway("a"), bpmn.task("between"), bpmn.parallelGateway("b")),
    chain(bpmn.task("never"), "a"),
    chain("never", "b"),
  );
  const { id } = await camunda.run([calling("outer", "joins"), joins]);
  const places = async () => (await api.list("/v1/incidents")).map(({ places }) => pluck(places, "element"));
  assert.deepEqual(await places(), [["a", "call"]]);
  const [{ element, called }] = (await show(api, id)).incidents;
  assert.equal(element, "a");
  for (const path of ["/incident", "/history/incident", "/job", "/external-task"]) {
    assert.deepEqual([await camunda.get(path), await camunda.get(`${path}/count`)], [[], { count: 0 }], path);
  }
  const instructions = [
    { type: "startBeforeActivity", activityId: "between" },
    { type: "cancel", activityId: "a" },
  ];
  await camunda.post(`/process-instance/${id}.${called}/modification`, { instructions });
  assert.deepEqual(await places(), [["b", "call"]]);
  await camunda.delete(`/process-instance/${id}`);
  assert.deepEqual(await places(), []);
});
