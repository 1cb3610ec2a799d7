// Real clusters: nodes on PostgreSQL shards, or on Cassandra.
import assert from "node:assert/strict";
import { defer } from "./cleanup.mjs";
import { freshStore, runningDatabase, startDatabase } from "./databases.mjs";
import { Api } from "./http.mjs";
import { assertCopies, emptyStores } from "./mirror.mjs";
import { Server, startSqliteServer } from "./server.mjs";
import { until } from "./until.mjs";

/** Like Promise.all, but nothing is still under way when it rejects. */
async function allOf(promises) {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Its calls take the nodes that are up in turn, and its PAWL_URL lists all. Each of `nodes` is a Server. */
class Cluster extends Api {
  nodes = [];
  #options;

  constructor({ databases, ...options }) {
    super(undefined, undefined, options.token);
    this.site = this;
    this.#options = options;
    this.stores = options.stores;
    this.databases = databases;
  }

  get upNodes() {
    return this.nodes.filter((node) => node.isUp);
  }

  get urls() {
    return (this.upNodes.length > 0 ? this.upNodes : this.nodes).map((node) => node.url);
  }

  get address() {
    return this.nodes.map((node) => node.url).join();
  }

  /** Resolves to one more node once it listens. `options` replace those of the cluster. */
  async addNode(options) {
    const node = new Server({ ...this.#options, token: this.token, ...options });
    this.nodes.push(node);
    await node.start();
    return node;
  }

  /** Resolves to /v1/cluster once the nodes that are up have shared out all partitions, and each of them knows it. */
  settled({ seconds } = {}) {
    const probe = async () => {
      const statuses = await Promise.all(this.upNodes.map((node) => node.get("/v1/cluster")));
      for (const { nodes, partitions } of statuses) {
        assert.deepEqual(
          nodes.map(({ url, state }) => [url, state]).sort(),
          this.urls.map((url) => [url, "up"]).sort(),
        );
        const counts = nodes.map(({ count }) => count);
        assert.ok(Math.max(...counts) - Math.min(...counts) <= 1, `The nodes have ${counts} partitions`);
        assert.ok(
          partitions.every(({ state }) => state === "served"),
          JSON.stringify(partitions),
        );
        assert.deepEqual(partitions, statuses[0].partitions);
      }
      await Promise.all(this.upNodes.map((node) => node.get("/healthz")));
      return statuses[0];
    };
    return until(probe, { what: "the cluster to settle", seconds });
  }

  async secure() {
    await super.secure();
    for (const node of this.nodes) node.token = this.token;
  }

  /** These four are those of Server, for all nodes at once. */
  async start() {
    await allOf(this.nodes.map((node) => node.start()));
    await this.settled();
  }

  async stop() {
    await allOf(this.nodes.map((node) => node.stop()));
  }

  async kill() {
    await allOf(this.upNodes.map((node) => node.kill()));
  }

  async restart({ crash = false } = {}) {
    await (crash ? this.kill() : this.stop());
    await this.start();
  }
}

/** Stands in for one Server. What needs one address, port or process gets the first node's. */
class ClusterAsServer extends Cluster {
  get address() {
    return this.url;
  }

  get port() {
    return this.nodes[0].port;
  }

  get process() {
    return this.nodes[0].process;
  }
}

async function newStores(t, { store = "postgres", shards = store === "postgres" ? 2 : 1, ownServers = false }) {
  if (ownServers) {
    const databases = await allOf(Array.from({ length: shards }, () => startDatabase(t, store)));
    return { databases, stores: databases.map((database) => freshStore(database.url())) };
  }
  const url = await runningDatabase(t, store);
  return { stores: Array.from({ length: shards }, () => freshStore(url)) };
}

async function launch(Type, t, { nodes = 2, ...options }) {
  const cluster = new Type({ ...options, ...(!options.stores && (await newStores(t, options))) });
  defer(t, () => cluster.stop());
  await allOf(Array.from({ length: nodes }, () => cluster.addNode()));
  if (nodes > 0) await cluster.settled();
  if (options.secured) await cluster.secure();
  return cluster;
}

/**
 * Starts a cluster that ends with `t`, and resolves once it has settled. Options, beside those of Server:
 * `store` ("postgres" or "cassandra"), `nodes` (2), `shards` (2 on PostgreSQL), and `ownServers`, which gives each
 * shard a database server of its own, in `databases`. With `stores`, it runs on those.
 */
export const startCluster = (t, options = {}) => launch(Cluster, t, options);

/**
 * Starts a server that ends with `t`, with the options of Server. If PAWL_TEST_STORE is "postgres" or "cassandra", it
 * is two nodes on that store. If PAWL_TEST_MIRROR is one of those or "sqlite", all that the test has stored is in the
 * end copied to such a store, and compared with it. With `secured` it needs tokens, and has an admin's.
 */
export async function startServer(t, options = {}) {
  const store = process.env.PAWL_TEST_STORE || "sqlite";
  const mirrors = process.env.PAWL_TEST_MIRROR && (await emptyStores(t, process.env.PAWL_TEST_MIRROR));
  const server = await (store === "sqlite"
    ? startSqliteServer(t, options)
    : launch(ClusterAsServer, t, { ...options, store }));
  if (mirrors)
    defer(t, () => server.stop().then(() => assertCopies(server.stores ?? [`sqlite:${server.path}`], mirrors)));
  return server;
}
