import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { fetchOne, report } from "./external.mjs";
import { boundary, listener, repeated, scope } from "./flows.mjs";
import { startScene } from "./scene.mjs";

const server = await startServer({ after });
const { chain, userTask: user } = bpmn;

async function run(files, variables) {
  const scene = await startScene(server, files, variables);
  const path = `/process-instance/${scene.id}/modification`;
  return {
    ...scene,
    modify: (instructions, more) => scene.camunda.post(path, { instructions, ...more }),
    refuses: (instructions, status, message) =>
      rejected(scene.camunda.request("POST", path, { instructions }), status, message),
  };
}

const before = (activityId, more) => ({ type: "startBeforeActivity", activityId, ...more });
const behind = (activityId) => ({ type: "startAfterActivity", activityId });
const cancel = (activityId) => ({ type: "cancel", activityId });
const ABC = bpmn.straight("p", user("a"), user("b"), user("c"));

test("a token starts before an activity, after one, or on a flow", async () => {
  const p = await run(ABC);
  await p.modify([cancel("a"), before("c"), behind("a"), { type: "startTransition", transitionId: "b-c" }]);
  await p.at("b", "c", "c");
});

test("an instance that is left empty is deleted, and one whose token reaches the end completes", async () => {
  const [emptied, finished] = [await run(ABC), await run(ABC)];
  await emptied.modify([cancel("a")]);
  await finished.modify([cancel("a"), behind("c")]);
  assert.match(await emptied.state(), /TERMINATED/);
  assert.equal(await finished.state(), "COMPLETED");
});

test("one bad instruction undoes those before it", async () => {
  const p = await run(ABC);
  await p.refuses([cancel("a"), before("nowhere")], 400, /'nowhere' does not exist/);
  await p.refuses([cancel("a"), behind("end")], 500, /no outgoing sequence flow/);
  await p.at("a");
});

test("a start at a boundary event interrupts its activity", async () => {
  const p = await run(
    bpmn.model("p", chain(bpmn.startEvent("s"), user("a")), chain(boundary("late", "a", bpmn.timer("P1D")), user("b"))),
  );
  await p.modify([before("late")]);
  await p.at("b");
  assert.deepEqual(await p.list("/job"), []);
});

test("a start in a scope that is active twice must name its ancestor", async () => {
  const p = await run(bpmn.straight("p", bpmn.subProcess("sub", scope("sub", user("a"), user("b")))));
  await p.modify([before("a", { ancestorActivityInstanceId: p.id })]);
  await p.refuses([before("b")], 500, /ambiguous/);
  const [{ id }] = (await p.camunda.get(`/process-instance/${p.id}/activity-instances`)).childActivityInstances;
  await p.modify([before("b", { ancestorActivityInstanceId: id })]);
  await p.modify([{ type: "cancel", activityInstanceId: id }]);
  await p.at("sub/a");
});

test("a parallel loop takes one more instance, with variables of its own", async () => {
  const p = await run(bpmn.straight("p", user("a", repeated({ count: 1 }))));
  await p.modify([before("a", { variables: { item: { ...typed({ item: "x" }).item, local: true } } })]);
  const seen = await Promise.all((await p.list("/task")).map(({ id }) => p.camunda.get(`/task/${id}/variables`)));
  assert.deepEqual(seen.map((each) => [each.loopCounter.value, each.nrOfInstances.value, each.item?.value]).sort(), [
    [0, 2, undefined],
    [1, 2, "x"],
  ]);
});

test("listeners run unless they are skipped", async () => {
  const counted = bpmn.extensions(["start", "end"].map((on) => listener(on, "${execution.setVariable('n', n + 1)}")));
  const p = await run(bpmn.straight("p", user("a", counted)), { n: 0 });
  await p.modify([cancel("a"), before("a")]);
  await p.modify([cancel("a"), before("a")], { skipCustomListeners: true });
  assert.deepEqual(await p.variables(), { n: 3 });
});

test("nothing starts in a scope that waits for its end listener", async () => {
  const audit = bpmn.extensions(tag("camunda:executionListener", { event: "end", class: "audit" }));
  const p = await run(bpmn.straight("p", bpmn.subProcess("sub", audit, scope("sub", user("a")))));
  await p.complete("a");
  await p.refuses([before("a")], 400, /is ending/);
  await report(p.camunda, await fetchOne(p.camunda, "audit"), "complete");
  assert.equal(await p.state(), "COMPLETED");
});
