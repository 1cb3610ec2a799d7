// usage: check.mjs [--update]
// Holds what a step costs to budgets.json. A cost is the difference between two runs that differ in one size only.
import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { count } from "./counting.mjs";
import { BATCH, play } from "./script.mjs";

const BUDGETS = new URL("budgets.json", import.meta.url);
// Random addresses and the order of threads move the instructions by a per cent or so.
const LIMITS = { rise: 0.04, fall: 0.06 };
// Another system has another compiler and other libraries.
const LIMITS_ELSEWHERE = { rise: 0.5, fall: 0.5 };
// Longer numbers and deeper trees cost a little more.
const GROWTH_MAX = 0.1;
const HUNG_SECONDS = 240;

const SMALL = { steps: 20, batches: 1, instances: 5 };
const EARLY = "a step among the first 500 of a chain";
const LATE = "a step around the 10,000th of a chain";
const COSTS = {
  // So wide a span evens out the folds and checkpoints.
  [LATE]: { size: "steps", from: 5000, to: 15_000 },
  [EARLY]: { size: "steps", from: SMALL.steps, to: 500 },
  [`a step of ${BATCH} three-step workflows at once`]: {
    size: "batches",
    from: SMALL.batches,
    to: 33,
    each: 3 * BATCH,
  },
  "a BPMN instance with an external task": { size: "instances", from: SMALL.instances, to: 105 },
};

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

async function measureCosts() {
  const runs = {};
  const runWith = (size, amount) => {
    const sizes = { ...SMALL, [size]: amount };
    return (runs[JSON.stringify(sizes)] ??= count((api) => play(api, sizes)));
  };
  const costs = {};
  for (const [name, { size, from, to, each = 1 }] of Object.entries(COSTS)) {
    const [less, more] = await Promise.all([runWith(size, from), runWith(size, to)]);
    costs[name] = mapValues(more, (total, what) => Number(((total - less[what]) / (to - from) / each).toPrecision(4)));
  }
  return costs;
}

/** Gives a line for each count, which begins with FAIL if that is out of bounds. */
function judge(costs, budgets, system) {
  const judgeCount = (name, what, amount) => {
    const budget = budgets.costs[name]?.[what];
    const { rise, fall } = system === budgets.system || what === "rows" || what === "syncs" ? LIMITS : LIMITS_ELSEWHERE;
    const growth = amount / budget - 1;
    const fault = !(growth <= rise) ? "is over" : growth < -fall && "leaves slack in";
    const line = `${name}: ${what} ${amount} ${fault || "keeps to"} its budget of ${budget} (${(100 * growth).toFixed(1)}%)`;
    return `${fault ? "FAIL" : "ok"} ${line}`;
  };
  return Object.entries(costs).flatMap(([name, counts]) =>
    Object.values(mapValues(counts, (amount, what) => judgeCount(name, what, amount))),
  );
}

/** No budget excuses these. */
const judgeGrowth = (costs) =>
  Object.keys(costs[LATE])
    .filter((what) => costs[LATE][what] > costs[EARLY][what] * (1 + GROWTH_MAX))
    .map((what) => `FAIL ${LATE} takes ${costs[LATE][what]} ${what}, and ${EARLY} only ${costs[EARLY][what]}`);

const { update } = parseArgs({ options: { update: { type: "boolean" } } }).values;
setTimeout(() => {
  throw new Error("The counted server hangs. It may wait for a time-out, which steady_clock.c never gives.");
}, HUNG_SECONDS * 1000).unref();

const system = `${/^PRETTY_NAME="?([^"\n]*)/m.exec(readFileSync("/etc/os-release", "utf8"))[1]}, ${process.arch}`;
const costs = await measureCosts();
if (update) writeFileSync(BUDGETS, `${JSON.stringify({ system, costs }, null, 2)}\n`);
const lines = judge(costs, JSON.parse(readFileSync(BUDGETS, "utf8")), system);
if (lines.some((line) => line.startsWith("FAIL"))) {
  lines.push("FAIL If the change is meant, run `make update-counts` and commit tests/counts/budgets.json.");
}
lines.push(...judgeGrowth(costs));
console.log(lines.join("\n"));
process.exitCode = lines.some((line) => line.startsWith("FAIL")) ? 1 : 0;
