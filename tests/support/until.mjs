import { setTimeout as sleep } from "node:timers/promises";

/**
 * Calls `probe` until it gives a truthy value, and returns that value. A probe that throws is tried again, so it may
 * hold assertions. The limit only ends a test that would hang: no passing test should come near it.
 */
export async function until(probe, { what = probe.toString(), seconds = 60 } = {}) {
  const deadline = performance.now() + seconds * 1000;
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    let cause;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) throw new Error(`Waited ${seconds} s in vain for: ${what}`, { cause });
    await sleep(pause);
  }
}
