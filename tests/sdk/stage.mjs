import assert from "node:assert/strict";
import { after } from "node:test";
import { configure } from "pawl";
import { startAgent, startServer, until } from "../support/index.mjs";

export const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

/** Starts one server for the calling file. The function that it returns gives each test a namespace of its own. */
export async function sharedServer(boot) {
  const server = await startServer({ after });
  let namespaces = 0;
  /** Points this process's SDK at a new namespace and, unless `agent` is false, starts an agent there. */
  async function stage(t, { agent = true, ...options } = {}) {
    const api = server.in(`test-${++namespaces}`);
    configure({ url: api.url, namespace: api.namespace });
    return { api, agent: agent && (await stage.agentFor(t, api, options)) };
  }
  stage.agentFor = (t, api, options) => startAgent(t, api, fixture(boot), options);
  return stage;
}

/** Resolves to the instance's incident, once it has one. */
export async function incidentOf(api, run) {
  const { state, result, incidents } = await api.untilInstance(run.id, (instance) => instance.state !== "running");
  assert.equal(state, "stuck", `The instance is ${state}, with ${JSON.stringify(result)}`);
  return incidents[0];
}

/** Resolves once the instance waits for something of that type, and has no decision outstanding. */
export function waitingFor(api, run, type) {
  const has = (instance, wanted) => instance.waitingFor.some((wait) => wait.type === wanted);
  return api.untilInstance(run.id, (instance) => has(instance, type) && !has(instance, "decision"));
}

/** Takes a task as an HTTP worker. Tests end such tasks themselves, and so set the order of outcomes. */
export async function takeTask(api, name) {
  const task = await until(async () => (await api.post("/v1/tasks/poll", { names: [name], wait: 5 })).items[0]);
  return {
    ...task,
    complete: (result) => api.post(`/v1/tasks/${task.id}/complete`, { result }),
    reject: (message) => api.post(`/v1/tasks/${task.id}/fail`, { message, business: true }),
  };
}

export const resultOf = async (job, options) => (await job.dispatch(options)).result();

export const entriesOf = async (api, run, type) => (await api.history(run.id)).filter((entry) => entry.type === type);

/** Ends an instance of fixtures/repairs.mjs whose key is "key". Asserts its result, live and in a replay. */
export async function assertEnd(type, run, expected) {
  await run.send("Done");
  assert.deepEqual(await run.result(), expected);
  assert.deepEqual((await type.whereId("key").find()).data.result, expected);
}
