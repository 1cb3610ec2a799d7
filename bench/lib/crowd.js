// What a great many waiting workflows cost the server in memory and in time to start.
import { setTimeout as sleep } from "node:timers/promises";
import { measure } from "./load.js";
import { park, PARKED, settle, wake } from "./parked.js";
import { chain, load } from "./runs.js";
import { percentile } from "./statistics.js";
import { diskMiB, memoryMiB, peakMiB } from "./usage.js";

const CROWD = { batch: 10_000, concurrency: 512, restarts: 5, woken: 1000 };

/** The median milliseconds until the server is ready again. `work` runs before each stop. */
async function restartMs(engine, signal, work) {
  const times = [];
  while (times.length < CROWD.restarts) {
    await work?.();
    times.push(await engine.restart(signal));
  }
  return percentile(times, 0.5);
}

export const crowd = {
  name: "crowd",
  needs: "restartable",
  spareSeconds: 3600,
  async run({ engine, instances, dir, report }) {
    const serverMiB = async () => memoryMiB({ server: (await engine.pids()).server });
    report("ms to ready, empty store", await restartMs(engine, "SIGTERM"));
    const parking = await measure(engine, () => park(engine, { ...CROWD, count: instances, capSeconds: Infinity }));
    report("parked", parking.outcome.length, "neither");
    report("starts/s", parking.outcome.length / parking.elapsed, "higher");
    report("s until quiet", await settle(engine), "neither");
    await sleep(PARKED.restSeconds * 1000);
    report("server's peak MiB", peakMiB((await engine.pids()).server[0]));
    report("server's resting MiB", await serverMiB());
    report("disk MiB", diskMiB([dir]));
    report("ms to ready after SIGTERM", await restartMs(engine, "SIGTERM"));
    // Fresh writes leave the server something to recover.
    const write = () => chain(engine, 1).then(() => load(engine, 64, 0.5));
    report("ms to ready after SIGKILL", await restartMs(engine, "SIGKILL", write));
    const stride = Math.ceil(instances / CROWD.woken);
    report(
      "woken after that",
      await wake(
        engine,
        parking.outcome.filter((_, i) => i % stride === 0),
      ),
      "neither",
    );
    report("server's MiB after that", await serverMiB());
  },
};
