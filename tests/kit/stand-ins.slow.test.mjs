import assert from "node:assert/strict";
import { test } from "node:test";
import { BusinessError, Client, configure, Task, task, Version, Wait, Workflow, workflow } from "pawl";
import { kitFor, START } from "./support.mjs";

class SoldOut extends BusinessError {}
const Add = Task("Add", { retry: { attempts: 2, backoff: 5 }, handle: (a, b) => a + b });
const Ship = Task.remote("Ship", { retry: { attempts: 2, backoff: 10 } });
const Child = Version("Child", [Workflow("Child_v1", () => "one"), Workflow("Child_v2", () => "two")]);
const Family = Workflow("Family", async () => [await Child(1).execute(), await Workflow.remote("Bill")(2).execute()]);
const Sum = Workflow("Sum", () => Add(1, 2).execute());
const resultOf = async (job) => (await job.dispatch()).result();

test("steps have their inputs, results, attempts and times", async (t) => {
  const kit = await kitFor(t);
  const Busy = Workflow("Busy", async () => {
    await Add(1n, 2n).execute();
    await Ship({ on: new Date(0) })
      .execute()
      .catch(() => {});
    await Promise.race([Wait("Never").execute(), Wait(["A", "B"]).hours(1).execute()]);
    await Child().execute({ key: "k" });
    await Add(3, 4).dispatch();
  });
  kit
    .fail(Add, "Flaky", { times: 1 })
    .fail(Ship, { times: 1 })
    .fail(Ship, new SoldOut("Gone", { data: 7 }));
  const run = await Busy().dispatch({ key: "busy" });
  kit.at(START + 60_000, () => run.send("B", { n: 1 }));
  assert.deepEqual(
    (await kit.steps(run)).map(({ state, endedAt }) => [state, endedAt]),
    [["open", null]],
  );
  await run.result();

  const steps = await kit.steps(Busy.whereId("busy"));
  assert.deepEqual(
    steps.map((step) => [
      step.kind,
      step.name,
      step.state,
      step.attempts,
      kit.elapsed(step.startedAt),
      kit.elapsed(step.endedAt),
    ]),
    [
      ["task", "Add", "completed", 2, 0, 5],
      ["task", "Ship", "failed", 2, 5, 15],
      ["wait", null, "cancelled", 0, 15, 60],
      ["wait", null, "event", 0, 15, 60],
      ["child", "Child", "completed", 0, 60, 60],
      ["dispatch", "Add", "completed", 0, 60, 60],
    ],
  );
  const [add, ship, , wait, child] = steps;
  assert.deepEqual([add.input, add.result, add.errors], [[1n, 2n], 3n, ["Flaky"]]);
  assert.deepEqual([ship.input, ship.error instanceof SoldOut, ship.error.data], [{ on: new Date(0) }, true, 7]);
  assert.deepEqual([wait.events, wait.event, wait.result], [["A", "B"], "B", { n: 1 }]);
  assert.deepEqual([child.key, child.result, await kit.steps(child.instance)], ["k", "two", []]);
  assert.deepEqual(kit.calls(Add), [
    [1n, 2n],
    [1n, 2n],
    [3, 4],
  ]);
  await assert.rejects(kit.steps(Busy.whereId("nobody")), /no such instance/);
});

test("an incident is read and retried, also while the result is awaited", async (t) => {
  const kit = await kitFor(t);
  kit.fail(Add, new RangeError("Overflow"));
  const run = await Sum().dispatch();
  const result = run.result();
  await kit.sleep(60);
  const [{ kind, step, message }] = await kit.incidents(run);
  assert.deepEqual([kind, step, message, (await kit.steps(run))[0].state], ["TaskFailed", 1, "Overflow", "stuck"]);
  await kit.replace(Add, (value) => value * 2).retry(run, { step: 1, input: 21 });
  assert.equal(await result, 42);
  await assert.rejects(kit.retry(run), { status: 409 });

  kit.timeOut(Add);
  await assert.rejects(resultOf(Sum()), /task Add \(step 1\), which is running with no time limit/);
});

test("a task waits for the test", async (t) => {
  const kit = await kitFor(t);
  let open;
  kit.replace(Add, () => kit.waitFor(new Promise((resolve) => (open = resolve))));
  const run = await Sum().dispatch();
  await kit.sleep(10);
  open("opened");
  assert.deepEqual([await run.result(), kit.elapsed()], ["opened", 10]);
});

test("errors that code leaves behind are its own, and do not fail the test", async (t) => {
  const kit = await kitFor(t);
  kit.fail(Ship, new SoldOut("Gone"));
  const Late = Workflow("Late", async () => {
    const shipping = Ship().execute();
    await Wait().days(1).execute();
    return shipping.catch((error) => error.message);
  });
  assert.equal(await resultOf(Late()), "Gone");
  kit.replace(Add, () => new Promise(() => setImmediate(() => assert.fail("Astray"))));
  await assert.rejects(resultOf(Sum()), /is stuck \(TaskFailed\) at step 1, Add: Astray/);
});

test("replacements, instances and leftover tasks end with their kit", async (t) => {
  const first = await kitFor(t);
  first
    .replace(Add, () => "replaced")
    .replaceWorkflow(Child, async (n) => (await Wait().days(n).execute(), "stand-in"));
  first.replaceWorkflow("Bill", (n) => Add(n, n).execute());
  assert.deepEqual(await resultOf(Family()), ["stand-in", "replaced"]);
  let goOn, late;
  first.replace(Add, () => (late = new Promise((resolve) => (goOn = resolve)).then(() => Sum().dispatch())));
  const run = await Sum().dispatch({ key: "k" });
  const abandoned = run.result();
  while (!goOn) await run.status();
  first.sleep(1).then(assert.fail, assert.fail);

  const second = await kitFor(t);
  await assert.rejects(abandoned, /Another test kit has started/);
  await assert.rejects(first.sleep(1), /Another test kit has started/);
  goOn();
  await assert.rejects(late, /Another test kit has started/);
  assert.deepEqual([await Sum.whereId("k").status(), second.elapsed(), second.calls(Add)], [null, 0, []]);
  assert.deepEqual([await resultOf(Sum()), await resultOf(Child())], [3, "two"]);
  await assert.rejects(resultOf(Family()), /Bill \S+ has no agent/);
});

test("the generator API's jobs are replaced, also by a version's class and with fetch mocked", async (t) => {
  const kit = await kitFor(t);
  t.mock.method(globalThis, "fetch", () => assert.fail("The test's own fetch"));
  const Levy = task("Levy_v2", () => "real");
  workflow("Assess", function* () {
    yield this.wait.event("Go").forever();
    return yield this.run.workflow("Audit", 7);
  });
  kit.replace(Levy, (order) => order.lines.pop());
  kit.replaceWorkflow("Audit", function* (line) {
    return yield this.run.task("Levy", { lines: [line] });
  });
  const run = await kit.start("Assess");
  assert.equal(await new Client("app", "token", "test", "levies").select.workflow("Assess").send("Go"), 1);
  assert.equal(await run.result(), 7);
  for (const name of [Levy, "Levy"]) assert.deepEqual(kit.calls(name), [[{ lines: [7] }]]);
});

test("no setting leads away from a running kit", async (t) => {
  await kitFor(t);
  configure({ url: "not a URL" });
  t.after(() => configure({ url: undefined }));
  const client = new Client("app", "token", "production", "named");
  assert.equal(await resultOf(Sum()), 3);
  const { id } = await client.run.workflow("Sum");
  assert.match(id, /^[0-9a-f]{32}-1$/);
});

test("mistakes are named", async (t) => {
  await assert.rejects(kitFor(t, { binary: "./no-such-pawl" }), /cannot run ".\/no-such-pawl" \(ENOENT\).*PAWL_BIN/);
  await assert.rejects(kitFor(t, { time: "soon" }), /A time is/);
  await assert.rejects(kitFor(t, { time: "2200-01-01" }), /did not start: .*starting time must be/);
  await assert.rejects(kitFor(t, { start: 1 }), /start/);
  const kit = await kitFor(t);
  assert.throws(() => kit.replace(Sum, () => 1), /Sum is a workflow/);
  assert.throws(() => kit.replace(Add, 1), /must be a function/);
  assert.throws(() => kit.fail(Add, { times: 0 }), /times must be/);

  Task("Misruled", { concurrency: -1, handle() {} });
  await assert.rejects(Sum().dispatch(), /concurrency/);
});
