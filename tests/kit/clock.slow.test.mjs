import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as realSleep } from "node:timers/promises";
import { continueAsNew, count, onQuery, onUpdate, schedule, Task, Wait, Workflow } from "pawl";
import { bpmn } from "../support/camunda.mjs";
import { seededRandom, tempDir } from "../support/index.mjs";
import { DAY, kitFor, START } from "./support.mjs";

const Echo = Task("Echo", (value) => value);
const pause = (seconds) => Wait().seconds(seconds).execute();
const Nap = Workflow("Nap", async (seconds) => (await pause(seconds), (Date.now() - START) / 1000));
const Patient = Workflow("Patient", async (seconds) => (await Wait("Go").seconds(seconds).execute())?.data ?? "late");

test("waits, calendar waits, children and continuations take exactly their time", async (t) => {
  const kit = await kitFor(t);
  const Month = Workflow("Month", async (day) => {
    if (day === 10) await Wait().monday().at("9:30").execute();
    await Echo(day).execute();
    await Nap(DAY).execute();
    return day < 30 ? continueAsNew(day + 1) : new Date();
  });
  const end = new Date("2030-02-04T09:30:00Z");
  assert.deepEqual(await (await Month(1).dispatch()).result(), end);
  assert.deepEqual(kit.now(), end);
});

test("the clock stands still unless the test waits and no task runs", async (t) => {
  const kit = await kitFor(t);
  const run = await Patient(0.001).dispatch();
  await realSleep(30);
  await run.send("Go", "in time");
  assert.equal(await run.result(), "in time");

  const Slow = Task("Slow", { timeout: 0.001, handle: () => realSleep(30, "done") });
  const Race = Workflow("Race", () => Promise.race([Slow().execute(), pause(0.001)]));
  assert.equal(await (await Race().dispatch()).result(), "done");
  assert.equal(kit.elapsed(), 0);
});

test("whatever waits at once, each learns of its end at its exact time", async (t) => {
  const kit = await kitFor(t);
  const random = seededRandom(1);
  const ways = [
    async (seconds) => assert.equal(await (await Nap(seconds).dispatch()).result(), seconds),
    (seconds) => kit.sleep(seconds),
    async (seconds) => {
      const run = await Patient(seconds + 0.001).dispatch();
      const sent = kit.after(
        seconds,
        async () => (await run.status(), await count('state = "running"'), run.send("Go", "in time")),
      );
      assert.deepEqual(await Promise.all([run.result(), sent]), ["in time", undefined]);
    },
  ];
  await Promise.all(
    Array.from({ length: 90 }, async (_, index) => {
      const seconds = 1 + random.below(40);
      await ways[index % ways.length](seconds);
      assert.equal(kit.elapsed(), seconds);
    }),
  );
});

test("a sleep ends after all that was due, and a century is one jump", async (t) => {
  const kit = await kitFor(t, { time: "2000-01-01T00:00:00Z" });
  const run = await Nap(60).dispatch();
  await kit.sleep({ seconds: 59, milliseconds: 999 });
  assert.equal((await run.status()).state, "running");
  await kit.sleep(0.001);
  assert.equal((await run.status()).state, "completed");
  await kit.sleepUntil("2100-01-01T00:00:00Z");
  assert.equal(kit.now().toISOString(), "2100-01-01T00:00:00.000Z");

  await assert.rejects(kit.sleepUntil("2099-01-01T00:00:00Z"), /is past/);
  await assert.rejects(kit.sleep({ weeks: 1000 }), /the virtual clock ends at 2109/);
  for (const span of [-1, NaN, "1", {}, { months: 1 }, undefined]) await assert.rejects(kit.sleep(span), /A span is/);
});

test("queries and updates, with an update that takes days", async (t) => {
  const kit = await kitFor(t);
  const Account = Workflow("Account", async () => {
    let balance = 0;
    onQuery("balance", () => balance);
    onUpdate("deposit", async (amount) => (await pause(2 * DAY), (balance += amount)));
    onUpdate("never", () => Wait("Never").execute());
    await Wait().days(30).execute();
  });
  const run = await Account().dispatch();
  assert.equal(await run.update("deposit", 5), 5);
  assert.deepEqual([await run.query("balance"), kit.elapsed()], [5, 2 * DAY]);
  await assert.rejects(run.update("never"), /waits for update never\n.*event Never/);
  assert.equal(kit.elapsed(), 30 * DAY);
});

test("retry pauses and time limits skip, also for a task that sleeps on the kit's clock", async (t) => {
  const kit = await kitFor(t);
  const Call = Task("Call", { timeout: 30, retry: { attempts: 4, backoff: 100 }, handle: () => "real" });
  const Caller = Workflow("Caller", () => Call().execute());
  const ends = [];
  kit.fail(Call, { times: 1 }).replace(Call, async function () {
    await kit.sleep(this.context.attempt === 2 ? 3600 : 29).finally(() => ends.push(kit.elapsed()));
    return "slow";
  });
  const run = await Caller().dispatch();
  assert.equal(await run.result(), "slow");
  assert.deepEqual(ends, [100 + 30, 100 + 30 + 200 + 29]);

  const Waiter = Task("Waiter", async () => (await Nap(DAY).dispatch()).result());
  assert.equal(await (await Waiter().dispatch()).result(), 359 + DAY);
});

test("a cancellation reaches a sleeping task before any time passes", async (t) => {
  const kit = await kitFor(t);
  const Sleepy = Task("Sleepy", () => kit.sleep({ hours: 1 }));
  const run = await Workflow("Dreamer", () => Sleepy().execute())().dispatch();
  await kit.sleep(60);
  await run.cancel();
  await assert.rejects(run.result(), { name: "CancelledError" });
  assert.equal(kit.elapsed(), 60);
});

test("delayed starts and held events", async (t) => {
  const kit = await kitFor(t);
  assert.equal(await (await Nap(1).dispatch({ delay: DAY })).result(), DAY + 1);
  await Promise.all(["kept", "expired"].map((key) => Patient.whereId(key).send("Go", key)));
  await kit.sleep(DAY - 1);
  assert.equal(await (await Patient(1).dispatch({ key: "kept" })).result(), "kept");
  await kit.sleep(2);
  assert.equal(await (await Patient(1).dispatch({ key: "expired" })).result(), "late");
});

test("rates and breakers, and a line that nobody serves costs no jumps", async (t) => {
  const kit = await kitFor(t, { maxJumps: 50 });
  const Limited = Task("Limited", { rate: { perHour: 2 }, queue: "slow", handle: () => Math.floor(kit.elapsed()) });
  const Five = Workflow("Five", () => Promise.all([1, 2, 3, 4, 5].map(() => Limited().execute())));
  assert.deepEqual(await (await Five().dispatch()).result(), [0, 0, 3600, 3600, 7200]);

  const dependency = { name: "bank", breaker: { failures: 2, probeSeconds: 600 } };
  const Pay = Task("Pay", { dependency, handle: () => "paid" });
  kit.fail(Pay);
  const runs = await Promise.all([1, 2, 3].map(() => Pay().dispatch()));
  await kit.sleep({ hours: 2 });
  kit.restore(Pay);
  assert.deepEqual(await Promise.all(runs.map((run) => run.result())), ["paid", "paid", "paid"]);

  const unserved = await Pay().dispatch({ queue: "elsewhere" });
  await kit.sleep({ days: 365 });
  await assert.rejects(
    unserved.result(),
    /nothing is due:\n.* task Pay .*in the queue elsewhere, which no agent serves/,
  );
});

test("a model's timers skip, and its tasks can be replaced", async (t) => {
  const kit = await kitFor(t);
  const file = join(tempDir(t), "loan.bpmn");
  const timer = bpmn.intermediateCatchEvent("cool", bpmn.timer("P14D"));
  const signed = bpmn.intermediateCatchEvent("sign", bpmn.message("Signed"));
  writeFileSync(file, bpmn.straight("loan", timer, bpmn.external("scoring", "score"), signed));
  await kit.deploy(file);
  kit.fail("score", { times: 1 }).replace("score", ({ amount }) => ({ score: amount / 10 }));
  const run = await kit.start("loan", { amount: 70 });
  await assert.rejects(run.result(), { code: "stuck" });
  await kit.retry(run);
  await assert.rejects(run.result(), /waits for message Signed/);
  await run.send("Signed");
  assert.deepEqual([await run.result(), kit.elapsed()], [{ amount: 70, score: 7 }, 14 * DAY]);
  const steps = (await kit.steps(run)).map(({ element, state }) => `${element} ${state}`);
  assert.deepEqual(steps, ["cool timeout", "scoring completed", "sign event"]);

  writeFileSync(file, "<definitions");
  await assert.rejects(kit.deploy(file), /loan\.bpmn/);
});

test("a wait that can never end fails, and says why", async (t) => {
  const kit = await kitFor(t, { maxJumps: 20 });
  const Deaf = Workflow("Deaf", () => Promise.all([Wait(["A", "B"]).execute(), Task.remote("Ship")().execute()]));
  const Parent = Workflow("Parent", (name) => Promise.all([Workflow.remote(name)().execute(), pause(DAY)]));
  await assert.rejects((await Parent("Deaf").dispatch()).result(), {
    code: "stalled",
    message:
      /^Parent \S+ can go no further.*\n.*child Deaf.*\n +Deaf \S+ waits for event A or B \(step 1\)\n.*task Ship \(step 2\), which no agent serves/,
  });
  await assert.rejects((await Parent("Unknown").dispatch()).result(), /Unknown \S+ has no agent/);

  Workflow("Buggy", () => JSON.parse("{"));
  await assert.rejects((await Parent("Buggy").dispatch()).result(), {
    code: "stuck",
    message:
      /^Parent \S+ waits for a child, and Buggy \S+ is stuck \(WorkflowError\): .*JSON[^]*clock\.slow\.test\.mjs:\d+/,
  });
  assert.equal(kit.elapsed(), 2 * DAY);

  const paused = await Deaf().dispatch();
  await paused.pause();
  await assert.rejects(paused.result(), /is paused/);

  const Endless = Workflow("Endless", async () => {
    for (;;) await pause(1);
  });
  await assert.rejects(
    (await Endless().dispatch()).result(),
    /has not ended after 20 jumps.*\n.*waits for timer \(step 21\)/,
  );
});

test("schedules fire, unless the kit leaves them out", async (t) => {
  const Nightly = Task("Nightly", { schedule: { cron: "0 3 * * *" }, handle: () => {} });
  const kit = await kitFor(t);
  await kit.sleep({ weeks: 1 });
  assert.equal(kit.calls(Nightly).length, 7);
  await schedule("Nightly").pause();
  await kit.sleep({ weeks: 1 });
  assert.equal(kit.calls(Nightly).length, 7);

  const other = await kitFor(t, { schedules: false });
  await other.sleep({ weeks: 1 });
  assert.equal(other.calls(Nightly).length, 0);
});

test("actions take their turns, and neither the clock nor a sleep gets ahead of a slow one", async (t) => {
  const kit = await kitFor(t);
  const done = [];
  const run = await Patient(61).dispatch();
  kit.after(30, () =>
    kit
      .steps(run)
      .then(() => realSleep(20))
      .then(() => done.push("slow")),
  );
  kit.after(30, () => done.push("quick"));
  await kit.sleep(30);
  assert.deepEqual(done, ["slow", "quick"]);

  const inner = () => realSleep(20).then(() => run.send("Go", "in time"));
  kit.after(10, () => kit.sleep(10).then(() => kit.after(10, inner)));
  assert.deepEqual([await run.result(), kit.elapsed()], ["in time", 60]);
});
