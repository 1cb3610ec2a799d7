// One node with its defaults, and agents and clients in each language. The driver is the client in Node.
import { once } from "node:events";
import { join } from "node:path";
import { check } from "../../lib/load.js";
import { launchNodes, ROOT, SDK, settled } from "../processes.js";
import workflows from "./workflows.cjs";

const here = (name) => join(import.meta.dirname, name);
const built = (name) => join(ROOT, "build/c/bench/pawl/sdks", name);
const booting = (file) => ["--boot", here(file), "--concurrency", "1000"];

export async function launchServer(kit) {
  const [node] = launchNodes(kit, 1);
  await settled(kit, [node]);
  process.env.PAWL_URL = node.url;
  return node;
}

/** Runs the workflow that prices `count` lines in that way, and checks its total. */
export async function price(shape, count, total = workflows.totalOf(count)) {
  check(shape, await (await workflows[shape](count).dispatch()).result(), total);
}

/** Resolves, once the agent has run a workflow, to a function that ends it. Only C takes a `count` of agents. */
export async function serveIn(language, kit, count = 1) {
  const [command, args] = {
    Node: [process.execPath, [join(SDK, "bin/pawl-agent.js"), ...booting("workflows.cjs")]],
    Python: [kit.python, ["-m", "pawl.agent", ...booting("workflows.py")]],
    C: [built("agent"), [String(count)]],
  }[language];
  const agent = kit.launch("agent", command, args);
  await price("sequence", 3);
  return () => Promise.all([once(agent, "exit"), agent.kill("SIGTERM")]);
}

export const launchEchoClient = (language, kit) =>
  kit.launchClient("client", ...{ Python: [kit.python, [here("echo.py")]], C: [built("echo"), []] }[language]);
