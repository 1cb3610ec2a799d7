// One node with its defaults, and an agent and a client in another language.
import { join } from "node:path";
import { launchNodes, ROOT, settled } from "./processes.js";

const inPython = (name) => join(import.meta.dirname, "python", name);
const inC = (name) => join(ROOT, "build/c/bench/pawl/c", name);

async function launch(kit, agent, client) {
  const nodes = launchNodes(kit, 1);
  await settled(kit, nodes);
  process.env.PAWL_URL = nodes[0].url;
  kit.launch("worker", ...agent);
  return kit.launchClient("client", ...client);
}

export function launchPython(kit) {
  const agent = ["-m", "pawl.agent", "--boot", inPython("workflows.py"), "--concurrency", "1000"];
  return launch(kit, [kit.python, agent], [kit.python, [inPython("client.py")]]);
}

export const launchC = (kit) => launch(kit, [inC("agent"), []], [inC("client"), []]);

/** Starts an agent and a client for nodes that are ready, and gives the client. `keys` bound its workflows' numbers. */
export function launchBesideInC(kit, nodes, { namespace = "default", keys = [] }) {
  const envFor = ({ url }) => ({ PAWL_URL: url, PAWL_NAMESPACE: namespace });
  kit.launch("C worker", inC("agent"), [], { env: envFor(nodes.at(-1)) });
  return kit.launch("C client", inC("client"), keys.map(String), { talks: true, env: envFor(nodes[0]) });
}
