// Clients and workers over plain HTTP.
import { createClient } from "../lib/bpmn/client.js";
import { check, keepBusy, measure, repeat, sustain } from "../lib/load.js";

const CROWDS = [64, 640];
const BATCHES = { sizes: [1, 10, 100], workers: 8, backlog: 20_000 };

let lastNumber = 0;
const nextOrder = () => ({
  id: `order-${++lastNumber}`,
  quantity: 1 + (lastNumber % 7),
  cents: 1 + (lastNumber % 9973),
});
const priceOf = ({ quantity, cents }) => quantity * cents;

/** Polls once, completes what it gets, and gives the sum of the results. */
async function work({ post }, poll) {
  const { items } = await post("/v1/tasks/poll", poll);
  await Promise.all(items.map(({ id, input }) => post(`/v1/tasks/${id}/complete`, { result: priceOf(input) })));
  return items.reduce((sum, { input }) => sum + priceOf(input), 0);
}

/** Counts the tasks that clients have started and awaited, while as many workers wait for them. */
async function awaitTasks(client, crowd, seconds) {
  const name = `price ${crowd}`;
  let isOver = false;
  const serve = () => work(client, { names: [name], wait: 60 });
  // The polls that are left waiting end with the server.
  const workers = keepBusy(crowd, () => !isOver, serve);
  const latencies = sustain(crowd, seconds, async () => {
    const input = nextOrder();
    check("a task", (await client.post("/v1/tasks?wait=60", { name, input })).result, priceOf(input));
  });
  const { length } = await Promise.race([latencies, workers]);
  isOver = true;
  return length;
}

async function chain({ post }) {
  const value = ++lastNumber;
  const { result } = await post("/v1/instances?wait=60", { workflow: "chain", input: { value, steps: 3 } });
  check("chain", result, value + 3);
}

export async function measureHttp({ engine, seconds, instances, report }) {
  const client = createClient(engine.restPort, "");
  async function rate(what, countDone) {
    const { outcome: count, elapsed, cpu } = await measure(engine, countDone);
    report(`${what}, a second`, count / elapsed, "higher");
    report(`${what}, the server's CPU µs for each`, (cpu.server * 1e6) / count);
  }

  const round = seconds / 5;
  await sustain(CROWDS.at(-1), round, () => chain(client));
  for (const crowd of CROWDS) {
    const repeated = (task) => async () => (await sustain(crowd, round, task)).length;
    const askHealth = () => client.send("GET", "/healthz");
    const runChain = () => chain(client);
    await rate(`/healthz, ${crowd} at once`, repeated(askHealth));
    await rate(`three-step workflows, ${crowd} at once`, repeated(runChain));
    await rate(`tasks, ${crowd} clients and workers`, () => awaitTasks(client, crowd, round));
  }

  for (const max of BATCHES.sizes) {
    const orders = Array.from({ length: Math.min(BATCHES.backlog, instances) }, nextOrder);
    await repeat(CROWDS[0], orders.length, (index) => client.post("/v1/tasks", { name: "old", input: orders[index] }));
    let unpaid = orders.reduce((sum, order) => sum + priceOf(order), 0);
    await rate(`a backlog in batches of ${max}`, async () => {
      await repeat(BATCHES.workers, BATCHES.workers, async () => {
        for (let paid; (paid = await work(client, { names: ["old"], max })) > 0;) unpaid -= paid;
      });
      check("the backlog's total", unpaid, 0);
      return orders.length;
    });
  }
}
