// What an engine takes before it has any work.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createKit } from "./kit.js";
import { medianOf, milliseconds } from "./load.js";
import { chain } from "./runs.js";
import { diskMiB, reportMemory } from "./usage.js";

export const footprint = {
  name: "footprint",
  async run({ adapter, engine, launchedAt, report }) {
    await chain(engine, 3);
    report("cold start s", (performance.now() - launchedAt) / 1000);
    await sleep(3000);
    reportMemory(report, "idle memory", await engine.pids());
    if (adapter.installed) report("installed MiB", diskMiB(adapter.installed()));
  },
};

export const serverStart = {
  name: "footprint, server and database",
  needs: "startServer",
  startsItsOwn: true,
  async run({ adapter, dir, report }) {
    const start = async (round) => {
      const kit = createKit(join(dir, `start-${round}`));
      mkdirSync(kit.dir);
      const elapsed = await milliseconds(() => adapter.startServer(kit));
      await kit.stop();
      return elapsed;
    };
    report("ms to ready", await medianOf(start));
  },
};
