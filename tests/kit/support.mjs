import { startKit } from "pawl/testing";
import { defer } from "../support/cleanup.mjs";
import { PAWL_BIN } from "../support/server.mjs";

process.env.PAWL_BIN = PAWL_BIN;

/** A Tuesday. */
export const START = Date.parse("2030-01-01T00:00:00Z");
export const DAY = 86_400;

/** `elapsed()` is in seconds. */
export async function kitFor(t, options) {
  const kit = await startKit({ time: START, ...options });
  defer(t, () => kit.stop());
  return Object.assign(kit, { elapsed: (time = kit.now()) => (time - START) / 1000 });
}
