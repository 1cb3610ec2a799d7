// The limit on how long a slow engine may take over one measurement.
import { setTimeout as sleep } from "node:timers/promises";

export const CAP_SECONDS = 120;

export class CapReached extends Error {}

export function capped(promise) {
  const cap = sleep(CAP_SECONDS * 1000).then(() => Promise.reject(new CapReached()));
  return Promise.race([promise, cap]);
}
