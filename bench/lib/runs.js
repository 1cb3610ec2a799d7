// Each runs one workflow under a new id, and checks its result.
import { check, sustain } from "./load.js";

let serial = 0;

export const nextValue = () => serial++;

export async function chain(engine, steps) {
  const value = nextValue();
  check(`w${value}`, await engine.run("chain", `w${value}`, { value, steps }), value + steps);
}

export async function fanout(engine, steps) {
  const value = nextValue();
  const expected = steps * value + (steps * (steps + 1)) / 2;
  check(`w${value}`, await engine.run("fanout", `w${value}`, { value, steps }), expected);
}

/** Runs 3-step workflows for `seconds`, and returns their latencies in ms. */
export const load = (engine, concurrency, seconds) => sustain(concurrency, seconds, () => chain(engine, 3));

/** Fails if a step was too quick to have waited for a delayed sync. */
export function checkDelay({ adapter: { durable = true }, syncDelay }, stepMs) {
  if (durable && stepMs < syncDelay) throw new Error(`a step took ${stepMs} ms, though a sync takes ${syncDelay}`);
}
