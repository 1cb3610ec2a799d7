// Times `pawl-agent --check` on a store full of open instances.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { peakMiB } from "./usage.js";

const MOST_INSTANCES = 100_000;
const STEPS = 20;
const BATCH = 1000;
const POLL_MS = 20;

async function fill(engine, count) {
  for (let first = 0; first < count; first += BATCH) {
    const values = Array.from({ length: Math.min(BATCH, count - first) }, (_, index) => first + index);
    await Promise.all(values.map((value) => engine.submit("held", `h${value}`, { value, steps: STEPS })));
    while (await engine.isBusy()) await sleep(POLL_MS);
  }
}

/** Runs one check to its end, and gives its report and its peak memory. */
async function runCheck(engine, dir) {
  const checker = engine.launchCheck();
  let peak = 0;
  const watch = setInterval(() => {
    try {
      peak = peakMiB(checker.pid);
    } catch {
      // It has just ended.
    }
  }, POLL_MS);
  await once(checker, "exit");
  clearInterval(watch);
  const lastLine = readFileSync(join(dir, "check.log"), "utf8").trim().split("\n").at(-1);
  if (checker.exitCode !== 0) throw new Error(`the check ended with ${checker.exitCode}: ${lastLine}`);
  return { ...JSON.parse(lastLine), peak };
}

export const replayCheck = {
  name: "check",
  // Only Pawl's adapter says that it can restart, and only it has a check.
  needs: "restartable",
  spareSeconds: 1800,
  async run({ engine, instances, dir, report }) {
    const count = Math.min(instances, MOST_INSTANCES);
    await fill(engine, count);
    const began = performance.now();
    const { fit, peak } = await runCheck(engine, dir);
    if (fit !== count) throw new Error(`wrong result: ${fit} instances fit, not ${count}`);
    report(`instances of ${STEPS} steps`, count, "neither");
    report("s", (performance.now() - began) / 1000);
    report("peak MiB", peak);
  },
};
