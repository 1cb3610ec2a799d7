import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ROOT = join(import.meta.dirname, "../..");
const SERVER = join(ROOT, "build/pawl");
const SDK = join(ROOT, "sdk/node");
const AGENT = join(SDK, "bin/pawl-agent.js");
const BOOT = join(import.meta.dirname, "workflows.cjs");
const PORT = 7295;

function installed() {
  const { files, dependencies } = JSON.parse(readFileSync(join(SDK, "package.json"), "utf8"));
  const packages = Object.keys(dependencies).map((name) => join("node_modules", name));
  return [SERVER, ...[...files, ...packages].map((path) => join(SDK, path))];
}

/** Asks every millisecond, because a start takes only a few. */
async function untilReady(kit, server) {
  while (!(await kit.request(PORT, "/healthz").catch(() => false))) {
    if ((server.exitCode ?? server.signalCode) !== null) throw new Error("the server ended; see server.log");
    await sleep(1);
  }
}

export default {
  name: "pawl",
  restartable: true,
  hasDashboard: true,
  hasInterfaces: true,
  runsModels: true,
  hasModelTasks: true,
  installed,

  async start(kit) {
    process.env.PAWL_URL = `http://127.0.0.1:${PORT}`;
    const launchServer = () => kit.launch("server", SERVER, ["serve", "--listen", `127.0.0.1:${PORT}`]);
    let server = launchServer();
    kit.launch("worker", process.execPath, [AGENT, "--boot", BOOT, "--concurrency", "1000"]);
    const { default: workflows } = await import("./workflows.cjs");
    await untilReady(kit, server);

    const call = (path, body) => kit.request(PORT, path, body);
    const submit = (workflow, key, input) => new workflows[workflow](input).dispatch({ key });
    const models = {};
    return {
      restPort: PORT,
      submit,
      run: async (workflow, key, input) => (await submit(workflow, key, input)).result(),
      async runModel(name, key, variables) {
        const Model = (models[name] ??= workflows.remote(name));
        return (await new Model(variables).dispatch({ key })).result();
      },
      signal: (key, event) => workflows.wait.whereId(key).send("event", event),
      result: (key) => workflows.wait.whereId(key).result(),
      launchCheck: () => kit.launch("check", process.execPath, [AGENT, "--boot", BOOT, "--check", "--json"]),
      async isBusy() {
        const [queues, agents] = await Promise.all(["/v1/queues", "/v1/agents"].map((path) => kit.request(PORT, path)));
        return queues.items.length > 0 || agents.items.some(({ running }) => running > 0);
      },
      pids: kit.pids,
      stop: kit.stop,
      async measurePages(instances, report) {
        // Loaded only now, so that the driver of the other workloads stays small.
        const { measurePages } = await import("./pages/measure.js");
        await measurePages({ url: process.env.PAWL_URL, call, instances, report });
      },
      async measureInterfaces(report) {
        const { measureInterfaces } = await import("./interfaces.js");
        await measureInterfaces({ binary: SERVER, call, workflows, report });
      },
      async restart(signal) {
        server.kill(signal);
        await once(server, "exit");
        const began = performance.now();
        server = launchServer();
        await untilReady(kit, server);
        return performance.now() - began;
      },
    };
  },
};
