// Parks workflows that wait for an event, and wakes them.
import { setTimeout as sleep } from "node:timers/promises";
import { CAP_SECONDS } from "./cap.js";
import { check, keepBusy, measure, now } from "./load.js";
import { chain, load, nextValue } from "./runs.js";
import { total } from "./statistics.js";
import { reportMemory } from "./usage.js";

export const PARKED = { count: 20_000, batch: 1000, concurrency: 64, settleSeconds: 30, restSeconds: 5 };

/** Starts waiting workflows until there are `count` or the cap is reached, and returns their values. */
export async function park(engine, { count, batch, concurrency, capSeconds = CAP_SECONDS }) {
  const values = [];
  const end = now() + capSeconds;
  while (values.length < count && now() < end) {
    const goal = Math.min(values.length + batch, count);
    await keepBusy(
      concurrency,
      () => values.length < goal,
      () => {
        const value = nextValue();
        values.push(value);
        return engine.submit("wait", `w${value}`, { value });
      },
    );
    // An engine may acknowledge a start and run it later. These queue behind any such backlog.
    await Promise.all(Array.from({ length: 8 }, () => chain(engine, 1)));
  }
  return values;
}

/** Counts the seconds until the engine uses under a fifth of a core. One that polls may never get there. */
export async function settle(engine) {
  for (let seconds = 0; seconds < PARKED.settleSeconds; seconds++) {
    const { cpu } = await measure(engine, () => sleep(1000));
    if (total(cpu) < 0.2) return seconds;
  }
  return "never";
}

/** Wakes and finishes parked workflows until none is left or the cap is reached, and counts them. */
export async function wake(engine, values) {
  let woken = 0;
  const end = now() + CAP_SECONDS;
  await keepBusy(
    PARKED.concurrency,
    () => woken < values.length && now() < end,
    async () => {
      const event = ++woken;
      const value = values[event - 1];
      await engine.signal(`w${value}`, event);
      check(`w${value}`, await engine.result(`w${value}`), value + event);
    },
  );
  return woken;
}

export const parked = {
  name: "parked",
  async run({ engine, report }) {
    await load(engine, 8, 2);
    const parking = await measure(engine, () => park(engine, PARKED));
    report("workflows", parking.outcome.length, "neither");
    report("starts/s", parking.outcome.length / parking.elapsed, "higher");
    report("s until quiet", await settle(engine), "neither");
    const rest = await measure(engine, () => sleep(PARKED.restSeconds * 1000));
    reportMemory(report, "memory", await engine.pids());
    report("CPU % of a core", (100 * total(rest.cpu)) / rest.elapsed, "neither");
    const waking = await measure(engine, () => wake(engine, parking.outcome));
    report("woken", waking.outcome, "neither");
    report("events/s", waking.outcome / waking.elapsed, "higher");
  },
};
