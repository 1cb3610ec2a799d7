// Sequences, fan-outs, children and events in one SDK, at two sizes.
import { check, measure, reportGrowth, repeat, sizesOf } from "../../lib/load.js";
import { launchServer, price, serveIn } from "./launch.js";
import workflows from "./workflows.cjs";

const ROUNDS_OF_SMALL = 3;

/** The driver sends them, 64 at once. */
async function priceEvents(count) {
  const key = crypto.randomUUID();
  const run = await workflows.events(count).dispatch({ key });
  const lines = workflows.linesOf(count);
  await repeat(64, count, (index) => workflows.events.whereId(key).send("line", lines[index]));
  check("events", await run.result(), workflows.totalOf(count));
}

const SHAPES = {
  "steps in sequence": (count) => price("sequence", count),
  "steps at once": (count) => price("fanout", count),
  children: (count) => price("children", count),
  events: priceEvents,
};

export default async function run({ kit, instances, report }, language) {
  await launchServer(kit);
  await serveIn(language, kit);
  const sizes = sizesOf(1000, instances);
  for (const [name, work] of Object.entries(SHAPES)) {
    await repeat(16, 64, () => work(20));
    let cpu;
    await reportGrowth(report, `${name}, ms`, sizes, async (size) => {
      const rounds = size === sizes[0] ? ROUNDS_OF_SMALL : 1;
      const measured = await measure(kit, () => repeat(1, rounds, () => work(size)));
      cpu = measured.cpu;
      return (measured.elapsed * 1000) / rounds;
    });
    report(`${name}, the agent's CPU µs for each`, (cpu.agent * 1e6) / sizes[1]);
  }
}
