// Puts work on an engine, times it and checks it.
import { percentile, total } from "./statistics.js";
import { cpuSeconds } from "./usage.js";

export const now = () => performance.now() / 1000;

/** An engine with a JIT asks for more than the default. */
export const warmUpSeconds = ({ adapter: { warmUpFactor = 0.5 }, seconds }) => Math.min(seconds * warmUpFactor, 120);

export function check(what, actual, expected) {
  if (actual === expected) return;
  throw new Error(`wrong result: ${what} gave ${JSON.stringify(actual)?.slice(0, 200)}, not ${expected}`);
}

/** Keeps `concurrency` tasks going while `more()` holds, then waits for the last of them. */
export function keepBusy(concurrency, more, task) {
  return Promise.all(
    Array.from({ length: concurrency }, async () => {
      while (more()) await task();
    }),
  );
}

/** Runs `task(index)` for each index below `count`. */
export function repeat(concurrency, count, task) {
  let next = 0;
  return keepBusy(
    concurrency,
    () => next < count,
    () => task(next++),
  );
}

/** Runs `task` again and again for `seconds`, and returns its latencies in ms. */
export async function sustain(concurrency, seconds, task) {
  const latencies = [];
  const end = now() + seconds;
  await keepBusy(
    concurrency,
    () => now() < end,
    async () => void latencies.push(await milliseconds(task)),
  );
  return latencies;
}

export async function milliseconds(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The median of the `most` times that `timed(round)` gives in ms, or of fewer once they add up to 5 s. */
export async function medianOf(timed, most = 5) {
  const times = [];
  for (let spent = 0; times.length < most && spent < 5000; spent += times.at(-1)) times.push(await timed(times.length));
  return percentile(times, 0.5);
}

export const medianMs = (work) => medianOf((round) => milliseconds(() => work(round)));

/** A usual size and ten times that, or smaller ones if `--instances` is below the larger. */
export function sizesOf(usual, instances) {
  const small = Math.min(usual, Math.ceil(instances / 10));
  return [small, 10 * small];
}

/** Reports what `figureAt(size)` gives for both sizes, and their ratio. Linear growth gives 10. */
export async function reportGrowth(report, what, sizes, figureAt) {
  const figures = [];
  for (const size of sizes) {
    figures.push(await figureAt(size));
    report(`${size.toLocaleString("en-US")} ${what}`, figures.at(-1));
  }
  report(`${what}: the larger over the smaller`, figures[1] / figures[0]);
}

/** Measures the time and the CPU that `work` takes. */
export async function measure(engine, work) {
  const before = cpuSeconds(await engine.pids());
  const began = now();
  const outcome = await work();
  const elapsed = now() - began;
  const cpu = cpuSeconds(await engine.pids());
  for (const role in cpu) cpu[role] -= before[role] ?? 0;
  return { outcome, elapsed, cpu };
}

/** Reports what `measure` has found of work that gives its latencies. */
export function reportLoad(report, concurrency, { outcome: latencies, elapsed, cpu }) {
  if (concurrency > 1) report("workflows/s", latencies.length / elapsed, "higher");
  report("p50 ms", percentile(latencies, 0.5));
  report("p99 ms", percentile(latencies, 0.99));
  if (concurrency === 1) return;
  report("CPU s per 1,000", (total(cpu) * 1000) / latencies.length);
  for (const role in cpu) report(`CPU s per 1,000: ${role}`, (cpu[role] * 1000) / latencies.length, "neither");
}
