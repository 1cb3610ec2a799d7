// What Pawl's adapters share.
import { output } from "../lib/machine.js";
import { launchBesideInC } from "./languages.js";
import { addressOf, launchAgent, SERVER, settled } from "./processes.js";

export const ABILITIES = {
  hasInterfaces: true,
  hasTalk: true,
  runsModels: true,
  hasModelTasks: true,
  hasC: true,
  version: () => output(SERVER, "--version"),
};

/** Gives the engine of `nodes`, with one agent. The driver talks to the first node, and the agent to the last. */
export async function connect(kit, nodes, { clientNodes = nodes.slice(0, 1), agentNodes = nodes.slice(-1) } = {}) {
  const [first] = nodes;
  process.env.PAWL_URL = addressOf(clientNodes);
  launchAgent(kit, agentNodes);
  const { default: workflows } = await import("./workflows.cjs");
  await settled(kit, nodes);

  const { call } = first;
  const submit = (workflow, key, input) => new workflows[workflow](input).dispatch({ key });
  const models = {};
  return {
    restPort: first.port,
    submit,
    run: async (workflow, key, input) => (await submit(workflow, key, input)).result(),
    async runModel(name, key, variables) {
      const Model = (models[name] ??= workflows.remote(name));
      return (await new Model(variables).dispatch({ key })).result();
    },
    signal: (key, event) => workflows.wait.whereId(key).send("event", event),
    result: (key) => workflows.wait.whereId(key).result(),
    history: async (id) => (await call(`/v1/instances/${id}/history`)).items,
    counts: async (workflow) => (await call("/v1/workflows")).items.find(({ name }) => name === workflow).counts,
    query: (workflow, key, name) => workflows[workflow].whereId(key).query(name),
    update: (workflow, key, name, input) => workflows[workflow].whereId(key).update(name, input),
    // Its own namespace keeps the work from the Node agent.
    launchC: () => launchBesideInC(kit, nodes, { namespace: "c" }),
    launchCheck: () => launchAgent(kit, agentNodes, "check", ["--check", "--json"]),
    async isBusy() {
      const [queues, agents] = await Promise.all([call("/v1/queues?brief=true"), call("/v1/agents")]);
      return queues.items.length > 0 || agents.items.some(({ running }) => running > 0);
    },
    pids: kit.pids,
    stop: kit.stop,
    async measureStored(setting) {
      // Loaded only now, so that the driver of the other workloads stays small.
      const { measureStored } = await import("./stored/measure.js");
      await measureStored({ ...setting, node: first, workflows });
    },
    async measureClient(setting, language) {
      const { measureClient } = await import("./clients/measure.js");
      await measureClient(setting, language);
    },
    async measureOpenSearch({ instances, ...setting }) {
      const { measureOpenSearch } = await import("./search/opensearch.js");
      const run = async (input) => (await submit("chain", undefined, { value: 0, steps: 3, ...input })).result();
      const { args } = first;
      const restartWith = (more) => {
        first.args = [...args, ...more];
        return this.restart("SIGTERM");
      };
      await measureOpenSearch({ ...setting, kit, call, instances, run, restartWith });
    },
    async measureDistribution(measurement, setting) {
      const measurements = await import("./distribution.js");
      const serve = (queue, concurrency) =>
        launchAgent(kit, agentNodes, queue, ["--queue", queue, "--concurrency", String(concurrency)]);
      await measurements[measurement]({ ...setting, node: first, workflows, serve });
    },
    async measureInterfaces(measurement, setting) {
      const measurements = await import("./interfaces.js");
      await measurements[measurement]({ ...setting, binary: SERVER, call, workflows });
    },
    async retain(seconds) {
      first.args = [...first.args, "--keep-receipts", String(seconds)];
      await this.restart("SIGTERM");
      const answer = await fetch(`${first.url}/v1/retention`, {
        method: "PUT",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ keep: Math.round(seconds * 1000) }),
      });
      if (!answer.ok) throw new Error(await answer.text());
    },
    async storedInstances() {
      const { items } = await call("/v1/workflows");
      return items.flatMap(({ counts }) => Object.values(counts)).reduce((sum, count) => sum + count, 0);
    },
    async restart(signal) {
      await first.end(signal);
      const began = performance.now();
      first.launch();
      await first.ready();
      return performance.now() - began;
    },
  };
}
