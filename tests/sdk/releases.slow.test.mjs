import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Signup } from "./fixtures/releases.mjs";
import { finish, lineWith, parkOn, release, signUp } from "./releasing.mjs";
import { entriesOf, incidentOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("releases.mjs");
const VERSIONS = "V1=a,c V2=a,b,c V3=z";

const dryRun = async (api) => (await api.post("/v1/incidents/retry", { dryRun: true })).rehearsal;
const firstFrame = (stack) => stack.split("\n").find((line) => line.startsWith("    at "));

/** Resolves to the incident that an instance of the code `before` gets from the code `after`. */
async function incidentAfter(t, before, after) {
  const { api } = await stage(t, { agent: false });
  const [run] = await parkOn(t, api, before, "ann");
  const agent = await release(t, api, after);
  await run.send("Go");
  return { ...(await incidentOf(api, run)), api, run, agent };
}

describe("a ModifiedDecider incident", () => {
  test("comes of changed code, and a Version mends it", async (t) => {
    const { api, run, agent, kind, message, stack, detail, build } = await incidentAfter(t, "a,c", "a,b,c");
    assert.deepEqual([kind, build], ["ModifiedDecider", "a,b,c"]);
    assert.deepEqual(message.split("\n").slice(0, 3), [
      "Workflow Signup has changed: at step 2 the history has task Step, and the code asked for it with a different input.",
      'Recorded: task Step("c")',
      'Asked for: task Step("b")',
    ]);
    assert.ok(firstFrame(stack).includes(`releases.mjs:${lineWith("new Step(name)")}:`), stack);
    assert.deepEqual(detail, { step: 2, recorded: 'task Step("c")', asked: 'task Step("b")' });
    assert.equal((await agent.stop()).stdout, "");

    const result = run.result();
    const mended = await release(t, api, VERSIONS);
    await api.post(`/v1/instances/${run.id}/retry`, {});
    assert.equal(await result, "a,c");
    assert.equal((await mended.stop()).stdout, "last\n");
  });

  for (const [change, after, asked, place] of [
    ["asks for a step in a list", "a,greet", 'task Greet("ann")', "new Greet("],
    ["asks for nothing", "a,hang", null, "new Step(name)"],
    ["never asks for anything", "hang", null, 'Workflow("Signup"'],
  ]) {
    test(`has the user's line when the code ${change}`, async (t) => {
      const { detail, stack } = await incidentAfter(t, "a,c", after);
      assert.equal(detail.asked, asked);
      assert.ok(firstFrame(stack).includes(`releases.mjs:${lineWith(place)}:`), stack);
    });
  }

  test("comes of code that ends too early", async (t) => {
    const { message, detail } = await incidentAfter(t, "a,c", "a,return");
    assert.match(message, /has task Step, but the code asked for the end of the workflow\.\n/);
    assert.deepEqual(detail, { step: 2, recorded: 'task Step("c")', asked: "complete" });
  });

  test("names the build to keep when an instance from before the versions fits none", async (t) => {
    const { api, run, message, detail, stack } = await incidentAfter(t, "a,b", "V1=z V2=a,c");
    assert.deepEqual(message.split("\n").slice(0, 4), [
      "An instance of Signup began before there were versions, ran on build a,b and fits none of V1, V2.",
      "V2 fits furthest, to step 2.",
      'Recorded: task Step("b")',
      'Asked for: task Step("c")',
    ]);
    assert.ok(firstFrame(stack).includes(`releases.mjs:${lineWith("new Step(name)")}:`), stack);
    const difference = { step: 2, recorded: 'task Step("b")', asked: 'task Step("c")' };
    assert.deepEqual(detail, { ...difference, versions: ["V1", "V2"], recordedBy: "a,b" });
    assert.equal((await dryRun(api)).failures[0].message, message);
    await api.post(`/v1/instances/${run.id}/retry`, {});
    assert.equal((await incidentOf(api, run)).message, message);
  });

  test("shows the data of a job with init, and a wait in words", async (t) => {
    const { detail } = await incidentAfter(t, "a", "a,mail");
    assert.deepEqual(detail, { step: 2, recorded: "wait for Go", asked: 'task Mail({"to":"ann"})' });
  });

  test("is in one group with all of the same change, whatever their inputs", async (t) => {
    const { api } = await stage(t, { agent: false });
    const runs = await parkOn(t, api, "a,c", "ann", "bob", "cleo");
    await release(t, api, "a,greet,c");
    for (const run of runs) await run.send("Go").then(() => incidentOf(api, run));
    const groups = await api.list("/v1/incidents");
    assert.deepEqual(
      groups.map(({ count, message }) => [count, message.split("\n")[0]]),
      [[3, "Workflow Signup has changed: at step 2 the history has task Step, but the code asked for task Greet."]],
    );
  });
});

test("an instance from before the versions takes the first that it fits, and its history says so", async (t) => {
  const { api } = await stage(t, { agent: false });
  const runs = [];
  for (const code of ["a,c", "a,b,c", VERSIONS]) runs.push(...(await parkOn(t, api, code, code)));
  await release(t, api, VERSIONS);
  assert.equal((await Signup.whereId("a,b,c").find()).name, "V2");
  assert.deepEqual(await finish(runs), ["a,c", "a,b,c", "z"]);
  const chosen = (await Promise.all(runs.map((run) => entriesOf(api, run, "VersionChosen")))).flat();
  assert.deepEqual(
    chosen.map(({ version, message }) => [version, message]),
    [
      ["V1", "It began before the workflow had versions, so it takes the first."],
      [
        "V2",
        "It began before the workflow had versions. Its history does not fit V1 (at step 2), and V2 is the first that it fits.",
      ],
    ],
  );
  assert.deepEqual(await Promise.all(runs.map(async (run) => (await run.status()).version)), ["V1", "V2", "V3"]);
});

test("in a rolling release, an instance goes only to an agent that has its version", async (t) => {
  const { api } = await stage(t, { agent: false });
  const people = (prefix) => Array.from({ length: 10 }, (_, index) => prefix + index);
  const early = await parkOn(t, api, "V1=a", ...people("early"));
  const [stranded, ...late] = await parkOn(t, api, "V1=a V2=b", "stranded", ...people("late"));

  await release(t, api, "V1=a", "old");
  const newAgent = await release(t, api, "V1=a V2=b", "new");
  const during = await signUp(api, ...people("during"));
  assert.deepEqual(await finish([...early, ...late]), [...early.map(() => "a"), ...late.map(() => "b")]);
  for (const [index, result] of (await finish(during)).entries()) {
    assert.equal((await during[index].status()).version, { a: "V1", b: "V2" }[result]);
  }

  await newAgent.stop();
  await stranded.send("Go");
  assert.deepEqual(await finish(await signUp(api, "meanwhile")), ["a"]);
  const { state, waitingFor } = await api.get(`/v1/instances/${stranded.id}`);
  assert.equal(state, "running");
  assert.equal(waitingFor.find(({ type }) => type === "decision").served, false);
  await release(t, api, "V1=a V2=b");
  assert.equal(await stranded.result(), "b");
  assert.deepEqual(await api.list("/v1/incidents"), []);
});

test("a dry run counts what the connected agents can replay, and changes nothing", async (t) => {
  const { api } = await stage(t, { agent: false });
  const many = Array.from({ length: 100 }, (_, index) => `lead${index}`);
  const [poisoned, ...clean] = await parkOn(t, api, "a,c", "poisoned", ...many);
  const lost = await parkOn(t, api, "a,b", "ann", "bob");
  const faulty = await release(t, api, "x");
  const runs = [poisoned, ...clean, ...lost];
  await Promise.all(runs.map((run) => run.send("Go", run === poisoned ? "poison" : "")));
  for (const run of runs) await incidentOf(api, run);
  assert.deepEqual(await dryRun(api).then(({ clean, failing }) => [clean, failing]), [0, 103]);
  await faulty.stop();
  assert.equal((await dryRun(api)).unserved, 103);

  const agent = await release(t, api, "V1=a,c V2=z");
  const before = await api.history(clean[0].id);
  const { failures, ...counts } = await dryRun(api);
  assert.deepEqual(counts, { clean: 100, failing: 3, unchecked: 0, steps: 0, unserved: 0, paused: 0 });
  assert.deepEqual(failures.map(({ kind, count }) => `${kind} ${count}`).sort(), [
    "ModifiedDecider 2",
    "WorkflowError 1",
  ]);
  assert.deepEqual(await api.history(clean[0].id), before);
  assert.equal((await agent.stop()).stdout, "");
});
