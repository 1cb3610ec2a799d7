// Steps against what the machine allows. The machine's speed drifts, so the bare programs and the engine take turns,
// and each figure, also a ratio, is the median of the rounds.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { measureCosts, reportCosts } from "./costs.js";
import { program } from "./installed.js";
import { loaderOf } from "./languages.js";
import { milliseconds } from "./load.js";
import { chain, checkDelay } from "./runs.js";
import { takeRounds } from "./statistics.js";

const ROUNDS = 3;
const TURNS_IN_SECONDS = 10;
const TRIAL_STEPS = 20;
const CHAIN_STEPS = 100;
const KEYS = ["random", "rising"];
const BATCHES = [1, 64, 512];
const CONCURRENCIES = [64, 512];

/** How often a second a program of `c/` does its one thing. */
async function bare(name, ...args) {
  const { stdout } = await promisify(execFile)(program(name), args.map(String));
  return Number(stdout);
}

const labelled = (report, label) => (row, value, better) => report(`${label}: ${row}`, value, better);

/** For each language that the engine has, a function that runs one chain of so many steps and gives its ms. */
async function runnersOf({ adapter, engine }) {
  const Node = (steps) => milliseconds(() => chain(engine, steps));
  if (!adapter.hasC) return { Node };
  const load = loaderOf(engine.launchC());
  return { Node, C: async (steps) => (await load(1, 0, steps))[0] };
}

/** Warms `run` up, and gives the length of a chain that takes about `seconds`. */
async function stepsIn(run, seconds) {
  let steps = TRIAL_STEPS;
  for (let trial = 0; trial < 3; trial++) {
    steps = Math.max(TRIAL_STEPS, Math.round((steps * seconds * 1000) / (await run(steps))));
  }
  return steps;
}

export const sequentialFloor = {
  name: "floor, one step",
  loads: 5,
  async run(setting) {
    const { dir, seconds, report } = setting;
    const turn = seconds / TURNS_IN_SECONDS;
    const runners = Object.entries(await runnersOf(setting));
    const lengths = {};
    for (const [language, run] of runners) lengths[language] = await stepsIn(run, turn);

    const median = await takeRounds(ROUNDS, async () => {
      const round = {
        append: 1e6 / (await bare("bare_sync", turn / 2, join(dir, "bare"), "append")),
        sync: 1e6 / (await bare("bare_sync", turn / 2, join(dir, "bare"), "overwrite")),
        trip: 1e6 / (await bare("bare_round_trip", turn / 2)),
      };
      for (const [language, run] of runners) {
        round[language] = (1000 * (await run(lengths[language]))) / lengths[language];
        checkDelay(setting, round[language] / 1000);
      }
      return round;
    });
    const bareRows = { sync: "bare write and sync", append: "bare append and sync", trip: "bare round trip" };
    for (const [key, row] of Object.entries(bareRows))
      report(
        `${row} µs`,
        median((round) => round[key]),
        "neither",
      );
    for (const [language, run] of runners) {
      const tell = labelled(report, language);
      const steps = lengths[language];
      tell(
        "µs",
        median((round) => round[language]),
      );
      tell(
        "times sync + round trip",
        median((round) => round[language] / (round.sync + round.trip)),
      );
      reportCosts(
        tell,
        await measureCosts(
          setting,
          () => run(steps),
          () => run(2 * steps),
        ),
        2 * steps,
      );
    }
  },
};

export const chainsFloor = {
  name: "floor, chains",
  needs: "hasC",
  loads: 5,
  async run(setting) {
    const { engine, dir, seconds, report } = setting;
    const turn = seconds / TURNS_IN_SECONDS;
    const load = loaderOf(engine.launchC());
    const runChains = async (concurrency, length) =>
      (await load(concurrency, length, CHAIN_STEPS)).length * CHAIN_STEPS;
    await runChains(64, turn);

    const median = await takeRounds(ROUNDS, async () => {
      const round = { random: {}, rising: {}, steps: {} };
      for (const key of KEYS) {
        for (const batch of BATCHES) {
          round[key][batch] = batch * (await bare("bare_sqlite", turn, join(dir, "bare.db"), key, batch));
        }
      }
      for (const concurrency of CONCURRENCIES) {
        let steps;
        const elapsed = await milliseconds(async () => (steps = await runChains(concurrency, 2 * turn)));
        round.steps[concurrency] = (1000 * steps) / elapsed;
      }
      return round;
    });
    for (const key of KEYS) {
      for (const batch of BATCHES) {
        report(
          `bare rows/s, ${key} keys, batches of ${batch}`,
          median((round) => round[key][batch]),
          "neither",
        );
      }
    }
    for (const each of CONCURRENCIES)
      report(
        `steps/s, ${each} at once`,
        median(({ steps }) => steps[each]),
        "higher",
      );
    const best = (rates) => Math.max(...Object.values(rates));
    for (const key of KEYS) {
      const share = median((round) => (100 * best(round.steps)) / best(round[key]));
      report(`% of the best bare rate, ${key} keys`, share, "higher");
    }
    const costs = await measureCosts(
      setting,
      () => runChains(512, turn),
      () => runChains(512, 5 * turn),
    );
    reportCosts(report, costs, costs.outcome);
  },
};
