// Fills the store with what a busy, and partly broken, installation would have.
import { setTimeout as sleep } from "node:timers/promises";
import { Workflow } from "pawl";
import workflows from "../workflows.cjs";

const BATCH = 10_000;
const CONCURRENCY = 500;
const LONG_STEPS = 100_000;

const Unserved = Workflow.remote("unserved");
const start = (Job, value) => new Job({ value, steps: 3 }).dispatch({ key: `w${value}` });

/** Of every hundred instances, how many are made in each way. */
const MIX = [
  [45, (value) => start(workflows.chain, value)],
  [39, (value) => start(workflows.wait, value)],
  [8, (value) => start(workflows.outage, value)],
  [2, (value) => start(workflows.bug, value)],
  [3, (value) => start(workflows.declined, value)],
  [1, async (value) => (await start(workflows.wait, value)).pause()],
  [1, async (value) => (await start(workflows.wait, value)).kill()],
  [
    1,
    (value) =>
      workflows.wait
        .whereId(`held${value}`)
        .send("event", value)
        .then(() => start(Unserved, value)),
  ],
].flatMap(([share, make]) => Array(share).fill(make));

async function untilQueuesAreEmpty(get) {
  while ((await get("/v1/queues")).items.some(({ served }) => served)) await sleep(50);
}

/** Stores `instances` instances and one long history, and resolves to that one's `{ id, steps }`. */
export async function fill(get, instances) {
  const steps = Math.min(LONG_STEPS, instances);
  const long = await new workflows.chain({ value: 0, steps }).dispatch({ key: "long" });
  await long.result();
  let value = 0;
  while (value < instances) {
    const goal = Math.min(value + BATCH, instances);
    const work = async () => {
      while (value < goal) await MIX[value % MIX.length](value++);
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, work));
    await untilQueuesAreEmpty(get);
  }
  return { id: long.id, steps };
}
