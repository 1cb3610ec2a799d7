// How many short workflows an engine finishes, and how long it takes over one large one.
import { capped } from "./cap.js";
import { measureCosts, reportCosts } from "./costs.js";
import { measure, reportLoad } from "./load.js";
import { checkDelay, load } from "./runs.js";

export const steady = (name, concurrency) => ({
  name,
  async run(setting) {
    const { engine, seconds, report } = setting;
    const loadFor = (length) => () => load(engine, concurrency, length);
    const measured = await measureCosts(setting, loadFor(seconds / 2), loadFor(seconds));
    checkDelay(setting, measured.outcome.reduce((a, b) => Math.min(a, b)) / 3);
    reportLoad(report, concurrency, measured);
    reportCosts(report, measured, 3 * measured.outcome.length);
  },
});

export const single = (name, workflow, steps) => ({
  name,
  async run({ engine, report }) {
    await load(engine, 8, 2);
    const { elapsed } = await measure(engine, () => capped(workflow(engine, steps)));
    report("s", elapsed);
  },
});
