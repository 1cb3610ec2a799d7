import assert from "node:assert/strict";
import { test } from "node:test";
import * as jobs from "./fixtures/races.mjs";
import { entriesOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const stage = await sharedServer("races.mjs");

for (const cache of ["100", "0"]) {
  const options = { args: ["--cache", cache] };

  test(`a wait that lost a race swallows no event (cache ${cache})`, async (t) => {
    const { api } = await stage(t, options);
    for (const race of jobs.RACE_NAMES) {
      const run = await jobs.Loser(race).dispatch();
      await run.send("Ready");
      await waitingFor(api, run, "task");
      await (await takeTask(api, "Gate")).complete();
      const second = await takeTask(api, "OtherGate");
      await run.send("Ping", race);
      await second.complete();
      assert.equal(await run.result(), race);
    }
  });

  test(`a loser that is awaited again waits anew, to its first deadline (cache ${cache})`, async (t) => {
    const { api } = await stage(t, options);
    const run = await jobs.Comeback().dispatch();
    await (await takeTask(api, "Gate")).complete();
    await (await takeTask(api, "OtherGate")).complete();
    await waitingFor(api, run, "event");
    await run.send("Ping", "back");
    assert.equal(await run.result(), "back");
    const [first, second] = await entriesOf(api, run, "WaitStarted");
    assert.equal(second.until, first.until);
  });

  test(`a step's error may be awaited in a later turn (cache ${cache})`, async (t) => {
    const { api, agent } = await stage(t, options);
    const run = await jobs.LateAwait().dispatch();
    await (await takeTask(api, "Gate")).reject("refused");
    await waitingFor(api, run, "task");
    await (await takeTask(api, "OtherGate")).complete();
    assert.equal(await run.result(), "refused");
    assert.doesNotMatch(agent.stderr, /Warning/);
  });
}

test("a loser that something else still waits for is left alone", async (t) => {
  const { api } = await stage(t);
  const run = await jobs.StillWanted().dispatch();
  await (await takeTask(api, "Gate")).complete();
  await waitingFor(api, run, "event");
  await run.send("Ping", "seen");
  await run.send("Done");
  assert.equal(await run.result(), "seen");
  assert.deepEqual(await entriesOf(api, run, "StepCancelled"), []);
});

test("a wait for any of several events takes early ones in order", async (t) => {
  const { api } = await stage(t, { agent: false });
  const run = await jobs.AnyOf().dispatch();
  await Promise.all([run.send("C"), run.send("B", 1), run.send("A", 2)]);
  await stage.agentFor(t, api);
  assert.deepEqual(await run.result(), [
    { name: "B", data: 1 },
    { name: "A", data: 2 },
    { name: "C", data: {} },
  ]);
});
