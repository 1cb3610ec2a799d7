// Fills the store with what a busy, and partly broken, installation would have.
import { setTimeout as sleep } from "node:timers/promises";
import { Workflow } from "pawl";
import { integer, list } from "../../lib/bpmn/client.js";
import { range } from "../../lib/bpmn/models.js";
import { repeat } from "../../lib/load.js";
import { orderOf } from "../search/orders.js";
import workflows from "../workflows.cjs";

const BATCH = 10_000;
const CONCURRENCY = 500;
const INSTANCES_PER_STEP = 10;
const INSTANCES_PER_BRANCH = 100;
const ORDERS_PER_REVIEW = 20;

const Unserved = Workflow.remote("unserved");

/** Of every hundred instances, how many are made in each way. */
const MIX = [
  [45, (start) => start(workflows.chain)],
  [39, (start) => start(workflows.wait)],
  [8, (start) => start(workflows.outage)],
  [2, (start) => start(workflows.bug)],
  [3, (start) => start(workflows.declined)],
  [1, async (start) => (await start(workflows.wait)).pause()],
  [1, async (start) => (await start(workflows.wait)).kill()],
  [
    1,
    (start, value) =>
      workflows.wait
        .whereId(`held${value}`)
        .send("event", value)
        .then(() => start(Unserved)),
  ],
].flatMap(([share, make]) => Array(share).fill(make));

export async function untilQueuesAreEmpty(get) {
  while ((await get("/v1/queues?brief=true")).items.some(({ served }) => served)) await sleep(50);
}

/** Stores one long history, and resolves to its `{ id, steps }`. */
export async function storeLongHistory(instances) {
  const steps = Math.ceil(instances / INSTANCES_PER_STEP);
  const long = await new workflows.chain({ value: 0, steps }).dispatch({ key: "long" });
  await long.result();
  return { id: long.id, steps };
}

/** Stores the orders from the number `first` to before `end`, of a store that will have `instances`. */
export async function storeOrders(get, first, end, instances) {
  const make = (value) => {
    const { input, attributes } = orderOf(value, instances);
    const start = (Job) => new Job({ value, steps: 3, ...input }).dispatch({ key: `w${value}`, attributes });
    return MIX[value % MIX.length](start, value);
  };
  for (let from = first; from < end; from += BATCH) {
    await repeat(CONCURRENCY, Math.min(BATCH, end - from), (index) => make(from + index));
    await untilQueuesAreEmpty(get);
  }
}

/** Stores a process at a user task for some of those orders. */
export function storeReviews(rest, first, end) {
  const start = (n) => rest.start("review", { businessKey: `review-${n}`, variables: { value: integer(n) } });
  return repeat(64, Math.ceil((end - first) / ORDERS_PER_REVIEW), (index) => start(first + index));
}

/** Stores one process with many open branches, and resolves to its `{ id }`. */
export const storeWideProcess = (rest, instances) =>
  rest.start("wide", { variables: { items: list(range(Math.ceil(instances / INSTANCES_PER_BRANCH))) } });
