// Connections that are idle, slow or too many, with TLS and without.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect as connectPlain } from "node:net";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { connect as connectTls } from "node:tls";
import { Authority } from "../support/certificates.mjs";
import { Api, defer, PAWL_BIN, Process, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";

const authority = new Authority({ after });
const SHORT = ["--request-timeout", "3", "--idle-timeout", "3"];
const HEAD = "HTTP/1.1\r\nHost: localhost\r\n";

/** `heard` is all that has come so far, and `ended` resolves to it. */
function open(t, { port, url }, { bare = false } = {}) {
  const address = { host: "127.0.0.1", port };
  const socket =
    url.startsWith("https") && !bare ? connectTls({ ...address, ca: authority.pem }) : connectPlain(address);
  defer(t, () => void socket.destroy());
  socket.heard = "";
  socket.setEncoding("latin1").on("data", (text) => (socket.heard += text));
  socket.ended = new Promise((resolve) => socket.on("error", () => {}).on("close", () => resolve(socket.heard)));
  return socket;
}

function drip(socket, start, drop) {
  socket.write(start);
  const timer = setInterval(() => socket.write(drop), 100);
  return socket.ended.finally(() => clearInterval(timer));
}

const kinds = { plain: (args) => ({ args }), TLS: (args) => authority.serving(undefined, args) };
const servers = {};
for (const [kind, options] of Object.entries(kinds)) servers[kind] = await startSqliteServer({ after }, options(SHORT));

describe("connections", { concurrency: true }, () => {
  test("an unfinished TLS handshake is closed", async (t) => {
    const start = Buffer.from([22, 3, 1, 16, 0]);
    assert.equal(await drip(open(t, servers.TLS, { bare: true }), start, "x"), "");
  });

  for (const [kind, server] of Object.entries(servers)) {
    test(`${kind}: one that is silent or idle is closed`, async (t) => {
      const [silent, idle] = [open(t, server, { bare: true }), open(t, server)];
      idle.write(`GET /healthz ${HEAD}\r\n`);
      assert.equal(await silent.ended, "");
      assert.match(await idle.ended, /^HTTP\/1.1 200 [^]*"ready"}\n$/);
    });

    test(`${kind}: a head or a body that drips is closed`, async (t) => {
      const [line, head, body] = await Promise.all([
        drip(open(t, server), `GET /healthz ${HEAD}\r\nGET /`, "x"),
        drip(open(t, server), `GET /healthz ${HEAD}`, "A: b\r\n"),
        drip(open(t, server), `POST /v1/instances ${HEAD}Content-Length: 100000\r\n\r\n`, " "),
      ]);
      assert.match(line, /"ready"}\n$/);
      for (const answer of [head, body]) assert.match(answer, /^HTTP\/1.1 408 [^]*came too slowly/);
    });

    test(`${kind}: an answer that is not read is given up`, async (t) => {
      const size = 12_000_000;
      const { id } = await server.post("/v1/instances", { workflow: "W", input: "x".repeat(size) });
      const socket = open(t, server);
      socket.write(`GET /v1/instances/${id} ${HEAD}\r\n`);
      await once(socket, "data");
      // Only a write tells a socket that does not read that it has been closed.
      const heard = await drip(socket.pause(), "", "\r\n");
      assert.ok(heard.length < size);
    });

    test(`${kind}: a steady upload, a long poll and a living WebSocket outlast a dead one`, async (t) => {
      const { id } = await server.post("/v1/instances", { workflow: "W" });
      const poll = open(t, server);
      poll.write(`GET /v1/instances/${id}?wait=3600 ${HEAD}\r\n`);
      const living = await connect(t, server);
      const upload = open(t, server);
      drip(upload, `POST /v1/instances ${HEAD}Transfer-Encoding: chunked\r\n\r\n`, `4000\r\n${" ".repeat(0x4000)}\r\n`);
      const dead = open(t, server);
      const upgrade =
        "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: x\r\nSec-WebSocket-Version: 13\r\n";
      dead.write(`GET /v1/connect ${HEAD}${upgrade}Sec-WebSocket-Protocol: pawl.v1\r\n\r\n`);
      assert.match(await dead.ended, /^HTTP\/1.1 101 /);
      await open(t, server, { bare: true }).ended;
      await living.start("W");
      assert.deepEqual([poll.destroyed, poll.heard, upload.destroyed, upload.heard], [false, "", false, ""]);
    });

    test(`${kind}: strangers that hold every place make room for clients`, async (t) => {
      const { args, ca } = kinds[kind](["--request-timeout", "3600", "--idle-timeout", "3600"]);
      const serve = ["serve", "--listen", "127.0.0.1:0", "--store", `sqlite:${join(tempDir(t), "pawl.db")}`, ...args];
      const child = new Process("sh", ["-c", 'ulimit -n 200 && exec "$@"', "sh", PAWL_BIN, ...serve]);
      defer(t, async () => assert.equal((await child.stop()).code, 0, child.stderr));
      const [url, port] = await child.printed(/https?:\/\/127\.0\.0\.1:(\d+)(?=\n)/);
      const api = new Api({ urls: [url], ca });
      const peer = await connect(t, api);
      const strangers = Array.from({ length: 300 }, () => open(t, { url, port }, { bare: true }));
      await until(() => strangers.filter(({ destroyed }) => destroyed).length > 150);
      await api.post("/v1/instances", { workflow: "W" });
      await peer.start("W");
      assert.match(child.stderr, /closing connections to make room/);
      if (ca) return;
      let refusal;
      while (!refusal) await connect(t, api).catch((error) => (refusal = error));
      assert.match(refusal.message, /503/);
      await peer.start("W");
    });
  }
});
