// How many short workflows an engine finishes, and how long it takes over one large one.
import { capped } from "./cap.js";
import { measure, reportLoad } from "./load.js";
import { load } from "./runs.js";

export const steady = (name, concurrency) => ({
  name,
  async run({ engine, seconds, report }) {
    await load(engine, concurrency, seconds / 2);
    reportLoad(report, concurrency, await measure(engine, () => load(engine, concurrency, seconds)));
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
