import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { test } from "node:test";
import { configure, Errors } from "pawl";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { defer, ROOT, run as runProcess, startServer } from "../support/index.mjs";
import { Relay } from "./fixtures/common.mjs";

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

const runScript = (script, env) => runProcess(process.execPath, ["-e", script], { cwd: ROOT, env });

test("a client exits by itself, after the dispatches that it did not await", async (t) => {
  const server = await startServer(t);
  const script = `
    const { Client, Workflow } = require("pawl");
    const Job = Workflow.remote("Job");
    Client.init("shop", "token", "test");
    Job(1).dispatch();
    setTimeout(() => Job(2).dispatch(), 100);`;
  assert.deepEqual(await runScript(script, server.env), { code: 0, signal: null, stdout: "", stderr: "" });
  assert.equal((await server.in("shop.test").list("/v1/instances")).length, 2);
});

test("with no server, a call fails with advice", async (t) => {
  const server = await startServer(t);
  await server.stop();
  const script = 'require("pawl").Workflow.remote("Job")().dispatch()';
  const { code, stderr } = await runScript(script, { ...server.env, PAWL_TIMEOUT: "0.1" });
  assert.equal(code, 1);
  assert.match(stderr, /No Pawl server answered at http:\S+ for 0.1 s .*ECONNREFUSED.*pawl serve/);
});

test("calls ride out a restart", async (t) => {
  const server = await startServer(t);
  configure({ url: server.url });
  await Relay(0).dispatch();
  const before = Array.from({ length: 200 }, () => Relay(1).dispatch());
  await server.kill();
  const during = Array.from({ length: 200 }, () => Relay(2).dispatch());
  await server.start();
  const runs = await Promise.all([...before, ...during]);
  assert.equal(new Set(runs.map(({ id }) => id)).size, 400);
  assert.equal((await server.list("/v1/instances")).length, 401);
});

test("a call whose reply was lost applies once", async (t) => {
  const server = await startServer(t);
  let losesReply = false;
  const proxy = createTcpServer((client) => {
    const upstream = connect(server.port, "127.0.0.1");
    const cut = () => [client, upstream].forEach((socket) => socket.destroy());
    defer(t, cut);
    client.on("error", cut).pipe(upstream).on("error", cut);
    upstream.on("data", (bytes) => {
      if (losesReply) cut();
      else client.write(bytes);
      losesReply = false;
    });
  });
  configure({ url: await listen(t, proxy) });
  await Relay().dispatch();
  losesReply = true;
  const run = await Relay().dispatch({ key: "once" });
  losesReply = true;
  await run.send("Ping");
  assert.equal((await server.list("/v1/instances")).length, 2);
  assert.equal((await server.history(run.id)).filter(({ type }) => type === "EventReceived").length, 1);
});

test("a call that gets 503 is repeated until the disk recovers, and applies once", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  configure({ url: server.url, timeout: 60 });
  const first = await Relay().dispatch();
  disk.suffer("sync-fails");
  const calls = Promise.all([Relay().dispatch(), first.send("Ping")]);
  await server.process.printed(/I\/O error/, "stderr");
  disk.recover();
  await calls;
  await server.restart({ crash: true });
  assert.equal((await server.list("/v1/instances")).length, 2);
  assert.equal((await server.history(first.id)).filter(({ type }) => type === "EventReceived").length, 1);
});

test("a call that gets 503 for longer than its timeout fails with the cause", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  configure({ url: server.url, timeout: 0.3 });
  disk.suffer("full");
  const expected = { name: "InternalZenatonError", status: 503, code: "storage", message: /disk is full/ };
  await assert.rejects(Relay().dispatch(), expected);
});

test("the token is sent as a bearer, and a refusal is final", async (t) => {
  const refuser = createServer((request, response) => {
    response.writeHead(401, { connection: "close" }).end(JSON.stringify({ detail: request.headers.authorization }));
  });
  const script = 'require("pawl").Workflow.remote("Job")().dispatch()';
  const { stderr } = await runScript(script, { PAWL_URL: await listen(t, refuser), PAWL_TOKEN: "example" });
  assert.match(stderr, /ExternalZenatonError: .* status 401: Bearer example/);
});

test("what waits for the server is bounded", async (t) => {
  const server = await startServer(t);
  await server.stop();
  configure({ url: server.url, timeout: 0 });
  const large = "x".repeat(30 * 1024 * 1024);
  const calls = await Promise.allSettled(Array.from({ length: 10 }, () => Relay(large).dispatch()));
  assert.ok(calls.every(({ reason }) => reason instanceof Errors.ZenatonError));
  assert.match(calls[8].reason.message, /No Pawl server answered/);
  assert.match(calls[9].reason.message, /256 MiB are waiting/);
});
