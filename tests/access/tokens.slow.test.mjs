import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { createConnection } from "node:net";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { Api, defer, PAWL_BIN, Process, run, startServer, startSqliteServer, tempDir } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { holdOpen, statusOf } from "./holding.mjs";

const server = await startServer({ after }, { secured: true });

async function pawl(options, ...args) {
  const { code, stdout, stderr } = await run(PAWL_BIN, args, options);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function refusal(api, method, path, body) {
  const answer = await api.request(method, path, { body });
  return `${answer.status} ${answer.body?.detail}`;
}

test("the first token closes an open server, for good", async (t) => {
  const open = await startSqliteServer(t);
  assert.equal((await open.withToken("anything").get("/v1/whoami")).open, true);
  for (const body of [{ role: "viewer" }, { role: "admin", namespaces: ["shop"] }])
    assert.match(await refusal(open, "POST", "/v1/tokens", body), /^400 .* must have the role admin, in all/);
  const held = await holdOpen(t, open);
  const admin = await open.as("admin");
  await held.ended();
  assert.equal(await statusOf(open), 401);
  assert.deepEqual(await admin.list("/v1/namespaces"), []);
  for (const path of ["/v1/instances", "/v1/workflows", "/v1/deployments"])
    assert.deepEqual(await admin.list(path), []);
  assert.doesNotMatch((await admin.request("GET", "/metrics")).text, /pawl\.(tokens|catalog)/);

  await open.restart({ crash: true });
  assert.deepEqual([await statusOf(open), await statusOf(admin)], [401, 200]);
  const folder = dirname(open.path);
  const stored = Buffer.concat(readdirSync(folder).map((name) => readFileSync(join(folder, name))));
  assert.deepEqual([stored.includes(admin.tokenId), stored.includes(admin.token.slice(-64))], [true, false]);

  assert.equal((await admin.request("DELETE", `/v1/tokens/${admin.tokenId}`)).status, 204);
  await open.restart();
  assert.deepEqual([await statusOf(open), await statusOf(admin)], [401, 401]);
});

test("damage to the tokens does not open the server", async (t) => {
  const damaged = await startSqliteServer(t, { secured: true });
  await damaged.stop();
  const bytes = readFileSync(damaged.path);
  const name = `token/${damaged.token.split("_")[1]}`;
  assert.ok(bytes.includes(name));
  for (let at; (at = bytes.indexOf(name)) >= 0;) bytes.fill(0xc1, at - 2, at + name.length);
  writeFileSync(damaged.path, bytes);
  for (let round = 0; round < 2; round++) {
    await damaged.restart();
    for (const api of [damaged, damaged.withToken(undefined)])
      assert.match(await refusal(api, "GET", "/v1/whoami"), /^500 the store's record of tokens is damaged/);
  }
});

test("the body of a request that needs no token is not kept", async () => {
  const body = Buffer.alloc(15 * 2 ** 20);
  const sending = request(`${server.url}/`, { method: "POST", headers: { "content-length": body.length + 1 } });
  await new Promise((resolve) => sending.write(body, resolve));
  const held = await server.metric('pool_bytes{pool="buffers"}');
  const [answer] = await once(sending.end("x"), "response");
  assert.equal(answer.resume().statusCode, 405);
  assert.ok(held < 2 ** 20, `${held} bytes were kept`);
});

test("refused strangers that stay connected hold few descriptors", async (t) => {
  const descriptors = () => readdirSync(`/proc/${server.process.pid}/fd`).length;
  const before = descriptors();
  const ended = Array.from({ length: 100 }, () => {
    const socket = createConnection({ host: "127.0.0.1", port: server.port, allowHalfOpen: true });
    defer(t, () => void socket.destroy());
    socket.write("POST /v1/instances HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000\r\n\r\n");
    return once(socket.resume(), "end");
  });
  await Promise.all(ended);
  await statusOf(server);
  assert.ok(descriptors() - before < 32, `${descriptors() - before} more are open`);
});

test("SIGHUP does not end a server that has no terminal", async () => {
  server.process.signal("SIGHUP");
  assert.equal(await statusOf(server), 200);
});

test("a token is a bearer's, or a Basic password, and only the whole of it counts", async () => {
  const { token } = await server.as("viewer");
  const status = async (authorization) =>
    (await server.request("GET", "/v1/whoami", { headers: { authorization } })).status;
  for (const good of [
    `Bearer ${token}`,
    `bearer  ${token}`,
    `Basic ${btoa(`demo:${token}`)}`,
    `Basic ${btoa(`:${token}`)}`,
  ])
    assert.equal(await status(good), 200, good);
  const changed = token.slice(0, -1) + (token.endsWith("0") ? "1" : "0");
  const bad = [changed, token.slice(0, -1), `${token}0`, ""].map((text) => `Bearer ${text}`);
  for (const header of [
    ...bad,
    token,
    "Basic",
    "Basic =",
    "Basic %%%",
    `Basic ${btoa(token)}`,
    `Basic ${btoa(`${token}:`)}`,
  ])
    assert.equal(await status(header), 401, header);
  assert.equal((await server.withToken(undefined).request("GET", `/v1/whoami?token=${token}`)).status, 401);
});

test("a request that names no namespace is in its token's, if that has one", async () => {
  const { id } = await (await server.as("client", ["home"])).in(undefined).post("/v1/instances", { workflow: "W" });
  assert.equal((await server.in("home").get(`/v1/instances/${id}`)).id, id);
  const wide = (await server.as("client", ["home", "away", "home"])).in(undefined);
  assert.match(await refusal(wide, "GET", "/v1/instances"), /^403 .*"default", but only for "home", "away"$/);
  assert.deepEqual((await wide.get("/v1/whoami")).namespaces, ["home", "away"]);
});

test("an admin of some namespaces has to do only with tokens within them", async () => {
  const admin = await server.as("admin", ["a", "b"]);
  const outside = await server.as("viewer", ["a", "c"]);
  const inside = await admin.as("agent", ["b"]);
  for (const namespaces of [undefined, ["c"], ["a", "c"]])
    assert.match(await refusal(admin, "POST", "/v1/tokens", { role: "viewer", namespaces }), /^403 /);
  const ids = (await admin.list("/v1/tokens?limit=1")).map(({ id }) => id);
  assert.deepEqual(ids, [admin.tokenId, inside.tokenId].sort());
  assert.match(await refusal(admin, "DELETE", `/v1/tokens/${outside.tokenId}`), /^404 /);
  assert.match(await refusal(admin, "DELETE", `/v1/tokens/${inside.tokenId}`), /^204 /);
  assert.deepEqual([await statusOf(outside), await statusOf(inside)], [200, 401]);
});

test("a bad wish for a token is refused", async () => {
  for (const [body, complaint] of [
    [{}, /role/],
    [{ role: "root" }, /viewer/],
    [{ role: "viewer", namespaces: [] }, /namespaces/],
    [{ role: "viewer", namespaces: [7] }, /namespaces/],
    [{ role: "viewer", namespaces: ["\x7fpawl.tokens"] }, /control character/],
    [{ role: "viewer", expires: "2001-01-01T00:00:00Z" }, /expired already/],
  ]) {
    const answer = await refusal(server, "POST", "/v1/tokens", body);
    assert.match(answer, /^400 /);
    assert.match(answer, complaint);
  }
});

test("a store has at most 1,000 tokens, and a token 100 namespaces", async (t) => {
  const full = await startSqliteServer(t, { secured: true });
  const namespaces = Array.from({ length: 101 }, (_, i) => `n${i}`);
  assert.match(await refusal(full, "POST", "/v1/tokens", { role: "viewer", namespaces }), /^400 .* at most 100/);
  const { tokenId } = await full.as("viewer", namespaces.slice(1));
  for (let made = 2; made < 1000; made++) await full.as("viewer");
  assert.match(await refusal(full, "POST", "/v1/tokens", { role: "viewer" }), /^413 there are 1000 tokens/);
  await full.request("DELETE", `/v1/tokens/${tokenId}`);
  await full.as("viewer");
});

test("a revocation ends that token's connections, waits and streams, and no others", async (t) => {
  const [doomed, spared] = [await server.as("agent", ["revoked"]), await server.as("agent", ["revoked"])];
  const held = await holdOpen(t, doomed);
  const peer = await connect(t, spared);
  const upload = request(`${doomed.url}/v1/instances`, {
    method: "POST",
    headers: { ...doomed.headers, expect: "100-continue" },
  });
  upload.flushHeaders();
  await once(upload, "continue");
  await server.request("DELETE", `/v1/tokens/${doomed.tokenId}`);
  assert.equal(await statusOf(doomed), 401);
  await held.ended();
  const [answer] = await once(upload.end('{"workflow": "Late"}'), "response");
  assert.equal(answer.resume().statusCode, 401);
  assert.deepEqual(await spared.list("/v1/instances?workflow=Late"), []);
  await peer.start("W");
});

test("so does its expiry", async (t) => {
  // On a slow machine it may expire before it has connected.
  for (let life = 500; ; life *= 4) {
    const api = await server.as("viewer", undefined, { expires: new Date(Date.now() + life) });
    const peer = await connect(t, api).catch((error) => assert.match(error.message, /response: 401|hang up/));
    if (!peer) continue;
    assert.deepEqual(await peer.take("error"), [0, 401, "unauthorized", "the token has expired"]);
    assert.equal(await refusal(api, "GET", "/v1/whoami"), "401 the token has expired");
    return;
  }
});

test("the command line makes, lists and revokes tokens", async () => {
  const options = { env: server.env };
  const wish = ["--role", "agent", "--namespace", "x", "--namespace", "y", "--name", "night shift", "--expires", "2d"];
  const printed = await pawl(options, "token", "create", ...wish);
  const [token, id] = /^pawl_([0-9a-f]{12})_[0-9a-f]{64}(?=\n$)/.exec(printed);
  const row = new RegExp(`^${id} +night shift +agent +\\S+ +\\S+Z +\\["x","y"\\]$`, "m");
  assert.match(await pawl(options, "token", "list"), row);
  assert.match(await pawl({ env: server.withToken(token).env }, "whoami"), row);
  assert.equal(await pawl(options, "token", "revoke", id), `${id} is revoked\n`);
  const { code, stderr } = await run(PAWL_BIN, ["list"], { env: server.withToken(token).env });
  assert.equal(code, 1);
  assert.match(stderr, /has been revoked/);
});

test("on any other address than loopback it starts only after the command that it prints", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, "pawl.conf"), "store: sqlite:it's here.db\n");
  const store = "sqlite:it's here.db";
  async function refuses(...args) {
    const { code, stdout, stderr } = await run(PAWL_BIN, ["serve", "--listen", "0.0.0.0:0", ...args], { cwd });
    assert.deepEqual([code, stdout], [1, ""]);
    return /start again: pawl (.*)\n/.exec(stderr)[1];
  }
  assert.equal(await refuses("--config", "pawl.conf"), "token create --role admin --config pawl.conf");
  assert.match((await run(PAWL_BIN, ["token", "list", "--store", store], { cwd })).stderr, /there is no store/);
  assert.equal(existsSync(join(cwd, "it's here.db")), false);
  await (await startSqliteServer(t, { path: join(cwd, "it's here.db") })).stop();
  const command = await refuses("--store", store);
  const { stdout } = await run("sh", ["-c", `"$0" ${command}`, PAWL_BIN], { cwd });

  const node = new Process(PAWL_BIN, ["serve", "--listen", "0.0.0.0:0", "--config", "pawl.conf"], { cwd });
  defer(t, () => node.kill());
  const [, port] = await node.printed(/listening on http:\/\/0\.0\.0\.0:(\d+)/);
  await node.printed(/in the clear/, "stderr");
  const admin = new Api(`http://127.0.0.1:${port}`, undefined, stdout.trim());
  const { nodes } = await admin.get("/v1/cluster", { host: "pawl.example.com" });
  assert.equal(nodes[0].url, `http://${hostname()}:${port}`);
  assert.equal(await statusOf(admin.withToken(undefined)), 401);
  assert.match((await run(PAWL_BIN, ["token", "list", "--store", store], { cwd })).stderr, /in use by another/);
  assert.equal((await node.stop()).code, 0);

  const list = async () => JSON.parse(await pawl({ cwd }, "token", "list", "--json", "--config", "pawl.conf")).items;
  await pawl({ cwd }, "token", "revoke", (await list())[0].id, "--store", store);
  assert.deepEqual(await list(), []);
});
