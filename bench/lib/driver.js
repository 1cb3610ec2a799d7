// The driver: one process that runs one case on one engine and sends its figures to main.js.
import { pathToFileURL } from "node:url";
import { CapReached } from "./cap.js";
import { createKit } from "./kit.js";
import { workloads } from "./workloads.js";

const { adapterPath, caseName, asked, dir, seconds, instances, syncDelay } = JSON.parse(process.argv[2]);
const report = (row, value, better = "lower") => process.send({ row: `${caseName}: ${row}`, value, better });

// The driver leads a process group of its own, which it ends if main.js is gone.
process.on("disconnect", () => process.kill(-process.pid, "SIGKILL"));

let engine;
let outcome = { status: "ok" };
try {
  const { default: adapter } = await import(pathToFileURL(adapterPath));
  const { run, startsItsOwn } = Object.values(workloads)
    .flat()
    .find(({ name }) => name === caseName);
  const launchedAt = performance.now();
  const kit = createKit(dir);
  engine = startsItsOwn ? kit : await adapter.start(kit);
  await run({ adapter, engine, kit, asked, launchedAt, dir, seconds, instances, syncDelay, report });
} catch (error) {
  outcome = error instanceof CapReached ? { status: "cap" } : { status: "failed", error: String(error) };
}
await engine?.stop();
process.send(outcome);
