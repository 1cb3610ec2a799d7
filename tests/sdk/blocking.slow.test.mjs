import assert from "node:assert/strict";
import { test } from "node:test";
import { Via } from "./fixtures/tasks.mjs";
import { entriesOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("tasks.mjs");
const LONGER_THAN_A_LEASE = 11;

test("a task that blocks the event loop is not taken for dead", async (t) => {
  const { api } = await stage(t);
  const run = await Via("Blocking", LONGER_THAN_A_LEASE).dispatch();
  assert.equal(await run.result(), 1);
  assert.deepEqual(await entriesOf(api, run, "TaskLost"), []);
});
