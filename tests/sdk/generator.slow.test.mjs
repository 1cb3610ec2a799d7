// Zenaton's generator API.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as pawl from "pawl";
import { until } from "../support/index.mjs";
import { entriesOf, fixture, incidentOf, sharedServer, takeTask, waitingFor } from "./stage.mjs";

const { Client, datetime, duration, Errors, task, workflow } = pawl;
const stage = await sharedServer("generator.mjs");
const { api } = await stage({ after: test.after }, { args: ["--except", "Collect_value"] });
const { run, select, schedule } = new Client();

const resultOf = async (started) => (await started).result();
const stateOf = async (started) => (await (await started).status()).state;
const tagged = (tag) => api.list(`/v1/instances?${new URLSearchParams({ q: `attributes.tag = "${tag}"` })}`);

test("yielded steps give their results, and each instance has its own properties", async () => {
  const seen = [5, [2, [], [[1]], [1, new Date(0)]], [[3, "a property"], 2], "declined", 8, [10, 9], 10];
  for (let round = 0; round < 2; round++)
    assert.deepEqual(await resultOf(run.workflow("Steps", 2, 3)), { fields: [], seen });
});

test("generator methods run in a promise's combinators, in an object, and when they are returned", async () => {
  assert.deepEqual(await resultOf(run.workflow("Branches")), [
    [2, 4],
    6,
    { step: 7, method: 8, wait: null, plain: 9 },
    10,
  ]);
});

test("steps that are not yielded run in the background, also as the last act", async () => {
  const started = await run.workflow("Background");
  await select.withId(started.id).send("Go");
  assert.equal(await started.result(), undefined);
  const steps = (await api.history(started.id)).filter(({ type }) => /Dispatched|WaitStarted/.test(type));
  assert.deepEqual(
    steps.map(({ name, events }) => name ?? events[0]),
    ["First", "Go", "Last", "Last", "Collect"],
  );
  assert.deepEqual((await takeTask(api, "First")).input, { n: 1 });
  assert.deepEqual([(await takeTask(api, "Last")).input, (await takeTask(api, "Last")).input].sort(), [1, 2]);
  await until(async () => (await tagged("spawned")).length === 1);
});

test("a wait gives the event with its data, or null, and one that loses a race takes no event", async () => {
  assert.deepEqual(await resultOf(run.workflow("Events")), [null, ["A", 1, 2], ["B"], null]);
});

test("the server works out durations and datetimes, whatever the order of the calls", async () => {
  const { waitingFor: waits } = await waitingFor(api, await run.workflow("Calendar"), "timer");
  const [span, monthly, weekly, zoned, fixed] = waits.sort((a, b) => a.step - b.step).map(({ until }) => until);
  assert.equal(Math.round((Date.parse(span) - Date.parse(waits[0].since)) / 1_800_000), 5);
  assert.match(monthly, /^2[01]\d\d-\d\d-15T08:30:00/);
  assert.match(new Date(weekly).toUTCString(), /^Tue.* 00:00:00/);
  assert.match(zoned, /T03:30:00/);
  assert.equal(Date.parse(fixed), 4e12);
});

test("a selection reaches every open match, in the order of calls that nobody awaits", async () => {
  const old = run.withTag(7).workflow("Collect");
  select.workflow().withTag("7").terminate();
  const twins = [run.withTag(7).workflow("Collect"), run.withTag("7").workflow("Collect")];
  const others = [run.withTag(8).workflow("Collect"), run.withTag(7).workflow("Collect_value")];
  const selection = select.workflow("Collect").withTag(7);
  for (const n of [1, 2, 3]) selection.send("Note", n);
  assert.equal(await selection.send("Done"), 2);
  for (const twin of twins)
    assert.deepEqual(
      await resultOf(twin),
      [1, 2, 3].map((n) => ["Note", n]),
    );
  assert.deepEqual(await Promise.all([old, ...others].map(stateOf)), ["killed", "running", "running"]);

  assert.equal(await select.workflow("Collect_value").pause(), 1);
  assert.equal(await stateOf(others[1]), "paused");
  assert.equal(
    await select
      .workflow("Collect_value")
      .withId((await others[1]).id)
      .resume(),
    1,
  );
  assert.equal(await stateOf(others[1]), "running");
});

test("calls keep their order when some go by a tag, and others by an id or a key", async () => {
  const started = await run.withTag("mixed").workflow("Collect");
  for (const n of [1, 2, 3, 4]) (n % 2 ? select.withTag("mixed") : select.withId(started.id)).send("Note", n);
  select.withTag("mixed").send("Done");
  assert.deepEqual(
    await started.result(),
    [1, 2, 3, 4].map((n) => ["Note", n]),
  );

  const keyed = () => run.withOptions({ key: "reused" }).workflow("Collect");
  const first = keyed();
  select.withId("reused").terminate();
  const second = keyed();
  select.withTag("reused").terminate();
  const third = await keyed();
  assert.deepEqual(await Promise.all([first, second, third].map(stateOf)), ["killed", "killed", "running"]);
});

test("no match is no error", async () => {
  const { id } = await run.workflow("Signup");
  await pawl.instance(id).result();
  const selections = [
    select.withTag('" or id exists'),
    select.withTag(""),
    select.workflow("Nobody"),
    select.withId(3),
    select.withId(id),
    select.withId(`${"0".repeat(32)}-1`),
  ];
  for (const selection of selections)
    assert.deepEqual([await selection.send("A"), await selection.terminate()], [0, 0]);
});

test("a tag also selects by key, and an id can be read before the start is answered", async () => {
  const keyed = await pawl.Workflow.remote("Keyed")().dispatch({ key: "key-1" });
  await select.workflow("Keyed").withTag("key-1").terminate();
  assert.equal(await stateOf(keyed), "killed");

  const job = run.withOptions({ priority: 3, unknown: 1 }).workflow("Collect");
  select.workflow("Collect").withId(job.id).send("Done");
  assert.ok((await job.promise) instanceof pawl.Job);
  assert.deepEqual(await resultOf(job), []);
  assert.equal((await api.get(`/v1/instances/${(await job).id}`)).priority, 3);
});

test("a workflow's selections and schedules take effect in order, though none is yielded", async () => {
  const old = await run.withTag("band").workflow("Collect");
  await resultOf(run.workflow("Conductor", "band"));
  assert.equal(await stateOf(old), "killed");
  const members = (await tagged("band")).filter(({ id }) => id !== old.id);
  const results = await Promise.all(members.map(({ id }) => pawl.instance(id).result()));
  assert.deepEqual(results, [[["Note", 1, 2]], [["Note", 1, 2]]]);
  assert.ok((await api.list("/v1/schedules")).some(({ attributes }) => attributes?.tag === "band"));
});

test("no task begins once a workflow has paused or terminated itself", async () => {
  for (const yields of [true, false]) {
    const [paused, killed] = await Promise.all(
      ["pause", "terminate"].map((action) => run.workflow("Stopping", action, yields)),
    );
    await assert.rejects(killed.result(), Errors.KilledError);
    await api.untilInstance(paused.id, "paused");
    for (const each of [paused, killed]) assert.deepEqual(await entriesOf(api, each, "TaskScheduled"), []);
    await select.withId(paused.id).resume();
    assert.deepEqual(await paused.result(), [3, []]);
  }
});

test("a generator continues as new with its tag, and cleans up when it is cancelled", async () => {
  const first = await run.withTag("tidy").workflow("Tidy");
  const { next } = await api.untilInstance(first.id, (instance) => instance.next !== null);
  await waitingFor(api, { id: next }, "event");
  assert.equal(await select.withTag("tidy").send("Note"), 1);
  await first.cancel();
  await assert.rejects(first.result(), Errors.CancelledError);
  assert.equal((await takeTask(api, "Notify")).input, 2);
  assert.equal((await entriesOf(api, { id: next }, "TaskCompleted")).length, 1);
});

test("a task has a client's calls", async () => {
  const { collected, name } = await resultOf(run.task("Launch", "from-task"));
  assert.deepEqual(collected, []);
  assert.equal((await pawl.schedule(name).status()).task, "Add");
});

test("schedules differ by their tags, and setting one again changes nothing", async () => {
  const yearly = schedule("0 0 1 1 * 2099");
  const set = await Promise.all(["a", "b", "a"].map((tag) => yearly.withTag(tag).workflow("Signup", true)));
  assert.deepEqual(
    set.map(({ name }) => name === set[0].name),
    [true, false, true],
  );
  const fired = await set[1].run();
  await until(() => select.workflow("Signup").withTag("b").send("Done"));
  assert.equal(await fired.result(), 10);
  assert.equal((await (await yearly.withTag("t").task("Add", 1, 2)).status()).overlap, "allow");
  await assert.rejects(schedule("nonsense").task("Add"), Errors.ExternalZenatonError);
});

test("mistakes in a workflow are incidents that say what to do", async () => {
  const mistakes = {
    connector: /no hosted connectors/,
    assign: /this.run is reserved/,
    bare: /must end with for\(\)/,
    late: /gone to the background/,
  };
  for (const [which, message] of Object.entries(mistakes))
    assert.match((await incidentOf(api, await run.workflow("Mistake", which))).message, message);
});

test("each client has its own namespace", async () => {
  const staging = new Client("shop", "token", "staging", "staging");
  await staging.run.withTag("apart").workflow("Collect");
  assert.equal(await select.withTag("apart").pause(), 0);
  assert.equal(await staging.select.withTag("apart").pause(), 1);
  assert.equal((await api.in("shop.staging").list("/v1/instances")).length, 1);
  assert.equal(Client.get("staging"), staging);
  assert.equal(Client.all().length, 2);
  assert.throws(() => new Client("shop", "token", "test", "staging"), /exists already/);
});

test("a release replays old instances, names a changed line, and gives new ones the highest version", async (t) => {
  const { api, agent } = await stage(t, { env: { FIRST_RELEASE: "1" } });
  const [old, instant, changing] = await Promise.all([
    run.workflow("Signup", true),
    run.workflow("Instant"),
    run.workflow("Changing"),
  ]);
  await waitingFor(api, old, "event");
  const holds = [await takeTask(api, "Hold"), await takeTask(api, "Hold")];
  await agent.printed(/said 1/);
  await agent.kill();

  const next = await stage.agentFor(t, api, {
    env: { STEP: "Other" },
    args: ["--only", "Signup,Signup_v9,Instant,Changing"],
  });
  const [latest, pinned] = await Promise.all([run.workflow("Signup", true), run.workflow("Signup_v9", true)]);
  assert.equal(await select.workflow("Signup").send("Done"), 3);
  assert.deepEqual(await Promise.all([old, latest, pinned].map(resultOf)), ["plain", 10, 9]);

  for (const hold of holds) await hold.complete();
  const [date, random] = await instant.result();
  const recorded = holds.find(({ input }) => input).input;
  assert.deepEqual([date.toISOString(), random], [recorded[0].value, recorded[1]]);
  assert.doesNotMatch(next.stdout, /said/);
  const line = readFileSync(fixture("generator.mjs"), "utf8")
    .split("\n")
    .findIndex((text) => text.includes("the changed line"));
  assert.match((await incidentOf(api, changing)).stack, new RegExp(`generator.mjs:${line + 1}:`));
});

test("definitions are looked up by name, and bad arguments throw at once", () => {
  const [first, last] = ["Look_v9", "Look_v10"].map((name) => workflow(name, function* () {}));
  assert.equal(workflow("Look_v9"), first);
  assert.equal(pawl.WorkflowManager.getFirstFromCanonical("Look"), first);
  assert.equal(pawl.WorkflowManager.getLastFromCanonical("Look"), last);
  assert.equal(task("Nobody"), undefined);
  assert.deepEqual(pawl.versioner("A_v1_v2"), { name: "A_v1_v2", canonical: "A_v1", version: "v2" });
  for (const flavour of [pawl.yield, pawl.serverless]) assert.equal(flavour.workflow, workflow);
  pawl.Task("Taken", () => {});

  const refusals = [
    [() => workflow("Look_v9", function* () {}), /defined already/],
    [() => workflow("Look_v09", function* () {}), /both version 9/],
    [() => task("Taken_v1", () => {}), /"Taken" is defined already/],
    [() => workflow("", function* () {}), /name/],
    [() => workflow("Bad", {}), /handle/],
    [() => workflow("Bad", async function* () {}), /async generator/],
    [() => workflow("Bad", { *handle() {}, onEvent: 1 }), /"onEvent" of Bad must be a function/],
    [() => workflow("Bad", { *handle() {}, wait() {} }), /reserved/],
    [() => task("Bad", function* () {}), /generator/],
    [() => run.task(["A"], ["B"]), /parallel/],
    [() => run.workflow(1), /must be a string/],
    [() => run.withTag(1.5), /string or an integer/],
    [() => run.withTag("x".repeat(256)), /at most 255/],
    [() => run.withOptions(1), /object/],
    [() => select.withTag(undefined), /string or an integer/],
    [() => schedule(""), /cron/],
    [() => duration.seconds(), /integer/],
    [() => datetime.at("25"), /time of day/],
    [() => datetime.timezone("Mars/Olympus"), /IANA/],
    [() => datetime.monday().get(), /cannot work out monday/],
    [() => Client.get().connector("slack", "id"), /"slack".*no hosted connectors/],
    [() => pawl.sync.Workflow("Old", () => {}), /not supported/],
  ];
  for (const [call, message] of refusals)
    assert.throws(
      call,
      (error) => error instanceof Errors.ExternalZenatonError && message.test(error.message),
      String(call),
    );
});

test("get() gives what needs no calendar, and each builder has its own default zone", () => {
  assert.equal(duration.days(5).minutes(1).days(1).get(), 86_460);
  assert.equal(datetime.hours(1).get(undefined, new Date(1000)), 3601);
  assert.deepEqual([datetime.timestamp(5).days(1).get(), duration.get(7), duration.get(null)], [5, 7, null]);
  duration.setDefaultTimezone("Europe/Paris");
  assert.deepEqual([duration.getDefaultTimezone(), datetime.getDefaultTimezone()], ["Europe/Paris", "UTC"]);
  assert.throws(() => duration.days(1).get(), /cannot work out days/);
});
