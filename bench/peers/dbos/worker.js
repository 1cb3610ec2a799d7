// DBOS is a library, so workflows start directly in this process, with no queue and no polling for results.
import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { serve } from "../../lib/front.js";
import { retry } from "../../lib/kit.js";

const DATABASE = "postgresql://postgres@127.0.0.1:5432/postgres?sslmode=disable";
const DAY = 86_400;

const step = DBOS.registerStep(async (value) => value + 1, { name: "step" });

async function chain({ value, steps }) {
  for (let i = 0; i < steps; i++) value = await step(value);
  return value;
}

async function fanout({ value, steps }) {
  const results = await Promise.all(Array.from({ length: steps }, (_, i) => step(value + i)));
  return results.reduce((a, b) => a + b, 0);
}

async function wait({ value }) {
  // A notification wakes the workflow. Polling is only a fallback, and by default runs every 10 s for each.
  return value + (await DBOS.recv("event", { timeoutSeconds: DAY, pollingIntervalMs: 600_000 }));
}

const workflows = {
  chain: DBOS.registerWorkflow(chain),
  fanout: DBOS.registerWorkflow(fanout),
  wait: DBOS.registerWorkflow(wait),
};

await retry(async () => {
  const probe = new pg.Client(DATABASE);
  await probe.connect();
  await probe.end();
});
DBOS.setConfig({
  name: "yardstick",
  systemDatabaseUrl: DATABASE,
  systemDatabasePoolSize: 20,
  enableOTLP: false,
  tracingEnabled: false,
  logLevel: "error",
});
await DBOS.launch();

const handles = new Map();
const start = (workflow, id, input) => DBOS.startWorkflow(workflows[workflow], { workflowID: id })(input);

serve({
  run: async (workflow, id, input) => (await start(workflow, id, input)).getResult(),
  submit: async (workflow, id, input) => void handles.set(id, await start(workflow, id, input)),
  signal: (id, event) => DBOS.send(id, event, "event"),
  result: (id) =>
    handles
      .get(id)
      .getResult()
      .finally(() => handles.delete(id)),
});
