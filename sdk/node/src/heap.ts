import { availableParallelism } from "node:os";
import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

export const HEAP_LIMIT = getHeapStatistics().heap_size_limit;

/** The rest is for what comes in before the next collection, and for the young generation. */
const PRESSURE_SHARE = 0.4;

/** Calls `relieve` after each full collection that leaves too much in use. Before one, garbage would count too. */
export function onMemoryPressure(relieve: () => void): void {
  new PerformanceObserver((list) => {
    const kinds = list.getEntries().map((entry) => (entry as { detail?: NodeGCPerformanceDetail }).detail?.kind);
    if (!kinds.includes(constants.NODE_PERFORMANCE_GC_MAJOR)) return;
    // Buffers lie outside the heap, and would otherwise have no bound.
    const { used_heap_size: used, external_memory: external } = getHeapStatistics();
    if (used + external > HEAP_LIMIT * PRESSURE_SHARE) relieve();
  }).observe({ entryTypes: ["gc"] });
}

const FEW_CORES = 4;
/** A change of flags voids Node's caches of compiled code, so it waits until the process has loaded what it needs. */
const TUNING_DELAY_MS = 1000;

/** With few cores, waking threads for each young collection costs more than their help gains. */
export function tuneCollector(): void {
  if (availableParallelism() > FEW_CORES) return;
  setTimeout(setFlagsFromString, TUNING_DELAY_MS, "--no-parallel-scavenge").unref();
}
