import assert from "node:assert/strict";
import { test } from "node:test";
import { continueAsNew, instance } from "pawl";
import { seededRandom, until } from "../support/index.mjs";
import { erase, exists } from "../support/retention.mjs";
import { countsOf, pluck, range, show, start } from "../support/shortcuts.mjs";
import {
  Caller,
  Countdown,
  Evolving,
  Hearer,
  Lingerer,
  Measured,
  Misplaced,
  Reader,
  Rounds,
  Unstarted,
} from "./fixtures/ending.mjs";
import { entriesOf, incidentOf, resultOf, sharedServer, waitingFor } from "./stage.mjs";

const stage = await sharedServer("ending.mjs");

/** Has the run with that id continue, and resolves to the next one's id once that waits. */
async function goOn(api, id, data) {
  await instance(id).send("Next", data);
  const { next } = await api.untilInstance(id, "completed");
  await waitingFor(api, { id: next }, "event");
  return next;
}

test("continuing as new", async (t) => {
  const { api } = await stage(t);
  const found = async (q) => pluck(await api.list(`/v1/instances?q=${encodeURIComponent(q)}`), "id");

  for (const key of [undefined, "rounds"]) {
    await t.test(`makes a chain that the first id leads through, ${key ? "with" : "without"} a key`, async () => {
      const traceparent = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
      const { id } = await api.post("/v1/instances", { workflow: "Rounds", key }, { traceparent });
      const first = instance(id);
      const early = [first.result(), api.get(`/v1/instances/${id}?wait=60`)];
      const mark = `mark of ${key}`;
      const second = await goOn(api, id, mark);
      const third = await goOn(api, second, 2);
      const middle = await show(api, second);
      assert.deepEqual([middle.previous, middle.next, middle.result], [id, third, null]);
      const { previous, next, attributes, traceId } = await show(api, third);
      assert.deepEqual([previous, next, attributes, traceId], [second, null, { customer: "c-17" }, "a".repeat(32)]);
      assert.deepEqual((await found(`input.seen = "${mark}"`)).sort(), [second, third].sort());
      assert.deepEqual(await found('attributes.customer = "c-17" and state = "running"'), [third]);

      await first.pause();
      assert.deepEqual(await first.status().then((status) => [status.id, status.state]), [third, "paused"]);
      await first.resume();
      await first.send("Next", "stop");
      assert.deepEqual(await early[0], [mark, 2]);
      assert.equal((await early[1]).id, third);
      assert.deepEqual(await first.result(), [mark, 2]);
    });
  }

  await t.test("leads to its own end after the key has been used again", async () => {
    const runs = [];
    for (const rounds of [5, 0, 2]) {
      runs.push(await Countdown(rounds).dispatch({ key: "again" }));
      await runs.at(-1).result();
    }
    const last = await api.get(`/v1/instances/${runs[0].id}?wait=1`);
    assert.deepEqual([last.id, last.result], [runs[0].id.replace(/1$/, "6"), "done"]);
    assert.equal(await runs[0].result(), "done");
    await erase(api, last.id);
    await assert.rejects(runs[0].result(), { code: "not-found" });
  });

  await t.test("keeps its parent waiting, and takes its cancellation", async () => {
    assert.equal(await resultOf(Caller("Countdown", 3)), "done");
    const parent = await Caller("Rounds").dispatch();
    const { waitingFor: waits } = await api.untilInstance(parent.id, ({ waitingFor }) => waitingFor[0]?.instance);
    const id = await goOn(api, waits[0].instance, 1);
    await parent.cancel();
    await assert.rejects(parent.result(), { name: "CancelledError" });
    assert.deepEqual(pluck(await entriesOf(api, { id }, "TaskCompleted"), "value"), [[1]]);
  });

  await t.test("hands on a cancellation that the run has not seen", async () => {
    const run = await Rounds().dispatch();
    await waitingFor(api, run, "event");
    await run.pause();
    await run.send("Next", "last");
    await run.cancel("late");
    await run.resume();
    await assert.rejects(run.result(), { name: "CancelledError", reason: "late" });
    const { next } = await show(api, run.id);
    assert.deepEqual(pluck(await entriesOf(api, { id: next }, "TaskCompleted"), "value"), [["last"]]);
  });

  await t.test("hands on a cancellation that has reached only onEvent", async () => {
    const run = await Lingerer(1).dispatch();
    await waitingFor(api, run, "event");
    await run.send("Next");
    await api.untilInstance(run.id, ({ waitingFor }) => waitingFor.length === 1 && waitingFor[0].name === "Linger");
    await run.cancel("late");
    const { next } = await api.untilInstance(run.id, "completed");
    assert.equal((await show(api, next)).cancellation?.reason, "late");
    await assert.rejects(run.result(), { name: "CancelledError", reason: "late" });
    assert.deepEqual(pluck(await entriesOf(api, { id: next }, "TaskCompleted"), "value"), [2]);
  });

  await t.test("still knows the schedule that has started it", async () => {
    await api.post("/v1/schedules", { name: "yearly", workflow: "Origin", input: 1, cron: "@yearly", paused: true });
    const { firings } = await api.post("/v1/schedules/yearly/run");
    const { next } = await api.untilInstance(firings[0].instance, "completed");
    assert.equal((await api.untilInstance(next, ({ state }) => state !== "running")).result, "yearly");
  });

  await t.test("is stopped by a cancellation even if it never waits", async () => {
    const run = await Countdown(-1).dispatch();
    await api.untilInstance(run.id, "completed");
    await run.cancel();
    await assert.rejects(run.result(), { name: "CancelledError" });
  });

  await t.test("outlives its earlier runs, with a large event that they have handed on", async () => {
    const { id } = await start(api, "Rounds", { key: "erased" });
    const large = "x".repeat(100_000);
    await instance(id).send("Other", large);
    const second = await goOn(api, id, 1);
    const third = await goOn(api, second, 2);
    for (const earlier of [id, second]) await erase(api, earlier);
    assert.equal(await exists(api, id), false);
    assert.deepEqual(pluck(await entriesOf(api, { id: third }, "EventReceived"), "value"), [large]);
    await instance(id).send("Next", "stop");
    assert.deepEqual(await instance(id).result(), [1, 2]);
  });

  await t.test("from onEvent is an incident, and does not leave the run deaf", async () => {
    const run = await Misplaced().dispatch();
    await run.send("Next");
    assert.match((await incidentOf(api, run)).message, /must be called in handle/);
  });

  await t.test("is advised once the history is long", async () => {
    const [short, long] = await resultOf(Measured());
    assert.deepEqual([short, long.steps, long.isLong], [{ steps: 1, bytes: 3, isLong: false }, 2, true]);
    assert.equal(await resultOf(Unstarted("x".repeat(5 * 2 ** 20))), false);
    assert.throws(() => continueAsNew(), /only inside a workflow/);
  });
});

test("a run that continues keeps its place under a limit, and its priority", async (t) => {
  const { api } = await stage(t);
  await api.request("PUT", "/v1/policies/workflow/Rounds", { body: { concurrency: 1 } });
  const { id } = await start(api, "Rounds", { priority: -3 });
  await waitingFor(api, { id }, "event");
  const [rival, dropped] = [await start(api, "Rounds", { priority: 5 }), await start(api, "Rounds")];
  const last = await goOn(api, await goOn(api, id, 1), 2);
  assert.equal((await show(api, last)).priority, -3);
  assert.equal((await show(api, rival.id)).steps, 0);
  assert.equal((await api.post(`/v1/instances/${dropped.id}/cancel`)).state, "cancelled");
  await instance(id).send("Next", "stop");
  await waitingFor(api, rival, "event");
});

test("the next run is on the latest version, and in the same queue", async (t) => {
  const { api, agent } = await stage(t, { args: ["--queue", "eu"] });
  const run = await Evolving("Ada").dispatch({ queue: "eu" });
  await waitingFor(api, run, "event");
  await agent.kill();
  await stage.agentFor(t, api, { args: ["--queue", "eu"], env: { HAS_SECOND_VERSION: "1" } });
  await run.send("Next");
  const { version, queue, result } = await api.get(`/v1/instances/${run.id}?wait=60`);
  assert.deepEqual([version, queue, result], ["Evolving_v2", "eu", "Hello, Ada"]);
});

test("a flood of events is seen exactly once and in order, through continuations and the agent's death", async (t) => {
  const TOTAL = 300;
  const random = seededRandom("flood");
  const { api } = await stage(t, { agent: false });
  let agent = await stage.agentFor(t, api);
  const runs = [await Reader({ seen: [], total: TOTAL }).dispatch({ key: "reader" })];
  runs.push(await Hearer({ heard: [], handled: 0, total: TOTAL }).dispatch());
  for (let sent = 0, hasDied = false; sent < TOTAL;) {
    const burst = range(Math.min(1 + random.below(random.pick([3, 3, 60])), TOTAL - sent)).map(() => sent++);
    await Promise.all(burst.flatMap((number) => runs.map((run) => run.send("Number", number))));
    if (sent < TOTAL / 2 || hasDied) continue;
    hasDied = true;
    await agent.kill();
    agent = await stage.agentFor(t, api, { args: ["--cache", "0"] });
  }
  const [seen, { heard, handled }] = await Promise.all(runs.map((run) => run.result()));
  assert.deepEqual(
    { seen, heard, handled },
    { seen: range(TOTAL), heard: range(TOTAL), handled: TOTAL },
    `seed "${random.seed}"`,
  );
  for (const workflow of ["Reader", "Hearer"]) await until(async () => (await countsOf(api, workflow)).completed > 20);
  assert.deepEqual(await api.list("/v1/events?state=undeliverable"), []);
});
