import assert from "node:assert/strict";
import { test } from "node:test";
import { LongTurn, Via } from "./fixtures/tasks.mjs";
import { entriesOf, resultOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("tasks.mjs");
const LONGER_THAN_A_LEASE = 11;

test("a task that blocks the event loop is not taken for dead", async (t) => {
  const { api } = await stage(t);
  const run = await Via("Blocking", LONGER_THAN_A_LEASE).dispatch();
  assert.equal(await run.result(), 1);
  assert.deepEqual(await entriesOf(api, run, "TaskLost"), []);
});

test("nor is a long turn, on an agent that serves only workflows", async (t) => {
  const { agent } = await stage(t, { args: ["--only", "LongTurn"] });
  await resultOf(LongTurn(LONGER_THAN_A_LEASE));
  const { stdout, stderr } = await agent.stop();
  assert.equal(stdout, "turn\n");
  assert.doesNotMatch(stderr, /waiting for a server/);
});

test("an agent that stays blocked says so and ends", async (t) => {
  const { agent } = await stage(t, { args: ["--block-timeout", "2"] });
  await LongTurn(3600).dispatch();
  const { signal, stderr } = await agent.exited;
  assert.equal(signal, "SIGKILL");
  assert.match(stderr, /blocked the event loop for over 2 s/);
});
