import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { claim, show, start } from "../support/shortcuts.mjs";
import { startOnFaultyDisk } from "./faulty-disk.mjs";

/**
 * Runs `act` while syncs stall, and asserts that none of the promises that it returns settles and that `peer` is sent
 * nothing. Then lets the syncs return, and resolves to the promises' values.
 */
async function assertHeldBack({ server, disk }, peer, act) {
  disk.suffer("sync-stalls");
  const promises = act();
  const early = [];
  promises.forEach((promise) => promise.then((value) => early.push(value)));
  await disk.untilStalled();
  // These need no disk, and give the server many passes in which to say too much.
  for (let count = 0; count < 20; count++) await Promise.all([server.get("/healthz"), peer.call("pulse")]);
  assert.deepEqual([early, peer.inbox], [[], []]);
  disk.recover();
  return Promise.all(promises);
}

test("no reply, turn, task, result or abort leaves before its sync returns", async (t) => {
  const stage = await startOnFaultyDisk(t);
  const { server } = stage;
  const agent = await connectAgent(t, server, { workflows: ["W"], tasks: ["T"] });
  const heldBack = (act) => assertHeldBack(stage, agent, act);

  const [{ id }] = await heldBack(() => [start(server, "W")]);
  const turn = await agent.takeTurn();
  const [, polled] = await heldBack(() => [
    agent.decide(turn, [
      ["task", "T"],
      ["task", "Remote"],
    ]),
    claim(server, "Remote"),
  ]);
  const { ref } = await agent.takeTask();
  await heldBack(() => [server.post(`/v1/tasks/${polled.id}/complete`)]);
  const last = await agent.takeTurn();
  const [, { result }, { state }] = await heldBack(() => [
    agent.decide(last, [["complete", null, null, "1"]], [2]),
    agent.request("result", id),
    server.get(`/v1/instances/${id}?wait=600`),
  ]);
  assert.deepEqual([result[5], state], ["1", "completed"]);
  assert.deepEqual(await agent.take("abort"), [...ref, "cancelled"]);
});

test("a repeat, a refusal or a read that rests on an unsynced write waits for it", async (t) => {
  const stage = await startOnFaultyDisk(t);
  const peer = await connect(t, stage.server);
  const [first, repeat, rival, read] = await assertHeldBack(stage, peer, () =>
    peer.batch([
      ["start", "a", "W", "k"],
      ["start", "a", "W", "k"],
      ["start", "b", "W", "k"],
      ["get", "W", "k"],
    ]),
  );
  assert.deepEqual([repeat.result, rival.id, read.result[0]], Array(3).fill(first.result));
});

test("SIGTERM waits for a sync in flight, and answers its request", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  const peer = await connect(t, server);
  disk.suffer("sync-stalls");
  const starting = peer.start("W");
  await peer.call("pulse");
  await disk.untilStalled();
  const stopping = server.stop();
  await until(() =>
    server.get("/healthz").then(
      () => false,
      () => true,
    ),
  );
  disk.recover();
  await stopping;
  await server.start();
  assert.equal((await show(server, await starting)).state, "running");
});
