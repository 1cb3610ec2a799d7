import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { commandLine } from "../cli/pawl.mjs";
import { runningDatabase, freshStore } from "../support/databases.mjs";
import { defer, PAWL_BIN, run, startCluster, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";

const PASSWORD = "hunter2hunter2";
const argumentsOf = ({ pid }) => readFileSync(`/proc/${pid}/cmdline`, "utf8");

/** Resolves to the HOST:PORT of a server that answers everything in one way. */
async function listen(t, answer) {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test("a server shows no secret in its arguments, its log, its answers or its audit log", async (t) => {
  const broken = await listen(t, (request, response) => response.writeHead(500).end());
  const withPassword = (url) => url.replace("postgres@", `postgres:${PASSWORD}@`);
  const database = await runningDatabase(t, "postgres");
  const stores = [withPassword(freshStore(database)), `${freshStore(database)}&password=${PASSWORD}`];
  const args = ["--log-level", "debug", "--log-format", "json", `--search=http://finder:${PASSWORD}@${broken}`];
  const root = await startCluster(t, { nodes: 1, stores, args, secured: true });
  const { token } = await root.post("/v1/tokens", { role: "viewer" });
  const webhook = await root.post("/v1/webhooks", { url: `http://hook:${PASSWORD}@${broken}/${PASSWORD}` });

  const requests = [
    ...["/v1/cluster", "/v1/search", "/v1/webhooks", "/v1/tokens", "/metrics", `/${token}`].map((path) => [
      "GET",
      path,
    ]),
    ["GET", `/v1/instances?access_token=${token}`],
    ["GET", `/engine-rest/task/${token}`],
    ["DELETE", `/v1/tokens/${token}`],
    ["DELETE", `/v1/webhooks/${encodeURIComponent(webhook.secret)}`],
    ["POST", `/v1/webhooks/${webhook.id}/test`],
    ["POST", "/v1/webhooks", { url: `ftp://hook:${PASSWORD}@${broken}` }],
    ["POST", "/v1/cluster/shards", { url: withPassword(database).replace("/postgres?", "/absent?") }],
    ["POST", "/v1/cluster/shards", { url: `postgresql://postgres:${PASSWORD}/x@${broken}/postgres` }],
    ["POST", "/v1/workflows/pause", { workflow: token }],
    ["GET", "/v1/tokens", undefined, { authorization: `Bearer ${token}x` }],
    ["GET", "/v1/audit"],
  ];
  const shown = [];
  for (const [method, path, body, headers] of requests)
    shown.push((await root.request(method, path, { body, headers })).text);
  shown.push(JSON.stringify(await (await connect(t, root)).request("get", null, token)));
  const { process } = root.nodes[0];
  shown.push(argumentsOf(process));
  assert.match(shown.at(-1), /postgres:\*+@.*password=\*+\0.*finder:\*+@/s);
  await root.stop();
  assert.match(process.stderr, /"event":"audit"/);

  const secrets = [
    PASSWORD,
    btoa(`finder:${PASSWORD}`),
    token.slice(-30),
    root.token.slice(-30),
    webhook.secret.slice(6, 30),
    encodeURIComponent(webhook.secret).slice(-30),
  ];
  for (const text of [...shown, process.stdout, ...process.stderr.split("\n")])
    for (const secret of secrets) assert.ok(!text.includes(secret), text);
});

test("the command line wipes its arguments, and still sends what it was given", async (t) => {
  const bodies = [];
  const silent = await listen(t, (request) => request.on("data", (body) => bodies.push(JSON.parse(body))));
  const pawl = commandLine({ PAWL_URL: `http://${silent}` });
  for (const words of [
    ["cluster", "add-shard", `postgresql://pawl:a/${PASSWORD}@${silent}/orders`],
    ["webhooks", "add", `http://${PASSWORD}@${silent}/hooks/${PASSWORD}?key=${PASSWORD}`],
  ]) {
    const command = pawl.launch(t, ...words);
    await until(() => bodies.length > 0);
    assert.deepEqual(bodies.pop(), { url: words[2] });
    const shown = argumentsOf(command);
    assert.ok(shown.includes(silent) && !shown.includes(PASSWORD), shown);
  }
});

test("the command line's errors have no password, and it has no option for a token", async (t) => {
  const foreign = await listen(t, (request, response) => response.writeHead(404).end());
  const token = `pawl_${"a1".repeat(6)}_${"b2".repeat(32)}`;
  for (const [words, message] of [
    [["list", "--url", `http://me:${PASSWORD}@${foreign}`], /PAWL_TOKEN/],
    [["list", `--token=${token}`], /Unknown option/],
    [["serve", `--token=${token}`], /Unknown option/],
    [["serve", "--listen", "127.0.0.1:0", "--store", `mysql://me:${PASSWORD}@${foreign}/x`], /a store is given as/],
  ]) {
    const { code, stderr } = await run(PAWL_BIN, words);
    assert.match(stderr, message);
    assert.ok(code > 0 && !stderr.includes(PASSWORD) && !stderr.includes(token), stderr);
  }
});
