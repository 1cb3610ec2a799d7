import assert from "node:assert/strict";
import { test } from "node:test";
import { Signup } from "./fixtures/releases.mjs";
import { incidentOf, sharedServer, waitingFor } from "./stage.mjs";

const stage = await sharedServer("releases.mjs");

/** Starts an instance on one release, and stops that release while the instance waits. */
async function parkOn(t, api, release) {
  const agent = await stage.agentFor(t, api, { env: { RELEASE: release } });
  const run = await Signup().dispatch({ key: release });
  await waitingFor(api, run, "event");
  await agent.stop();
  return run;
}

test("changed code is a ModifiedDecider incident, which a Version mends", async (t) => {
  const { api } = await stage(t, { agent: false });
  const run = await parkOn(t, api, "first");
  const faulty = await stage.agentFor(t, api, { env: { RELEASE: "inserted" } });
  await run.send("Go");
  const { kind, message, stack, detail } = await incidentOf(api, run);
  assert.equal(kind, "ModifiedDecider");
  assert.deepEqual(message.split("\n").slice(0, 3), [
    "Workflow Signup has changed: at step 2 the history has task Step, and the code asked for it with a different input.",
    'Recorded: task Step("c")',
    'Asked for: task Step("b")',
  ]);
  assert.match(stack, /fixtures\/releases\.mjs:8:/);
  assert.deepEqual(detail, { step: 2, recorded: 'task Step("c")', asked: 'task Step("b")' });
  assert.equal((await faulty.stop()).stdout, "");

  const result = run.result();
  const mended = await stage.agentFor(t, api);
  await api.post(`/v1/instances/${run.id}/retry`, {});
  assert.equal(await result, "a,c");
  assert.equal((await mended.stop()).stdout, "last\n");
});

test("code that ends too early is a ModifiedDecider incident too", async (t) => {
  const { api } = await stage(t, { agent: false });
  const run = await parkOn(t, api, "first");
  await stage.agentFor(t, api, { env: { RELEASE: "shortened" } });
  await run.send("Go");
  assert.deepEqual((await incidentOf(api, run)).detail, { step: 2, recorded: 'task Step("c")', asked: "complete" });
});

test("an instance from before the versions takes the first that it fits, and a new one the last", async (t) => {
  const { api } = await stage(t, { agent: false });
  const runs = [];
  for (const release of ["first", "inserted", "versioned"]) runs.push(await parkOn(t, api, release));
  await stage.agentFor(t, api);
  assert.equal((await Signup.whereId("inserted").find()).name, "SignupV2");
  for (const run of runs) await run.send("Go");
  assert.deepEqual(await Promise.all(runs.map((run) => run.result())), ["a,c", "a,b,c", "z"]);
  const statuses = await Promise.all(runs.map((run) => run.status()));
  assert.deepEqual(
    statuses.map(({ workflow, version }) => `${workflow} ${version}`),
    ["Signup SignupV1", "Signup SignupV2", "Signup SignupV3"],
  );
});
