// How empty stores become a cluster, and which stores a node refuses.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import {
  PAWL_BIN,
  Process,
  defer,
  seededRandom,
  startCluster,
  startSqliteServer,
  tempDir,
  until,
} from "../support/index.mjs";
import { freePort } from "../support/ports.mjs";
import { relayStores } from "../support/relay.mjs";
import { assertHolds, range, startMany } from "./nodes.mjs";

const database = await runningDatabase({ after }, "postgres");
const freshStores = (count) => range(count).map(() => freshStore(database));
const nowhere = `postgresql://postgres:hunter2@127.0.0.2:${await freePort("127.0.0.2")}/postgres`;

const serve = (stores, args = []) =>
  new Process(PAWL_BIN, ["serve", "--listen", "127.0.0.1:0", ...stores.flatMap((url) => ["--store", url]), ...args]);

/** Waits for `event`, and fails if the node ends first. */
async function outlasts(node, event) {
  await Promise.race([event, node.exited]);
  assert.ok(node.running, node.stderr);
}

/** The last line must match `cause`, and have each of `names`. */
async function assertRefused({ stores, args, cause, names = [] }) {
  const attempt = serve(stores, args);
  attempt.printed(/listening/).then(
    () => attempt.kill(),
    () => {},
  );
  const { code, stderr } = await attempt.exited;
  assert.equal(code, 1, stderr);
  assert.match(stderr, /^pawl: [^\n]*\n$/);
  assert.match(stderr, cause);
  assert.doesNotMatch(stderr, /hunter2/);
  for (const name of names) assert.ok(stderr.includes(name), `${name} is not in ${stderr}`);
}

describe("starting", { concurrency: 3 }, () => {
  test("with no store in reach ends with the cause", async () => {
    await assertRefused({ stores: [nowhere], cause: /no store can be reached.*refused/ });
  });

  test("with a store's URL in the wrong place does not show its password", async () => {
    for (const args of [
      ["serve", nowhere],
      ["serve", `--stor=${nowhere}`],
      ["serve", "host=a password=hunter2"],
      ["cluster", nowhere],
    ]) {
      const { code, stderr } = await new Process(PAWL_BIN, args).exited;
      assert.equal(code, 2, stderr);
      assert.match(stderr, /\*\*\*/);
      assert.doesNotMatch(stderr, /hunter2/);
    }
  });

  test("a new cluster needs all of its stores, and leaves the others empty", async (t) => {
    const stores = freshStores(1);
    await assertRefused({ stores: [...stores, nowhere], cause: /a new cluster needs all of its stores/ });
    assert.equal((await (await startCluster(t, { stores, nodes: 1 })).settled()).shards.length, 1);
  });

  test("many nodes at once, with the stores in any order, forms one cluster", async (t) => {
    const random = seededRandom(1);
    const stores = freshStores(4);
    const cluster = await startCluster(t, { stores, nodes: 0 });
    const shuffled = () => stores.map((url) => [random.fraction(), url]).sort(([a], [b]) => a - b);
    await Promise.all(range(8).map(() => cluster.addNode({ stores: shuffled().map(([, url]) => url) })));
    const { shards, partitions } = await cluster.settled();
    assert.deepEqual(shards.map(({ store }) => store).sort(), stores.toSorted());
    await until(async () => (await cluster.settled()).partitions.length === 8);
    assert.ok(partitions.every(({ state }) => state === "served"));
    await assertHolds(cluster, await startMany(cluster));
  });

  test("finishes a cluster whose first node died while forming it", async (t) => {
    const stores = freshStores(3);
    const relay = await relayStores(t, stores);
    const listed = relay.dropAt("postgresql://", "after");
    const first = serve(relay.stores);
    defer(t, () => first.kill());
    await outlasts(first, listed);
    relay.cut();
    await first.kill();
    const cluster = await startCluster(t, { stores: stores.toReversed() });
    await assertHolds(cluster, await startMany(cluster));
  });

  test("is refused with a wrong, missing or repeated shard", async (t) => {
    const [a, b, c, foreign, empty] = freshStores(5);
    const clusters = await Promise.all([[a, b, c], [foreign]].map((stores) => startCluster(t, { stores, nodes: 1 })));
    const alias = `${b}&application_name=alias`;
    const refusals = [
      { stores: [c, a], cause: /--store is missing for shard 2/, names: [b] },
      { stores: [a, nowhere], cause: /missing for one or more of/, names: [b, c] },
      { stores: [foreign, a, b], cause: /belongs to another cluster/, names: [`${foreign} belongs`] },
      { stores: [a, b, c, foreign], cause: /belongs to another cluster/, names: [`${foreign} belongs`] },
      { stores: [a, empty, c], cause: /is empty.*add-shard/, names: [`${empty} is empty`] },
      { stores: [a, b, alias], cause: /the same store/, names: [alias] },
      { stores: [empty, `${empty}&application_name=alias`], cause: /the same store/, names: [empty] },
      { stores: [a, b], args: ["--mirror", c], cause: /is shard 3.*--store/, names: [c] },
      { stores: [a, b, c], args: ["--mirror", foreign], cause: /another cluster/, names: [foreign] },
    ];
    for (const refusal of refusals) await assertRefused(refusal);
    for (const cluster of clusters) assert.equal((await cluster.settled()).nodes.length, 1);
  });

  test("is refused with a mix of kinds, or a peer address that is of no use", async (t) => {
    const [a] = freshStores(1);
    const file = `sqlite:${join(tempDir(t), "pawl.db")}`;
    const refusals = [
      { stores: [nowhere, file], cause: /an SQLite file cannot be a shard beside a PostgreSQL database/ },
      { stores: [a, "host=127.0.0.2 password=hunter2"], cause: /a store is given as/ },
      { stores: [a, nowhere.replace("hunter2", "a/?hunter2")], cause: /--store number 2: the URL is not/ },
      { stores: [a], args: ["--mirror", a], cause: /--mirror number 1: .* is given twice/, names: [a] },
      { stores: [file], args: ["--mirror", file], cause: /is given twice/, names: [file] },
      { stores: [file, `${file}2`], cause: /one SQLite file/ },
      { stores: [a], args: ["--peer-listen", "0.0.0.0:0"], cause: /not a wildcard/ },
      { stores: [a], args: ["--peer-listen", "[::]:0"], cause: /not a wildcard/ },
      { stores: [a], args: ["--peer-listen", "127.0.0.1"], cause: /HOST:PORT/ },
    ];
    for (const refusal of refusals) await assertRefused(refusal);
  });

  test("is refused on a mirror, and with a mirror that has data of its own", async (t) => {
    const [a, mirror] = freshStores(2);
    const used = await startSqliteServer(t);
    await startMany(used, 1);
    await used.stop();
    await assertRefused({ stores: [a], args: ["--mirror", `sqlite:${used.path}`], cause: /has data of its own/ });
    const cluster = await startCluster(t, { stores: [a], nodes: 1, args: ["--mirror", mirror] });
    await until(async () => (await cluster.get("/v1/cluster")).shards.every(({ state }) => state === "up"));
    await assertRefused({ stores: [mirror], cause: /is a mirror that has not been/, names: [mirror] });
    await assertRefused({ stores: [a, mirror], cause: /one is, or was, a mirror/ });
  });

  test("needs a shard that was added, and only a fit store is added", async (t) => {
    const [a, added, foreign] = freshStores(3);
    const [cluster] = await Promise.all([[a], [foreign]].map((stores) => startCluster(t, { stores })));
    const add = (url) => cluster.request("POST", "/v1/cluster/shards", { body: { url } });
    const file = `sqlite:${join(tempDir(t), "pawl.db")}`;
    for (const [url, status, cause] of [
      [foreign, 400, /belongs to another cluster/],
      [file, 400, /cannot be a shard beside/],
      [nowhere, 400, /no shard was added.*refused/],
      [added.replace("/postgres?", "/absent?"), 400, /does not exist. Make it with createdb/],
    ]) {
      const answer = await add(url);
      assert.equal(answer.status, status, answer.text);
      assert.match(answer.text, cause);
      assert.doesNotMatch(answer.text, /hunter2/);
    }
    for (const { status, text } of await Promise.all(range(4).map(() => add(added)))) assert.ok(status < 300, text);
    for (const node of cluster.nodes) {
      const states = async () => (await node.get("/v1/cluster")).shards.map(({ id, state }) => `${id} ${state}`);
      await until(async () => (await states()).join() === "1 up,2 up");
      assert.equal(node.process.stderr.replace(/^pawl: audit: .*\n/gm, ""), "");
    }
    await assertRefused({ stores: [a], cause: /--store is missing for shard 2/, names: [added] });
  });

  test("ends at SIGTERM while it waits for a store", async (t) => {
    const relay = await relayStores(t, freshStores(1));
    const asked = relay.dropAt("pawl", "before");
    const node = serve([nowhere, ...relay.stores]);
    await outlasts(node, asked);
    const { code, stdout, stderr } = await node.stop();
    assert.deepEqual([code, stdout, stderr], [0, "", ""]);
  });

  test("keeps out a wrong shard that answers only later", async (t) => {
    const [a, b, foreign] = freshStores(3);
    const [cluster] = await Promise.all([[a, b], [foreign]].map((stores) => startCluster(t, { stores, nodes: 1 })));
    const relay = await relayStores(t, [foreign]);
    relay.cut();
    const node = await cluster.addNode({ stores: [a, ...relay.stores] });
    relay.mend();
    await node.process.printed(/belongs to another cluster/, "stderr");
    const { shards } = await node.get("/v1/cluster");
    assert.match(shards.find(({ state }) => state === "down").problem, /belongs to another cluster/);
  });
});
