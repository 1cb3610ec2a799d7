import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Branches, Listener, Parent, Race, Sequence, Together } from "./fixtures/repairs.mjs";
import { parkOn, release } from "./releasing.mjs";
import { assertEnd, incidentOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const stage = await sharedServer("repairs.mjs");
const restart = (api, run, step) => api.post(`/v1/instances/${run.id}/restart`, { step });

/** Resolves once the instance has asked for that many steps, and waits for an event. */
async function reached(api, run, steps) {
  await api.untilInstance(run.id, (instance) => instance.steps === steps);
  await waitingFor(api, run, "event");
}

for (const cache of ["1000", "0"]) {
  describe(`a restart, on an agent with a cache of ${cache}`, () => {
    async function begin(t, type) {
      const { api } = await stage(t, { args: ["--cache", cache] });
      return { api, run: await type().dispatch({ key: "key" }) };
    }

    for (const [title, type, steps, expected] of [
      ["keeps the steps before, and numbers the new ones on", Sequence, [2], ["a1", "b5", "c6"]],
      ["from the first step runs all again", Sequence, [1], ["a5", "b6", "c7"]],
      ["again from a later step keeps what the first led to", Sequence, [2, 6], ["a1", "b5", "c8"]],
      ["again from the same place", Sequence, [2, 5], ["a1", "b8", "c9"]],
      ["again from an earlier step discards the first too", Sequence, [3, 2], ["a1", "b7", "c8"]],
      ["within Promise.all repeats all of it", Together, [3], ["a1", "b5", "c6"]],
    ]) {
      test(title, async (t) => {
        const { api, run } = await begin(t, type);
        for (const step of steps) {
          await waitingFor(api, run, "event");
          await restart(api, run, step);
        }
        await assertEnd(type, run, expected);
      });
    }

    test("of one branch keeps the result that another has had since", async (t) => {
      const { api, run } = await begin(t, Branches);
      await api.untilInstance(run.id, (instance) => instance.steps === 3);
      await (await takeTask(api, "Gate")).complete("gate");
      await reached(api, run, 4);
      await restart(api, run, 3);
      await assertEnd(Branches, run, ["gate", "a25"]);
    });

    test("of one branch leaves another's task running", async (t) => {
      const { api, run } = await begin(t, Branches);
      const gate = await takeTask(api, "Gate");
      await api.untilInstance(run.id, (instance) => instance.steps === 3);
      await restart(api, run, 3);
      await gate.complete("gate");
      await assertEnd(Branches, run, ["gate", "a24"]);
    });

    test("after a race cancels its loser again", async (t) => {
      const { api, run } = await begin(t, Race);
      await (await takeTask(api, "Gate")).complete("gate");
      await reached(api, run, 5);
      await restart(api, run, 4);
      await assertEnd(Race, run, ["gate", "a7"]);
    });

    test("before a race lets its cancelled wait win", async (t) => {
      const { api, run } = await begin(t, Race);
      await (await takeTask(api, "Gate")).complete("gate");
      await reached(api, run, 5);
      await restart(api, run, 1);
      await run.send("Stop");
      await assertEnd(Race, run, ["Stop", "a8"]);
    });

    for (const [step, expected] of [
      [1, ["a5", "go7", [1, 2]]],
      [2, ["a1", "go6", [1, 2]]],
      [3, ["a1", "go5", [1, 2]]],
    ]) {
      test(`from step ${step} gives events to waits and to onEvent once each`, async (t) => {
        const { api, run } = await begin(t, Listener);
        await reached(api, run, 2);
        await run.send("Note", 1);
        await run.send("Go", "go");
        await reached(api, run, 4);
        await run.send("Note", 2);
        await reached(api, run, 4);
        await restart(api, run, step);
        await assertEnd(Listener, run, expected);
      });
    }

    test("kills a child, and starts another under its key", async (t) => {
      const { api, run } = await begin(t, Parent);
      const first = await takeTask(api, "Gate");
      await restart(api, run, 2);
      await api.untilInstance(first.instance, "killed");
      await (await takeTask(api, "Gate")).complete("second");
      await assertEnd(Parent, run, ["a1", "second"]);
    });

    test("shows in find() before any agent has seen it", async (t) => {
      const { api, agent } = await stage(t, { args: ["--cache", cache] });
      const run = await Sequence().dispatch({ key: "key" });
      await reached(api, run, 4);
      await agent.stop();
      assert.deepEqual((await Sequence.whereId("key").find()).data.result, ["a1", "b2", "c3"]);
      await restart(api, run, 3);
      assert.equal((await Sequence.whereId("key").find()).data.result, undefined);
    });
  });
}

test("a restart from the step that differs escapes a ModifiedDecider", async (t) => {
  const { api } = await stage(t, { agent: false });
  const [run] = await parkOn(t, api, "a,c", "ann");
  const agent = await release(t, api, "a,b,c");
  await run.send("Go");
  await restart(api, run, (await incidentOf(api, run)).detail.step);
  assert.equal(await run.result(), "a,b,c");
  assert.equal((await agent.stop()).stdout, "b\nc\nlast\n");
});
