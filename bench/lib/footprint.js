// What an engine takes before it has any work.
import { setTimeout as sleep } from "node:timers/promises";
import { chain } from "./runs.js";
import { diskMiB, memoryMiB } from "./usage.js";

export const footprint = {
  name: "footprint",
  async run({ adapter, engine, launchedAt, report }) {
    await chain(engine, 3);
    report("cold start s", (performance.now() - launchedAt) / 1000);
    await sleep(3000);
    report("idle memory MiB", memoryMiB(await engine.pids()));
    if (adapter.installed) report("installed MiB", diskMiB(adapter.installed()));
  },
};
