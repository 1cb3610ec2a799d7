// The client shares the worker's connection, which eager workflow start requires.
import { join } from "node:path";
import { Client } from "@temporalio/client";
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { serve } from "../../lib/front.js";
import { retry } from "../../lib/kit.js";

const taskQueue = "yardstick";

Runtime.install({ logger: new DefaultLogger("ERROR") });
const workflowBundle = await bundleWorkflowCode({ workflowsPath: join(import.meta.dirname, "workflows.js") });
const connection = await retry(() => NativeConnection.connect({ address: "127.0.0.1:7233" }));
const worker = await retry(() =>
  Worker.create({
    connection,
    taskQueue,
    workflowBundle,
    activities: { step: async (value) => value + 1 },
    maxCachedWorkflows: 2000,
    maxConcurrentWorkflowTaskExecutions: 600,
    maxConcurrentActivityTaskExecutions: 1000,
    maxConcurrentWorkflowTaskPolls: 16,
    maxConcurrentActivityTaskPolls: 16,
  }),
);

const { workflow: client } = new Client({ connection });
const options = (workflowId, input) => ({
  workflowId,
  taskQueue,
  args: [input],
  requestEagerStart: true,
  workflowTaskTimeout: "60 seconds",
});

serve({
  run: (workflow, id, input) => client.execute(workflow, options(id, input)),
  submit: async (workflow, id, input) => void (await client.start(workflow, options(id, input))),
  signal: (id, event) => client.getHandle(id).signal("event", event),
  result: (id) => client.getHandle(id).result(),
});
await worker.run();
