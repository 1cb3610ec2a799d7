import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { test } from "node:test";
import { defer, startServer, until } from "../support/index.mjs";
import { connect, connectAgent, pack } from "../support/peer.mjs";
import { MIB, claim, jsonOfSize, range, show } from "../support/shortcuts.mjs";
import { openSockets, peakMemory } from "../support/usage.mjs";
import { setTimeout } from "node:timers/promises";

// Each test asks for several times this much.
const GROWTH_MIB_MAX = 400;

/** A server whose freed memory is not kept in the sanitizer's quarantine. */
async function startMeasured(t) {
  const server = await startServer(t, { env: { ASAN_OPTIONS: "quarantine_size_mb=1" } });
  const other = await connect(t, server);
  const serveOthers = async () => {
    for (let count = 0; count < 20; count++) await show(server, await other.start("Bystander"));
  };
  const assertBounded = async (during) => {
    const before = peakMemory(server.process.pid);
    await during();
    await serveOthers();
    const growth = peakMemory(server.process.pid) - before;
    t.diagnostic(`grew by ${Math.round(growth)} MiB`);
    assert.ok(growth < GROWTH_MIB_MAX, `the server grew by ${growth} MiB`);
  };
  return { server, other, serveOthers, assertBounded };
}

/** Writes `count` times, but gives up once a write stays unsent while others are served. Resolves to the writes made. */
async function writeUntilBlocked(write, count, serveOthers) {
  for (let made = 1; made <= count; made++) {
    let isSent = false;
    const sent = new Promise((resolve) => write(resolve)).then(() => (isSent = true));
    await Promise.race([sent, setTimeout(500)]);
    if (!isSent) await serveOthers();
    if (!isSent) return made;
  }
  return count;
}

async function finishedTask(server, size) {
  const { id } = await server.post("/v1/tasks", { name: "Large" });
  await server.post(`/v1/tasks/${(await claim(server, "Large")).id}/complete`, `{"result":${jsonOfSize(size)}}`);
  return id;
}

test("a peer that floods requests and never reads is no longer read, and later gets every reply", async (t) => {
  const { server, serveOthers, assertBounded } = await startMeasured(t);
  const peer = await connect(t, server);
  const key = "k".repeat(1000);
  await peer.start("W", { key });
  peer.socket.pause();
  const frame = pack(Array(1000).fill(["get", 1e9, "W", key]));
  let frames;
  await assertBounded(async () => {
    frames = await writeUntilBlocked((done) => peer.socket.send(frame, done), 1500, serveOthers);
  });
  assert.ok(frames < 1500);
  peer.socket.resume();
  await until(() => peer.inbox.length === frames * 1000);
});

test("a peer that floods pings and never reads is no longer read", async (t) => {
  const { server, serveOthers, assertBounded } = await startMeasured(t);
  const peer = await connect(t, server);
  peer.socket.pause();
  const data = Buffer.alloc(125);
  const ping = (done) => range(1000).forEach((index) => peer.socket.ping(data, true, index === 999 ? done : undefined));
  await assertBounded(async () => assert.ok((await writeUntilBlocked(ping, 10000, serveOthers)) < 10000));
});

for (const name of ["get", "history"]) {
  test(`small "${name}" requests for large answers are refused while they go unread`, async (t) => {
    const { server, other, assertBounded } = await startMeasured(t);
    const id = await finishedTask(server, 4 * MIB);
    const peer = await connect(t, server);
    peer.socket.pause();
    let replies;
    await assertBounded(async () => {
      replies = peer.batch(
        Array(name === "get" ? 500 : 250).fill(name === "get" ? ["get", null, id] : ["history", id]),
      );
      await other.call("history", id);
    });
    peer.socket.resume();
    const codes = (await Promise.all(replies)).map(({ code }) => code ?? "ok");
    assert.deepEqual([...new Set(codes)].sort(), ["busy", "ok"]);
  });
}

test("HTTP clients that wait for a large result and never read it do not each get a copy", async (t) => {
  const { server, assertBounded } = await startMeasured(t);
  const { id } = await server.post("/v1/tasks", { name: "T" });
  const task = await claim(server, "T", { lease: 600 });
  const waits = range(300).map(() => request(`${server.url}/v1/instances/${id}?wait=600`, { agent: false }).end());
  const hangUp = () => waits.forEach((wait) => wait.on("error", () => {}).destroy());
  defer(t, hangUp);
  const answers = Promise.all(waits.map((wait) => once(wait, "response")));
  await assertBounded(async () => {
    await until(() => openSockets(server.process.pid) > waits.length);
    await show(server, id);
    await server.post(`/v1/tasks/${task.id}/complete`, `{"result":${jsonOfSize(8 * MIB)}}`);
    const statuses = (await answers).map(([response]) => response.statusCode);
    assert.deepEqual([...new Set(statuses)].sort(), [200, 503]);
    const pages = range(5).map(() => request(`${server.url}/v1/instances/${id}/history`, { agent: false }).end());
    waits.push(...pages);
    const pageAnswers = await Promise.all(pages.map((page) => once(page, "response")));
    assert.ok(pageAnswers.some(([response]) => response.statusCode === 503));
    await server.get("/healthz");
  });
  hangUp();
  assert.equal((await until(() => show(server, id))).result.length, 8 * MIB - 2);
});

for (const kind of ["task", "activate"]) {
  test(`an agent with much credit that does not read leaves each further "${kind}" to others`, async (t) => {
    const { server, other, serveOthers } = await startMeasured(t);
    const count = 8000;
    const offer = { workflows: ["Large"], tasks: ["Large"], credit: 1000000 };
    const input = jsonOfSize(8000);
    const startOne = () => (kind === "task" ? other.startTask("Large", { input }) : other.start("Large", { input }));
    const deaf = await connectAgent(t, server, offer);
    deaf.socket.pause();
    for (let made = 0; made < count; made += 100) await Promise.all(range(100).map(startOne));
    await serveOthers();
    const reader = await connectAgent(t, server, offer);
    await until(() => reader.inbox.length > count / 2);
    deaf.socket.resume();
    await until(() => new Set([...deaf.inbox, ...reader.inbox].map(([, id]) => id)).size === count);
  });
}
