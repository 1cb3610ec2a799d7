import assert from "node:assert/strict";
import { test } from "node:test";
import { defer, PAWL_BIN, run, Server, startCluster, startSqliteServer, until } from "../support/index.mjs";
import { emptyStores, mirrorArgs, untilMirror } from "../support/mirror.mjs";
import { holdOpen, statusOf } from "./holding.mjs";

const statuses = (cluster, { token }) => Promise.all(cluster.upNodes.map((node) => statusOf(node.withToken(token))));

test("tokens hold on all nodes at once, and while either shard is down", async (t) => {
  const cluster = await startCluster(t, { nodes: 0, ownServers: true });
  const stores = cluster.stores.flatMap((store) => ["--store", `${store}&password=example-word`]);
  const refused = await run(PAWL_BIN, ["serve", "--listen", "0.0.0.0:0", ...stores]);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /start again: pawl token create --role admin --store \S+ --store \S+\n/);
  assert.doesNotMatch(refused.stderr, /example-word/);
  const create = () => run(PAWL_BIN, ["token", "create", "--role", "admin", ...stores]);
  await cluster.databases[1].kill();
  assert.match((await create()).stderr, /the first token needs all shards to be up/);
  await cluster.databases[1].start();
  const made = await create();
  assert.equal(made.code, 0, made.stderr);
  cluster.token = made.stdout.trim();
  const [first, second] = await Promise.all([cluster.addNode(), cluster.addNode()]);
  await cluster.settled();

  let revoked;
  for (const [asked, other] of [
    [first, second],
    [second, first],
  ]) {
    revoked = await asked.as("agent");
    assert.deepEqual(await statuses(cluster, revoked), [200, 200]);
    const held = await holdOpen(t, other.withToken(revoked.token));
    await asked.request("DELETE", `/v1/tokens/${revoked.tokenId}`);
    assert.deepEqual(await statuses(cluster, revoked), [401, 401]);
    await held.ended();
  }

  revoked = await first.as("viewer");
  second.freeze();
  await until(async () => (await first.request("DELETE", `/v1/tokens/${revoked.tokenId}`)).status !== 503);
  second.thaw();
  await until(async () => String(await statuses(cluster, revoked)) === "401,401");
  await cluster.settled();

  await cluster.stop();
  for (const database of cluster.databases) {
    await database.kill();
    await first.start();
    await until(async () => (await statusOf(first)) === 200);
    for (const token of [undefined, revoked.token]) assert.equal(await statusOf(first.withToken(token)), 401);
    await first.stop();
    await database.start();
  }
});

test("tokens go along with a cut-over, and with a move", async (t) => {
  const stores = await emptyStores(t, "postgres");
  const source = await startSqliteServer(t, { args: mirrorArgs(stores), secured: true });
  await untilMirror(source, "in step");
  const [kept, revoked] = [await source.as("viewer"), await source.as("viewer")];
  await source.request("DELETE", `/v1/tokens/${revoked.tokenId}`);
  await source.post("/v1/store/cutover");
  await source.stop();
  const target = new Server({ stores });
  defer(t, () => target.stop());
  await target.start();
  const look = () => Promise.all([{}, kept, revoked].map(({ token }) => statusOf(target.withToken(token))));
  assert.deepEqual(await look(), [401, 200, 401]);

  const admin = target.withToken(source.token);
  for (const { id } of (await admin.get("/v1/cluster")).shards) {
    const moved = await run(PAWL_BIN, ["cluster", "move", "--partitions", "0-255", "--to", String(id)], {
      env: admin.env,
    });
    assert.equal(moved.code, 0, moved.stderr);
    await target.restart();
    assert.deepEqual(await look(), [401, 200, 401]);
  }
});
