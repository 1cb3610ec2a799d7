// More requests than the store commits. Each test asks for several times the memory that the server may take.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { Camunda, bpmn, rejected, typed } from "../support/camunda.mjs";
import { defer, until } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import {
  MIB,
  claim,
  countsOf,
  jsonOfSize,
  range,
  refused,
  show,
  start,
  tryGet,
  tryPost,
} from "../support/shortcuts.mjs";
import { peakMemory } from "../support/usage.mjs";

const POOL_MIB = 4;
const HTTP_REQUESTS = (POOL_MIB * 1024) / 32;
const OVERLOADED = /the server is overloaded/;

/** A server with small pools, whose freed memory is not kept in the sanitizer's quarantine. */
async function startSmall(t) {
  const options = { args: ["--request-memory", `${POOL_MIB}`], env: { ASAN_OPTIONS: "quarantine_size_mb=1" } };
  const { server, disk } = await startOnFaultyDisk(t, options);
  await start(server, "First");
  const before = peakMemory(server.process.pid);
  const metric = (name, pool) => server.metric(`${name}{pool="${pool}"}`);
  return {
    server,
    disk,
    refusals: (pool) => metric("overload_refusals_total", pool),
    untilFull: (pool) => until(async () => (await metric("pool_bytes", pool)) >= POOL_MIB * MIB),
    async untilEmpty() {
      for (const pool of ["requests", "waits", "buffers"]) await until(async () => !(await metric("pool_bytes", pool)));
    },
    assertGrowthUnder(most) {
      const growth = peakMemory(server.process.pid) - before;
      t.diagnostic(`grew by ${Math.round(growth)} MiB`);
      assert.ok(growth < most, `the server grew by ${growth} MiB`);
    },
  };
}

const connectMany = (t, server, count) => Promise.all(range(count).map(() => connect(t, server)));
const startRequest = (input) => ["start", randomUUID(), "W", null, input];

/** Checks that each reply is a success or a refusal for overload, and counts the first kind. */
function countAccepted(replies) {
  const refusals = replies.filter((reply) => !("result" in reply));
  for (const { status, code } of refusals) assert.deepEqual([status, code], [503, "busy"]);
  return replies.length - refusals.length;
}

test("on a stalled store, HTTP refuses starts at once and takes results, and nothing acknowledged is lost", async (t) => {
  const { server, disk, refusals, untilEmpty, assertGrowthUnder } = await startSmall(t);
  const camunda = new Camunda(server);
  await camunda.run(bpmn.straight("P", bpmn.external("work")));
  const fetch = { workerId: "w", maxTasks: 1, topics: [{ topicName: "work", lockDuration: 600_000 }] };
  const [external] = await camunda.post("/external-task/fetchAndLock", fetch);
  await server.post("/v1/tasks", { name: "T" });
  const task = await claim(server, "T", { lease: 600 });

  disk.suffer("sync-stalls");
  const first = range(HTTP_REQUESTS + 1).map(() => tryPost(server, "/v1/instances", { workflow: "W" }));
  await refused(Promise.race(first), 503, "busy", OVERLOADED);
  const input = "x".repeat(100_000);
  for (let round = 0; round < 10; round++) {
    const flood = range(40).flatMap(() => [
      refused(tryPost(server, "/v1/instances", { workflow: "W", input }), 503, "busy", OVERLOADED),
      rejected(camunda.request("POST", "/process-definition/key/P/start", { variables: typed({ input }) }), 503),
    ]);
    await Promise.all(flood);
  }
  const draining = [
    tryPost(server, `/v1/tasks/${task.id}/complete`, { result: 7 }),
    camunda.request("POST", `/external-task/${external.id}/complete`, { workerId: "w" }),
    server.request("DELETE", "/v1/tokens/none"),
  ];
  await server.get("/v1/openapi.json");
  assert.deepEqual(await server.get("/healthz"), { status: "ready" });
  await (await connect(t, server)).call("pulse", null);
  assert.equal(await refusals("requests"), 801);
  assertGrowthUnder(32);

  disk.recover();
  const statuses = (answers) => Promise.all(answers.map(async (answer) => (await answer).status));
  assert.deepEqual(await statuses(draining), [204, 204, 404]);
  assert.equal((await statuses(first)).filter((status) => status === 201).length, HTTP_REQUESTS);
  await untilEmpty();
  await start(server, "W");
  await server.restart({ crash: true });
  assert.deepEqual(await countsOf(server, "W"), { running: HTTP_REQUESTS + 1 });
  assert.deepEqual(await countsOf(server, "P"), { completed: 1 });
  assert.equal((await show(server, task.instance)).result, 7);
});

test("on a stalled store, many connections are held back or refused, but an agent's result is taken", async (t) => {
  const { server, disk, refusals, untilFull, untilEmpty, assertGrowthUnder } = await startSmall(t);
  const agent = await connectAgent(t, server, { tasks: ["T"] });
  await agent.startTask("T");
  const task = await agent.takeTask();
  const peers = await connectMany(t, server, 100);

  disk.suffer("sync-stalls");
  const input = jsonOfSize(2000);
  const flood = (peer) => Promise.all(peer.batch(range(200).map(() => startRequest(input))));
  const batches = peers.map(flood);
  assert.equal(countAccepted(await Promise.race(batches)), 0);
  await untilFull("requests");
  await until(async () => (await refusals("requests")) >= 90 * 200);
  await refused(tryPost(server, "/v1/instances", { workflow: "W" }), 503, "busy", OVERLOADED);
  const completed = agent.call("complete", ...task.ref, "7");
  await agent.call("pulse", agent.agent);
  assertGrowthUnder(72);

  disk.recover();
  await completed;
  const accepted = countAccepted((await Promise.all(batches)).flat());
  await untilEmpty();
  await server.restart({ crash: true });
  assert.deepEqual(await countsOf(server, "W"), { running: accepted });
  assert.equal((await show(server, task.id)).result, 7);
});

test("the requests of connections that have closed still count", async (t) => {
  const { server, disk, untilEmpty } = await startSmall(t);
  disk.suffer("sync-stalls");
  let isRefused = false;
  for (let round = 0; round < 20 && !isRefused; round++) {
    const peer = await connect(t, server);
    const replies = peer.batch([...range(200).map(() => startRequest()), ["pulse", null]]);
    isRefused = (await Promise.race(replies)).code === "busy";
    await peer.close();
  }
  assert.ok(isRefused);
  disk.recover();
  await untilEmpty();
});

test("one connection with far more starts than fit is slowed down, and never refused", async (t) => {
  const { server, refusals } = await startSmall(t);
  const replies = await Promise.all((await connect(t, server)).batch(range(5000).map(() => startRequest())));
  assert.deepEqual([countAccepted(replies), await refusals("requests")], [5000, 0]);
});

test("large frames from many connections take turns, and all are answered", async (t) => {
  const { server, untilEmpty, assertGrowthUnder } = await startSmall(t);
  const peers = await connectMany(t, server, 40);
  const padding = Buffer.alloc(3 * MIB);
  const replies = await Promise.all(peers.map((peer) => peer.request("pulse", null, padding)));
  assert.equal(countAccepted(replies), 40);
  assertGrowthUnder(56);
  await untilEmpty();
});

test("large starts that have filled the pools on a stalled store are all answered once it is back", async (t) => {
  const { server, disk, refusals, untilEmpty, assertGrowthUnder } = await startSmall(t);
  const peers = await connectMany(t, server, 60);
  disk.suffer("sync-stalls");
  const input = jsonOfSize(MIB / 4);
  const replies = peers.flatMap((peer) => range(6).map(() => peer.request(...startRequest(input))));
  await until(async () => (await refusals("requests")) >= 300);
  assertGrowthUnder(64);
  disk.recover();
  const accepted = countAccepted(await Promise.all(replies));
  await untilEmpty();
  assert.deepEqual(await countsOf(server, "W"), { running: accepted });
});

test("a value that is larger than a pool is taken, but unread copies of it do not pile up", async (t) => {
  const { server, refusals, untilEmpty, assertGrowthUnder } = await startSmall(t);
  const { id } = await server.post("/v1/tasks", { name: "T" });
  await server.post(`/v1/tasks/${(await claim(server, "T")).id}/complete`, `{"result":${jsonOfSize(8 * MIB)}}`);
  const peers = await connectMany(t, server, 40);
  for (const peer of peers) peer.socket.pause();
  const replies = peers.map((peer) => peer.request("get", null, id));
  await until(async () => (await refusals("buffers")) >= 30);
  await start(server, "Small");
  assertGrowthUnder(150);
  for (const peer of peers) peer.socket.resume();
  assert.ok(countAccepted(await Promise.all(replies)) >= 1);
  await untilEmpty();
  assert.equal((await show(server, id)).result.length, 8 * MIB - 2);
});

test("too many waiters are refused, while starts and polls go on", async (t) => {
  const { server, untilFull, untilEmpty } = await startSmall(t);
  const { id } = await start(server, "Awaited");
  const streams = await Promise.all(range(HTTP_REQUESTS / 2).map(() => server.open("GET", "/v1/live")));
  defer(t, () => streams.forEach((stream) => stream.destroy()));
  const peer = await connect(t, server);
  const results = peer.batch(range(3000).map(() => ["result", id]));
  await untilFull("waits");
  await refused(tryGet(server, `/v1/instances/${id}?wait=600`), 503, "busy", /too many requests are waiting/);
  await refused(tryGet(server, "/v1/live"), 503, "busy", OVERLOADED);
  await server.post("/v1/tasks", { name: "T" });
  await claim(server, "T");

  await server.post(`/v1/instances/${id}/kill`);
  assert.equal(countAccepted(await Promise.all(results)), (POOL_MIB * 1024) / 2);
  for (const stream of streams) stream.destroy();
  await untilEmpty();
});
