// Pawl's nodes and agents.
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = join(import.meta.dirname, "../..");
export const SERVER = join(ROOT, "build/pawl");
export const SDK = join(ROOT, "sdk/node");

const AGENT = [join(SDK, "bin/pawl-agent.js"), "--boot", join(import.meta.dirname, "workflows.cjs")];
const FIRST_PORT = 7295;

/** One server. It is launched at once. */
class Node {
  #kit;
  #process;

  constructor(kit, port, args) {
    this.#kit = kit;
    this.port = port;
    this.url = `http://127.0.0.1:${port}`;
    this.args = args;
    this.launch();
  }

  async metric(name) {
    const text = await (await fetch(`${this.url}/metrics`)).text();
    return Number(text.match(`\npawl_${name} (\\S+)`)[1]);
  }

  launch() {
    this.#process = this.#kit.launch("server", SERVER, ["serve", "--listen", `127.0.0.1:${this.port}`, ...this.args]);
  }

  /** Asks every millisecond, because a start takes only a few. */
  async ready() {
    while (!(await this.call("/healthz").catch(() => false))) {
      if ((this.#process.exitCode ?? this.#process.signalCode) !== null) {
        throw new Error("the server ended; see server.log");
      }
      await sleep(1);
    }
  }

  signal(name) {
    this.#process.kill(name);
  }

  async end(signal) {
    this.signal(signal);
    await once(this.#process, "exit");
  }

  call = (path, body) => this.#kit.request(this.port, path, body);
}

/** With no `stores`, a node has its default SQLite file. */
export function launchNodes(kit, count, stores = []) {
  const args = stores.flatMap((url) => ["--store", url]);
  return Array.from({ length: count }, (_, index) => new Node(kit, FIRST_PORT + index, args));
}

/** Resolves once all are ready, and each knows that they serve equal shares. */
export async function settled(kit, nodes) {
  for (const node of nodes) await node.ready();
  if (nodes.length === 1) return;
  await kit.retry(async () => {
    await sleep(100);
    for (const node of nodes) {
      const status = await node.call("/v1/cluster");
      const shares = status.nodes.filter(({ state }) => state === "up").map(({ count }) => count);
      const isEven = shares.length === nodes.length && Math.max(...shares) - Math.min(...shares) <= 1;
      if (!isEven || status.partitions.some(({ state }) => state !== "served")) {
        throw new Error(`the cluster has not settled: its nodes have ${shares} partitions`);
      }
    }
  });
}

export const addressOf = (nodes) => nodes.map(({ url }) => url).join();

/** It connects to one of `nodes`. */
export function launchAgent(kit, nodes, role = "worker", args = ["--concurrency", "1000"]) {
  return kit.launch(role, process.execPath, [...AGENT, ...args], { env: { PAWL_URL: addressOf(nodes) } });
}
