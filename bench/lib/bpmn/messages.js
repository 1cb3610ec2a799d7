// Messages, signals and filters on variables, among many instances that all wait for the same names.
import { atSizes } from "../growth.js";
import { check, medianMs, medianOf, milliseconds, repeat, sizesOf } from "../load.js";
import { createClient, integer, string } from "./client.js";
import { pathOf } from "./history.js";
import * as models from "./models.js";

const CONCURRENCY = 64;
const ORDERS_PER_CUSTOMER = 20;
const REGIONS = 200;
const LISTENERS = 10;
const BURST = 500;
const STRIDE = 7919; // A prime, so that it reaches every order once.

/** What an order can be found by. Only the even ones have a business key. */
const keysOf = (n, size) => ({
  orderId: string(`SO-${size}-${(Math.imul(n, 0x9e3779b1) >>> 0).toString(36)}`),
  customer: integer(n % Math.ceil(size / ORDERS_PER_CUSTOMER)),
  region: string(`region ${n % REGIONS}`),
  country: string(["DE", "US", "FR"][n % 3]),
});

const pick = (object, names) => Object.fromEntries(names.map((name) => [name, object[name]]));

/** Starts `size` orders, and keeps track of which still wait. */
async function openOrders(rest, size) {
  const ids = Array(size);
  await repeat(CONCURRENCY, size, async (n) => {
    const variables = { ...keysOf(n, size), total: { type: "Double", value: (n % 50_000) / 100 } };
    ids[n] = (await rest.start("order", { businessKey: n % 2 ? null : `order-${size}-${n}`, variables })).id;
  });
  const waiting = new Set(ids.keys());
  let turn = 0;
  return {
    ids,
    waiting,
    /** One that waits and has a business key. */
    next() {
      for (;;) {
        const n = (2 * STRIDE * ++turn) % size;
        if (waiting.has(n) && n % 2 === 0) return n;
      }
    },
    like(n, name) {
      const { value } = keysOf(n, size)[name];
      return [...waiting].filter((other) => keysOf(other, size)[name].value === value);
    },
  };
}

async function messaging({ rest, size, note }, { ids, waiting, next, like }) {
  const byKeys =
    (...names) =>
    (n) => ({ correlationKeys: pick(keysOf(n, size), names) });
  const timed = async (address, n = next(), receivers = [n]) => {
    for (const receiver of receivers) waiting.delete(receiver);
    let results;
    const message = { messageName: "paid", resultEnabled: true, ...address(n) };
    const elapsed = await milliseconds(async () => (results = await rest.post("/message", message)));
    const reached = results.map(({ execution }) => execution.processInstanceId);
    const wanted = receivers.map((receiver) => ids[receiver]);
    check(JSON.stringify(message), reached.sort().join(), wanted.sort().join());
    return elapsed;
  };
  note("the first message by a variable", await timed(byKeys("orderId")));
  for (const [name, address] of Object.entries({
    "business key": (n) => ({ businessKey: `order-${size}-${n}` }),
    "instance id": (n) => ({ processInstanceId: ids[n] }),
    "a variable": byKeys("orderId"),
    "a common and a unique variable": byKeys("country", "orderId"),
  })) {
    note(`a message by ${name}`, await medianOf(() => timed(address)));
  }
  const burst = Math.min(BURST, Math.ceil(size / 20));
  const sendBurst = () => repeat(CONCURRENCY, burst, () => timed(byKeys("orderId")));
  note(`each message by a variable, ${CONCURRENCY} at once`, (await milliseconds(sendBurst)) / burst);
  for (const [name, key] of [
    [`a customer's ${ORDERS_PER_CUSTOMER} orders`, "customer"],
    [`one order in ${REGIONS}`, "region"],
  ]) {
    const toAll = (n) => ({ ...byKeys(key)(n), all: true });
    const send = (n) => timed(toAll, n, like(n, key));
    // The first builds the index of that variable.
    await send(next());
    note(`a message to all of ${name}`, await medianOf(() => send(next())));
  }
}

async function filtering({ rest, size, note }, { ids, next, like }) {
  const filter = (n, name) => ({ variables: [{ name, operator: "eq", value: keysOf(n, size)[name].value }] });
  const timed = async (path, name, read, expect) => {
    const n = next();
    let answer;
    const elapsed = await milliseconds(async () => (answer = await rest.post(path, filter(n, name))));
    check(`${path} by ${name}`, read(answer), expect(n));
    return elapsed;
  };
  const sorted = (found) => found.sort().join();
  const idsIn = (rows) => sorted(rows.map(({ id }) => id));
  const customers = (n) => like(n, "customer").map((other) => ids[other]);
  for (const [name, ...question] of [
    ["an instance by a variable", "/process-instance", "orderId", idsIn, (n) => ids[n]],
    ["a page of a customer's", "/process-instance?maxResults=50", "customer", idsIn, (n) => sorted(customers(n))],
    [
      "a count of a customer's",
      "/process-instance/count",
      "customer",
      ({ count }) => count,
      (n) => customers(n).length,
    ],
  ]) {
    note(name, await medianOf(() => timed(...question)));
  }
}

async function signalling({ rest, note }, { ids, waiting, next }) {
  const open = (processDefinitionKey) => rest.count("/process-instance", { processDefinitionKey });
  const timed = async (name, key, receivers) => {
    check(`the count before ${name}`, await open(key), receivers);
    const elapsed = await milliseconds(() => rest.post("/signal", { name }));
    check(`the count after ${name}`, await open(key), 0);
    return elapsed;
  };
  const toFew = async () => {
    await repeat(CONCURRENCY, LISTENERS, () => rest.start("listener"));
    return timed("go", "listener", LISTENERS);
  };
  note(`a signal to ${LISTENERS} others`, await medianOf(toFew));
  note("a signal to nobody", await medianMs(() => rest.post("/signal", { name: "unheard" })));
  note("a signal to all", await timed("closed", "order", waiting.size));
  check("a signal", await pathOf(rest, ids[next()]), "start pay close end");
}

export const messages = {
  name: "bpmn-messages",
  needs: "hasInterfaces",
  spareSeconds: 3600,
  async run({ adapter, engine, instances, report }) {
    const rest = createClient(engine.restPort);
    for (const file of [models.order, models.listener]) await rest.deploy(file);
    await atSizes(report, sizesOf(100_000, Math.max(instances, 2000)), async (size, note) => {
      const orders = await openOrders(rest, size);
      // So that the first message finds nothing in memory.
      if (adapter.restartable) await engine.restart("SIGTERM");
      for (const measure of [messaging, filtering, signalling]) await measure({ rest, size, note }, orders);
    });
  },
};
