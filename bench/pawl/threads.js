// What more threads gain, for steps that are light and for those that are heavy.
import { availableParallelism } from "node:os";
import { createClient, integer, list } from "../lib/bpmn/client.js";
import { pathOf } from "../lib/bpmn/history.js";
import * as models from "../lib/bpmn/models.js";
import { check, measure, sustain } from "../lib/load.js";
import { chain } from "../lib/runs.js";
import { takeRounds, total } from "../lib/statistics.js";
import { connect } from "./adapter.js";
import { launchNodes } from "./processes.js";

const ROUNDS = 5;
const CONCURRENCY = 64;
const SAMPLE_EVERY = 97;

function scripted(rest, count) {
  const items = models.range(count);
  let started = 0;
  return async () => {
    const error = started++ % 2;
    const isSample = started % SAMPLE_EVERY === 0;
    const { id } = await rest.start("scripted", {
      variables: { items: list(items), sum: integer(total(items) + error) },
    });
    if (isSample) check("a script", await pathOf(rest, id), `start choice ${error ? "no" : "yes"}`);
  };
}

export async function measureThreads({ kit, seconds, report }) {
  const [node] = launchNodes(kit, 1);
  const engine = await connect(kit, [node]);
  await createClient(node.port).deploy(models.scripted);
  const turn = seconds / 10;
  const loads = {
    "three-step workflows": () => () => chain(engine, 3),
    "scripts over 10 items": (rest) => scripted(rest, 10),
    "scripts over 300 items": (rest) => scripted(rest, 300),
  };

  async function ratesWith(threads) {
    node.args = ["--threads", String(threads)];
    await engine.restart("SIGTERM");
    const rest = createClient(node.port);
    const rates = {};
    for (const [name, load] of Object.entries(loads)) {
      const task = load(rest);
      await sustain(CONCURRENCY, turn / 4, task);
      const { outcome, elapsed } = await measure(engine, () => sustain(CONCURRENCY, turn, task));
      rates[name] = outcome.length / elapsed;
    }
    return rates;
  }

  const cores = availableParallelism();
  await ratesWith(cores);
  const median = await takeRounds(ROUNDS, async (index) =>
    index % 2
      ? { one: await ratesWith(1), all: await ratesWith(cores) }
      : { all: await ratesWith(cores), one: await ratesWith(1) },
  );
  for (const name of Object.keys(loads)) {
    const figures = {
      "a second, 1 thread": ({ one }) => one[name],
      [`a second, ${cores} threads`]: ({ all }) => all[name],
      gain: ({ one, all }) => all[name] / one[name],
    };
    for (const [row, read] of Object.entries(figures)) report(`${name}: ${row}`, median(read), "higher");
  }
}
