// Workflows that price the lines of an order. workflows.py and agent.c give the same commands, so each can replay the
// others' histories.
const { onQuery, Task, Wait, Workflow } = require("pawl");

const lineOf = (i) => ({ sku: `SKU-${(i * 7919) % 100003}`, quantity: 1 + (i % 7), cents: 100 + ((i * 31) % 9973) });
const priceOf = ({ quantity, cents }) => quantity * cents;
const linesOf = (count) => Array.from({ length: count }, (_, i) => lineOf(i));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const Price = Task("price", async (line) => priceOf(line));
const Line = Workflow("line", async (line) => new Price(line).execute());
const Repeat = Task("repeat", async (value) => value);

async function sequence(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total += await new Price(lineOf(i)).execute();
  return total;
}

const allOf = (Job) => async (count) => sum(await Promise.all(linesOf(count).map((line) => new Job(line).execute())));

async function events(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total += priceOf((await new Wait("line").execute()).data);
  return total;
}

async function held(count) {
  const total = await sequence(count);
  onQuery("total", () => total);
  await new Wait("end").execute();
}

module.exports = {
  linesOf,
  totalOf: (count) => sum(linesOf(count).map(priceOf)),
  sequence: Workflow("sequence", sequence),
  fanout: Workflow("fanout", allOf(Price)),
  children: Workflow("children", allOf(Line)),
  events: Workflow("events", events),
  held: Workflow("held", held),
  echo: Workflow("echo", async (value) => new Repeat(value).execute()),
};
