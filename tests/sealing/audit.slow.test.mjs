import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { commandLine } from "../cli/pawl.mjs";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { startCluster, startServer, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect, decision } from "../support/peer.mjs";
import { failedTask, pluck, range, refused, start, steer, tryGet, tryPost, UNKNOWN_ID } from "../support/shortcuts.mjs";

const root = await startServer({ after }, { secured: true });
const adminOf = (space) => root.as("admin", [space], { name: `boss of ${space}` });
const brief = (entries) => entries.map(({ action, target, outcome }) => [action, target, outcome]).reverse();

test("acts in all three APIs have entries with no payload, and routine work has none", async (t) => {
  const admin = await adminOf("acts");
  const camunda = new Camunda(admin);
  const peer = await connect(t, admin);
  const deployment = await camunda.deploy(bpmn.straight("p", bpmn.userTask("review")));
  const process = await camunda.start("p", { a: "PRIVATE" });
  await camunda.put(`/process-instance/${process.id}/variables/a`, { value: "PRIVATE" });
  await camunda.put(`/process-instance/${process.id}/suspended`, { suspended: true, dryRun: true });
  const stuck = await failedTask(admin, "Charge", "PRIVATE");
  await admin.post("/v1/incidents/kill", { dryRun: true });
  await admin.post(`/v1/instances/${stuck}/retry`, { step: 1, input: "PRIVATE" });
  const { id } = await start(admin, "Order", { key: "PRIVATE" });
  await admin.post("/v1/events", { instance: id, name: "Go" });
  await peer.call("control", "once", "Order", "PRIVATE", "cancel", "PRIVATE");
  await peer.call("schedule", null, "set", "daily", '{"task": "Tick", "every": 86400, "input": "PRIVATE"}');
  await peer.call("schedule", null, "get", "daily");
  await tryPost(admin, `/v1/instances/${UNKNOWN_ID}/kill`);

  const entries = await admin.list("/v1/audit");
  assert.deepEqual(brief(entries), [
    ["deployment.create", deployment.id, "ok"],
    ["variables.set", `${process.id}/a`, "ok"],
    ["instance.suspension", process.id, "ok"],
    ["instance.retry", stuck, "ok"],
    ["instance.cancel", id, "ok"],
    ["schedule.set", "daily", "ok"],
    ["instance.kill", UNKNOWN_ID, "not-found"],
  ]);
  const token = (await root.list("/v1/tokens")).find(({ name }) => name === "boss of acts");
  for (const { time, tokenId, tokenName, role, peer, namespace } of entries) {
    assert.ok(Date.parse(time) > 0);
    assert.deepEqual([tokenId, tokenName, role, peer, namespace], [token.id, token.name, "admin", "127.0.0.1", "acts"]);
  }
  assert.deepEqual(
    entries.slice(2, 5).map(({ api, details }) => [api, details]),
    [
      ["connection", { workflow: "Order" }],
      ["v1", { step: 1 }],
      ["engine-rest", { suspended: true }],
    ],
  );
  assert.doesNotMatch(JSON.stringify(entries), /PRIVATE/);
  const [made] = await root.list(`/v1/audit?target=${token.id}`);
  assert.deepEqual(
    [made.action, made.namespace, made.details],
    ["token.create", null, { name: token.name, role: "admin", namespaces: ["acts"] }],
  );
});

test("the log is paged and filtered, also on the command line", async () => {
  const admin = await adminOf("pages");
  const { id } = await start(admin, "Order");
  for (const action of ["pause", "resume", "pause", "kill"]) await steer(admin, id, action);
  await admin.post("/v1/workflows/pause", { workflow: "Order" });
  const all = await admin.list("/v1/audit");
  const found = (query) => admin.list(`/v1/audit?${query}`);
  assert.equal(all.length, 5);
  assert.deepEqual(await found("limit=2"), all);
  assert.deepEqual(await found("action=instance&limit=1"), all.slice(1));
  assert.deepEqual(await found("action=instance.pause"), [all[2], all[4]]);
  assert.deepEqual(await found(`target=${id}&token=boss+of+pages&outcome=ok`), all.slice(1));
  for (const query of ["action=inst", "token=nobody", "outcome=forbidden"]) assert.deepEqual(await found(query), []);
  const { time } = all[2];
  assert.deepEqual(
    await found(`since=${time}`),
    all.filter((entry) => entry.time >= time),
  );
  assert.deepEqual(
    await found(`until=${time}`),
    all.filter((entry) => entry.time < time),
  );
  await refused(tryGet(admin, "/v1/audit?since=yesterday"), 400, "invalid", /"since" must be a time/);
  await refused(tryGet(admin, "/v1/audit?cursor=x"), 400, "invalid", /"cursor"/);

  const pawl = commandLine(admin.env);
  assert.deepEqual((await pawl.json("audit", "--since", "1h", "--by", "boss of pages", "--all")).items, all);
  assert.match(
    await pawl.text("audit", "--limit", "1"),
    /boss of pages +127\.0\.0\.1 +pages +workflow\.pause .*ok +workflow=Order$/,
  );
});

test("refusals are recorded where only their own side reads them, and a flood of them is cut short", async (t) => {
  const [admin, other] = [await adminOf("refusing"), await adminOf("other")];
  const viewer = await root.as("viewer", ["refusing"], { name: "reader" });
  await tryPost(viewer, `/v1/instances/${UNKNOWN_ID}/kill`);
  await (await connect(t, viewer)).request("control", "once", null, UNKNOWN_ID, "kill");
  await tryGet(viewer.in("other"), "/v1/instances");
  const untilListed = (api, query, count) => until(async () => (await api.list(`/v1/audit?${query}`)).length === count);
  await untilListed(root, "all=true&token=reader&outcome=forbidden", 3);
  assert.deepEqual(pluck(await admin.list("/v1/audit"), "action").sort(), ["control", "instance.kill"]);
  assert.deepEqual(await other.list("/v1/audit?all=true"), []);

  const stranger = root.withToken(undefined);
  await until(async () => {
    await Promise.all(range(20).map(() => refused(tryGet(stranger, "/v1/instances"), 401, "unauthorized")));
    return (await root.list("/v1/audit?outcome=unauthorized")).some(({ details }) => details.omitted > 0);
  });
});

test("an open server keeps the latest entries of each sort through a crash, and drops old ones", async (t) => {
  const open = await startServer(t, { args: ["--audit-entries", "3"] });
  await open.post("/v1/workflows/pause", { workflow: "Rare" });
  const ids = [];
  for (const key of range(6)) ids.push((await steer(open, (await start(open, "Order", { key })).id, "kill")).id);
  const kept = [["workflow.pause", null, "ok"], ...ids.slice(3).map((id) => ["instance.kill", id, "ok"])];
  await until(async () => (await open.list("/v1/audit")).length === kept.length);
  await open.restart({ crash: true });
  const entries = await open.list("/v1/audit");
  assert.deepEqual(brief(entries), kept);
  assert.deepEqual([entries[0].tokenId, entries[0].role], [null, null]);

  const forgetful = await startServer(t, { args: ["--keep-audit", "0.2", "--log-format", "json"] });
  await tryPost(forgetful, `/v1/instances/${UNKNOWN_ID}/kill`);
  // The third write removes it.
  await until(async () => (await forgetful.metric("record_writes_total")) >= 3);
  assert.deepEqual(await forgetful.list("/v1/audit"), []);
});

test("an act waits for its entry, and one that a crash cuts short has it", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  const agent = await (await connect(t, server)).serve({ agent: "busy", workflows: ["Order"] });
  disk.suffer("full");
  await refused(tryPost(server, "/v1/agents/busy/drain"), 503, "storage", /^nothing was done/);
  disk.recover();
  await until(async () => (await tryGet(server, "/healthz")).status === 200);
  assert.equal((await server.list("/v1/agents"))[0].drained, false);

  const { id } = await start(server, "Order");
  await agent.call(...decision(await agent.takeTurn(), [["wait", null, null, '{"events": ["Go"]}']]));
  const cut = tryPost(server, `/v1/instances/${id}/cancel?wait=600`).catch(() => "cut");
  await until(async () => (await server.history(id)).some(({ type }) => /cancel/i.test(type)));
  assert.match(server.process.stderr, /audit: action="agent.drain" target="busy" outcome="storage"/);
  await server.restart({ crash: true });
  assert.equal(await cut, "cut");
  assert.deepEqual(brief(await server.list(`/v1/audit?target=${id}`)), [["instance.cancel", id, "unknown"]]);
});

test("a token that is made in the store itself has an entry", async (t) => {
  const path = join(tempDir(t), "pawl.db");
  const token = await commandLine({}).text("token", "create", "--role", "admin", "--store", `sqlite:${path}`);
  const secured = await startSqliteServer(t, { path, token });
  const [{ action, api, target, outcome }] = await secured.list("/v1/audit");
  assert.deepEqual(
    [action, api, target, outcome],
    ["token.create", "store", (await secured.get("/v1/whoami")).id, "ok"],
  );
});

test("in a cluster, a shard that hangs stops no act on the other, and each has one entry", async (t) => {
  const cluster = await startCluster(t, { ownServers: true });
  const ids = pluck(await Promise.all(range(24).map((key) => start(cluster, "Order", { key }))), "id");
  const { shards } = await cluster.get("/v1/cluster");
  const ranges = shards.find(({ store }) => store.includes(cluster.databases[1].address)).partitions.split(",");
  const isSpared = (id) =>
    ranges
      .map((part) => part.split("-").map(Number))
      .some(([first, last = first]) => parseInt(id.slice(0, 2), 16) >= first && parseInt(id.slice(0, 2), 16) <= last);
  const spared = ids.filter(isSpared);
  assert.ok(spared.length > 0);
  cluster.databases[0].freeze();
  await Promise.all(spared.map((id) => steer(cluster, id, "pause")));
  cluster.databases[0].thaw();
  await cluster.settled();
  const expected = spared.map((id) => ["instance.pause", id, "ok"]).sort();
  for (const node of cluster.nodes)
    await until(async () => {
      assert.deepEqual(brief(await node.list("/v1/audit?limit=3")).sort(), expected);
      return true;
    });
});
