// Times external tasks on Camunda's own clients.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient, integer, string } from "../../lib/bpmn/client.js";
import { valuesOf } from "../../lib/bpmn/history.js";
import { TOPIC } from "../../lib/bpmn/worker.js";
import { chain, END, external, model, START } from "../../lib/bpmn/xml.js";
import { atSizes } from "../../lib/growth.js";
import { check, measure, repeat, sizesOf } from "../../lib/load.js";
import { ROOT } from "../processes.js";

const CONCURRENCY = 64;
const SAMPLE_EVERY = 97;

const here = (name) => join(import.meta.dirname, name);

const WORKERS = {
  JavaScript: [process.execPath, [here("worker.mjs")]],
  Python: [join(ROOT, "build/clients/python/bin/python"), [here("worker.py")]],
  Java: ["java", ["-cp", join(ROOT, "build/clients/java/*"), here("Worker.java")]],
};

export async function measureClient({ engine, kit, instances, report }, language) {
  const rest = createClient(engine.restPort);
  await rest.deploy(model("one", chain([START, external("work", TOPIC), END])));
  const worker = kit.launch("client", ...WORKERS[language], {
    env: { PAWL_URL: `http://127.0.0.1:${engine.restPort}` },
  });

  async function serve(tasks) {
    const ids = [];
    await repeat(CONCURRENCY, tasks, async (n) => {
      const variables = { value: integer(n), customer: string(`customer ${n}`), note: string("x".repeat(n % 500)) };
      ids[n] = (await rest.start("one", { businessKey: `order-${tasks}-${n}`, variables })).id;
    });
    while ((await rest.count("/process-instance")) > 0) {
      check("the client's exit code", worker.exitCode, null);
      await sleep(5);
    }
    return ids;
  }

  const sizes = sizesOf(1000, instances);
  await serve(sizes[0]);
  await atSizes(report, sizes, async (tasks, note) => {
    const { outcome: ids, elapsed, cpu } = await measure(engine, () => serve(tasks));
    for (let n = 0; n < tasks; n += SAMPLE_EVERY) check(ids[n], (await valuesOf(rest, ids[n], "value"))[0], n + 1);
    note("all tasks", 1000 * elapsed);
    note("the server's CPU", 1000 * (cpu.server + (cpu.database ?? 0)));
    note("the client's CPU", 1000 * cpu.client);
  });
}
