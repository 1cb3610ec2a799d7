import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { fetchOne, report } from "./external.mjs";
import { boundary, repeated, scope, undoneBy } from "./flows.mjs";
import { startScene } from "./scene.mjs";

const server = await startServer({ after });
const { chain, userTask: user } = bpmn;

/** An instance of `source`, with `target` as the next version. A pair is "from>to", or one id for both. */
async function run(source, target) {
  const scene = await startScene(server, source);
  const { camunda, id, started } = scene;
  const ends = {
    sourceProcessDefinitionId: started.definitionId,
    targetProcessDefinitionId: (await camunda.deploy(target)).definitions[0].id,
  };
  const execute = (migrationPlan, processInstanceIds = [id]) =>
    camunda.request("POST", "/migration/execute", { migrationPlan, processInstanceIds });
  return {
    ...scene,
    ends,
    execute,
    generate: (more) => camunda.post("/migration/generate", { ...ends, ...more }),
    plan: (...pairs) => ({
      ...ends,
      instructions: pairs
        .map((pair) => pair.split(">"))
        .map(([from, to = from]) => ({ sourceActivityIds: [from], targetActivityIds: [to] })),
    }),
    async migrate(plan) {
      const { status, text } = await execute(plan);
      assert.equal(status, 204, text);
    },
  };
}

const guarded = (event, interrupts) =>
  bpmn.model("p", chain(bpmn.startEvent("s"), user("a")), chain(boundary("on", "a", event, interrupts), user("b")));

test("a task keeps its id and goes on in the target, also after a crash", async () => {
  const p = await run(bpmn.straight("p", user("a")), bpmn.straight("p", user("b"), user("c")));
  const [{ id }] = await p.list("/task");
  await p.migrate({ ...p.plan("a>b"), variables: typed({ added: 1 }) });
  await server.restart({ crash: true });
  const [task] = await p.list("/task");
  assert.deepEqual(
    [task.id, task.taskDefinitionKey, task.processDefinitionId],
    [id, "b", p.ends.targetProcessDefinitionId],
  );
  await p.complete("b");
  await p.at("c");
  assert.deepEqual(await p.variables(), { added: 1 });
});

test("a generated plan maps what is equal and in the same scope", async () => {
  const p = await run(
    bpmn.straight("p", user("same"), user("retyped"), user("moved")),
    bpmn.straight("p", user("same"), bpmn.receiveTask("retyped"), bpmn.subProcess("sub", scope("sub", user("moved")))),
  );
  assert.deepEqual(
    (await p.generate()).instructions.flatMap(({ sourceActivityIds }) => sourceActivityIds),
    ["same"],
  );
  const { instructionReports } = await p.camunda.post("/migration/validate", p.plan("same", "retyped", "gone>same"));
  assert.match(instructionReports.map(({ failures }) => failures).join(), /incompatible types.*'gone' does not exist/);
  assert.equal((await rejected(p.execute(p.plan("retyped")), 400)).type, "MigrationPlanValidationException");
});

test("one instance that cannot move keeps the others where they are", async () => {
  const model = bpmn.straight("p", user("a"), user("b"));
  const p = await run(model, model);
  const other = await p.camunda.post(`/process-definition/${p.started.definitionId}/start`);
  await p.camunda.complete(other.id, "a");
  const { validationReport } = await rejected(
    p.execute(p.plan("a"), [p.id, other.id]),
    400,
    /no migration instruction/,
  );
  assert.equal(validationReport.processInstanceId, other.id);
  assert.equal((await p.camunda.get(`/process-instance/${p.id}`)).definitionId, p.started.definitionId);
});

test("a new scope is entered with its events, and one that is not mapped is left", async () => {
  const around = (id) =>
    bpmn.model(
      "p",
      chain(bpmn.startEvent("s"), bpmn.subProcess(id, scope(id, user("a")))),
      chain(boundary(`${id}Stop`, id, bpmn.message(id)), user("stopped")),
    );
  const p = await run(around("old"), around("new"));
  await p.migrate(p.plan("a"));
  await p.at("new/a");
  assert.deepEqual(
    (await p.list("/event-subscription")).map(({ eventName }) => eventName),
    ["new"],
  );
  await p.message("new");
  await p.at("stopped");
});

test("a mapped timer keeps its time, unless its trigger is updated", async () => {
  for (const [updateEventTriggers, year] of [
    [false, "2090"],
    [true, "2095"],
  ]) {
    const p = await run(guarded(bpmn.timer("2090-06-01T00:00:00Z")), guarded(bpmn.timer("2095-06-01T00:00:00Z")));
    await p.migrate(await p.generate({ updateEventTriggers }));
    assert.deepEqual(
      (await p.list("/job")).map(({ dueDate }) => dueDate.slice(0, 4)),
      [year],
    );
  }
});

test("a mapped timer that has fired is not set again", async () => {
  const model = guarded(bpmn.timer("P1D"), false);
  const p = await run(model, model);
  await p.camunda.post(`/job/${(await p.list("/job"))[0].id}/execute`);
  await p.migrate(await p.generate());
  await p.at("a", "b");
  assert.deepEqual(await p.list("/job"), []);
});

test("a worker can finish the task that it had locked before", async () => {
  const p = await run(bpmn.straight("p", bpmn.external("a")), bpmn.straight("p", bpmn.external("b"), user("c")));
  const task = await fetchOne(p.camunda, "a");
  await p.migrate(p.plan("a>b"));
  await report(p.camunda, task, "complete");
  await p.at("c");
});

test("a loop goes on counting", async () => {
  const looping = (id) => bpmn.straight("p", user(id, repeated({ count: 2, isSequential: true })));
  const p = await run(looping("a"), looping("b"));
  await p.complete("a");
  await p.migrate(p.plan("a#multiInstanceBody>b#multiInstanceBody", "a>b"));
  await p.complete("b");
  assert.equal(await p.state(), "COMPLETED");
});

test("a finished activity is compensated by the target's handler", async () => {
  const undoing = (handler) =>
    bpmn.model(
      "p",
      chain(bpmn.startEvent("s"), bpmn.task("book"), user("a"), bpmn.endEvent("e", tag("compensateEventDefinition"))),
      undoneBy("book", user(handler, { isForCompensation: true })),
    );
  const p = await run(undoing("old"), undoing("new"));
  await rejected(p.execute(p.plan("a")), 400, /compensation handler/);
  await p.migrate(await p.generate());
  await p.complete("a");
  await p.at("e", "new");
});
