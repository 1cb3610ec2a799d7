import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { PAWL_BIN, Process, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { pluck, range, show, start, steer, tryPost } from "../support/shortcuts.mjs";

// Places in an SQLite file's header.
const USER_VERSION = 60;
const APPLICATION_ID = 68;

async function assertRefusesToServe(path, cause, listen = "127.0.0.1:0") {
  const attempt = new Process(PAWL_BIN, ["serve", "--listen", listen, "--store", `sqlite:${path}`]);
  attempt.printed(/listening/).then(
    () => attempt.kill(),
    () => {},
  );
  const { code, stderr } = await attempt.exited;
  assert.equal(code, 1, stderr);
  assert.match(stderr, cause);
}

test("without a token it listens only on loopback, and creates no store when it refuses", async (t) => {
  const path = join(tempDir(t), "pawl.db");
  for (const listen of ["0.0.0.0:0", "[::]:0"])
    await assertRefusesToServe(path, /pawl token create --role admin --store/, listen);
  await assertRefusesToServe(path, /HOST:PORT/, "127.0.0.1");
  assert.equal(existsSync(path), false);
});

test("a second server on the same file or port is refused, and the first goes on", async (t) => {
  const server = await startSqliteServer(t);
  const { id } = await start(server, "W");
  const link = join(tempDir(t), "link.db");
  symlinkSync(server.path, link);
  for (const path of [server.path, link]) await assertRefusesToServe(path, /in use by another Pawl server/);
  await assertRefusesToServe(join(tempDir(t), "other.db"), /already in use/, `127.0.0.1:${server.port}`);
  await steer(server, id, "pause");
  await server.restart({ crash: true });
  assert.equal((await show(server, id)).state, "paused");
});

test("a file that is foreign, newer or no database is refused and left as it is", async (t) => {
  const server = await startSqliteServer(t);
  await server.stop();
  const original = readFileSync(server.path);
  const withNumber = (offset, number) => {
    const copy = Buffer.from(original);
    copy.writeUInt32BE(number, offset);
    return copy;
  };
  for (const [bytes, cause] of [
    [withNumber(APPLICATION_ID, 0), /another program's database/],
    [withNumber(USER_VERSION, 1000), /a newer Pawl wrote it/],
    [Buffer.from("some notes\n".repeat(100)), /not a database/],
  ]) {
    writeFileSync(server.path, bytes);
    await assertRefusesToServe(server.path, cause);
    assert.ok(readFileSync(server.path).equals(bytes));
  }
  await assertRefusesToServe(join(tempDir(t), "missing", "pawl.db"), /missing.*No such file/);
});

test("SIGTERM answers long polls, closes connections with 1001 and exits with 0", async (t) => {
  const server = await startSqliteServer(t);
  const agent = await connectAgent(t, server, { workflows: ["W"] });
  const waiting = server.post("/v1/instances?wait=3600", { workflow: "W" });
  const { id } = await agent.takeTurn();
  const result = agent.request("result", id);
  await show(server, id);
  await agent.call("get", null, id);
  await server.stop();
  assert.equal((await waiting).state, "running");
  assert.equal((await result).status, 503);
  assert.equal(await agent.closed, 1001);
});

test("SIGTERM under load keeps exactly the starts that it acknowledged", async (t) => {
  const server = await startSqliteServer(t);
  const peer = await connect(t, server);
  const acknowledged = [];
  const overHttp = async () => (await tryPost(server, "/v1/instances", { workflow: "W" }).catch(() => {}))?.body.id;
  const overSocket = async () => (await peer.request("start", randomUUID(), "W")).result;
  const lanes = range(20).map(async (lane) => {
    for (let id; (id = await (lane % 2 ? overHttp() : overSocket()));) acknowledged.push(id);
  });
  await until(() => acknowledged.length > 200);
  await server.stop();
  await Promise.all(lanes);
  await server.start();
  assert.deepEqual(pluck(await server.list("/v1/instances"), "id").sort(), acknowledged.sort());
});

test("SIGTERM does not wait for a request that never ends", async (t) => {
  const server = await startSqliteServer(t);
  const unfinished = request(`${server.url}/v1/instances`, { method: "POST", headers: { expect: "100-continue" } });
  const failed = once(unfinished, "error");
  await once(unfinished, "continue");
  unfinished.write("{");
  await server.stop();
  assert.match((await failed)[0].code, /ECONNRESET|EPIPE/);
});
