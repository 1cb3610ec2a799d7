// Whether a store with millions of finished instances starts and runs as an empty one does.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { loaderOf } from "../lib/languages.js";
import { check, keepBusy, measure, milliseconds } from "../lib/load.js";
import { chain, load } from "../lib/runs.js";
import { takeRounds } from "../lib/statistics.js";
import { diskMiB } from "../lib/usage.js";
import { connect } from "./adapter.js";
import { launchBesideInC } from "./languages.js";
import { launchNodes, settled } from "./processes.js";

const FILL = { concurrency: 512, seconds: 5 };
const ROUNDS = 5;
const CONCURRENCIES = [64, 512];

function storeIn(folder) {
  mkdirSync(folder, { recursive: true });
  return `sqlite:${join(folder, "pawl.db")}`;
}

/** Runs the one-step workflows with the keys `from` to below `to`, and gives how many a second. */
async function fill(kit, folder, from, to) {
  const nodes = launchNodes(kit, 1, [storeIn(folder)]);
  await settled(kit, nodes);
  const loadInC = loaderOf(launchBesideInC(kit, nodes, { keys: [from, to] }));
  const elapsed = await milliseconds(async () => {
    while ((await loadInC(FILL.concurrency, FILL.seconds, 1)).length > 0);
  });
  await nodes[0].end("SIGTERM");
  await kit.stop();
  return (1000 * (to - from)) / elapsed;
}

/** Kills the server under load. Both times count from the next launch. */
async function crash(engine, seconds) {
  let isOver = false;
  const busy = keepBusy(
    64,
    () => !isOver,
    () => chain(engine, 3),
  );
  await sleep(seconds * 1000);
  const ready = await engine.restart("SIGKILL");
  const finished = ready + (await milliseconds(() => chain(engine, 3)));
  isOver = true;
  await busy;
  return { ready, finished };
}

/** The server takes each store in turn, so both have the same agent and client. Gives how many workflows it has
 * added to the full one, and how many that counts. */
async function compare({ kit, seconds, report }, folder) {
  const turn = seconds / 5;
  const empty = join(kit.dir, "empty");
  const [node] = launchNodes(kit, 1, [storeIn(folder)]);
  const pawl = await connect(kit, [node]);
  let place = folder;
  let added = 0;
  const engine = { ...pawl, run: (...args) => ((added += place === folder), pawl.run(...args)) };

  async function moveTo(next) {
    await node.end("SIGTERM");
    rmSync(empty, { recursive: true, force: true });
    node.args = ["--store", storeIn((place = next))];
    node.launch();
    await chain(engine, 3);
  }

  async function ratesOn(next) {
    await moveTo(next);
    const rates = {};
    for (const concurrency of CONCURRENCIES) {
      await load(engine, concurrency, turn / 4);
      const { outcome, elapsed } = await measure(engine, () => load(engine, concurrency, turn));
      rates[concurrency] = outcome.length / elapsed;
    }
    return rates;
  }

  await ratesOn(empty);
  const median = await takeRounds(ROUNDS, async (index) =>
    index % 2
      ? { empty: await ratesOn(empty), full: await ratesOn(folder) }
      : { full: await ratesOn(folder), empty: await ratesOn(empty) },
  );
  for (const each of CONCURRENCIES) {
    report(
      `workflows/s, ${each} at once`,
      median(({ full }) => full[each]),
      "higher",
    );
    report(
      `workflows/s, ${each} at once, empty`,
      median(({ empty }) => empty[each]),
      "higher",
    );
    report(
      `% of empty, ${each} at once`,
      median(({ full, empty }) => (100 * full[each]) / empty[each]),
      "higher",
    );
  }

  await moveTo(folder);
  const afterCrash = await takeRounds(ROUNDS, () => crash(engine, turn / 2));
  report(
    "ms to ready after SIGKILL",
    afterCrash(({ ready }) => ready),
  );
  report(
    "ms to the first result after SIGKILL",
    afterCrash(({ finished }) => finished),
  );
  const { completed } = await engine.counts("chain");
  await node.end("SIGTERM");
  await kit.stop();
  return { added, completed };
}

export async function measureFullStore(setting) {
  const { kit, instances } = setting;
  const folder = join(kit.dir, "full");
  let filled = 0;
  let measured = 0;
  for (const size of [instances, 10 * instances]) {
    const report = (row, ...rest) => setting.report(`${size.toLocaleString("en")}: ${row}`, ...rest);
    report("filled a second", await fill(kit, folder, filled, size), "higher");
    filled = size;
    report("instances", filled + measured, "neither");
    report("disk MiB", diskMiB([folder]));
    const { added, completed } = await compare({ ...setting, report }, folder);
    measured += added;
    check("the count of completed workflows", completed, filled + measured);
  }
}
