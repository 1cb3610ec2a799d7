// The workloads that count instances a second.
import { check, measure, sustain, warmUpSeconds } from "../load.js";
import { percentile } from "../statistics.js";
import { createClient, integer } from "./client.js";
import { checkFinished, pathOf, valuesOf } from "./history.js";
import * as models from "./models.js";
import { completeTask, fetchTasks, TOPIC } from "./worker.js";

const CONCURRENCY = 64;
const ROUNDS = 4;
const SAMPLE_EVERY = 997; // A prime, so that the sample has orders of every kind.

/** It is gentle at first, because a full load leaves a JIT's compiler threads almost no CPU. */
async function warmUp(setting, task) {
  await sustain(2, warmUpSeconds(setting) * 0.8, task);
  await sustain(CONCURRENCY, warmUpSeconds(setting) * 0.2, task);
}

/** Measures each of `tasks` for `seconds`, and returns their rates. They take turns, so that all meet the same store. */
async function compare({ engine, seconds, report }, tasks) {
  const rounds = Object.keys(tasks).length > 1 ? ROUNDS : 1;
  const turns = [];
  for (let round = 0; round < rounds; round++) {
    const order = round % 2 ? Object.entries(tasks).reverse() : Object.entries(tasks);
    for (const [name, task] of order) {
      turns.push({ name, ...(await measure(engine, () => sustain(CONCURRENCY, seconds / rounds, task))) });
    }
  }
  return Object.keys(tasks).map((name) => {
    const own = turns.filter((turn) => turn.name === name);
    const sum = (read) => own.reduce((total, turn) => total + read(turn), 0);
    const latencies = own.flatMap(({ outcome }) => outcome);
    const rate = latencies.length / sum(({ elapsed }) => elapsed);
    report(`${name}: instances/s`, rate, "higher");
    report(`${name}: p50 ms`, percentile(latencies, 0.5));
    report(`${name}: p99 ms`, percentile(latencies, 0.99));
    const microsecondsEach = (read) => (sum(({ cpu }) => read(cpu)) * 1e6) / latencies.length;
    report(
      `${name}: server's CPU µs each`,
      microsecondsEach(({ server, database = 0 }) => server + database),
    );
    report(
      `${name}: clients' CPU µs each`,
      microsecondsEach(({ driver, worker = 0 }) => driver + worker),
      "neither",
    );
    return rate;
  });
}

const orderOf = (n) => ({ quantity: (n % 20) + 1, unitPrice: 9.5, express: n % 3 === 0 });

const ORDERS = models.range(60).map((n) => {
  const { quantity, unitPrice, express } = orderOf(n);
  return JSON.stringify({
    customer: { type: "String", value: `customer ${n}` },
    quantity: integer(quantity),
    unitPrice: { type: "Double", value: unitPrice },
    express: { type: "Boolean", value: express },
  });
});

async function checkOrder(rest, { n, id }) {
  const { quantity, unitPrice, express } = orderOf(n);
  const total = quantity * unitPrice + (express ? 10 : 0);
  check(`the total of ${id}`, (await valuesOf(rest, id, "total"))[0], total);
  check(`the path of ${id}`, await pathOf(rest, id), `start price ship choice ${total > 100 ? "yes" : "no"}`);
}

export const straight = {
  name: "bpmn-straight",
  needs: "runsModels",
  loads: 2,
  async run(setting) {
    const rest = createClient(setting.engine.restPort);
    await rest.deploy(models.straight);
    const sample = [];
    let started = 0;
    const start = async (hasKey) => {
      const n = started++;
      const key = hasKey ? `"businessKey":"order-${n}"` : '"businessKey":null';
      const body = `{${key},"variables":${ORDERS[n % ORDERS.length]}}`;
      const answer = await rest.send("POST", "/process-definition/key/straight/start", body);
      if (!answer.includes('"ended":true') || !answer.includes(key)) throw new Error(`wrong result: ${answer}`);
      if (n % SAMPLE_EVERY === 0) sample.push({ n, id: JSON.parse(answer).id });
    };
    await warmUp(setting, () => start(started % 2 === 0));
    await compare(setting, { "no key": () => start(false), "business key": () => start(true) });
    await checkFinished(rest, "straight", started);
    for (const order of sample) await checkOrder(rest, order);
  },
};

export const nodeTasks = {
  name: "bpmn-tasks, Node",
  needs: "hasModelTasks",
  loads: 2,
  async run(setting) {
    const { engine, report } = setting;
    const rest = createClient(engine.restPort);
    await rest.deploy(models.threeTasks("three", "step"));
    let serial = 0;
    let modelled = 0;
    const code = async () => {
      const value = serial++;
      check(`w${value}`, await engine.run("chain", `w${value}`, { value, steps: 3 }), value + 3);
    };
    const model = async () => {
      const value = serial++;
      modelled++;
      check(`w${value}`, (await engine.runModel("three", `w${value}`, { value })).value, value + 3);
    };
    await warmUp(setting, () => (serial % 2 ? code() : model()));
    const [codeRate, modelRate] = await compare(setting, { code, model });
    await checkFinished(rest, "three", modelled);
    report("the model's rate over the code's", modelRate / codeRate, "higher");
  },
};

/** Serves tasks for ever. It fetches again at once, while the last batch is being completed. */
function work(rest, onCompleted) {
  return new Promise((_, reject) => {
    const serve = (tasks) => {
      for (const task of tasks) completeTask(rest, task).then(() => onCompleted(task), reject);
      fetchTasks(rest).then(serve, reject);
    };
    serve([]);
  });
}

export const externalTasks = {
  name: "bpmn-tasks, external",
  needs: "runsModels",
  async run(setting) {
    const rest = createClient(setting.engine.restPort);
    await rest.deploy(models.threeTasks("three", TOPIC));
    const finishers = new Map();
    const sample = [];
    let started = 0;
    const instance = async () => {
      const value = started++;
      const businessKey = `w${value}`;
      const finished = new Promise((resolve) => finishers.set(businessKey, resolve));
      const { id } = await rest.start("three", { businessKey, variables: { value: integer(value) } });
      check(`the last task of ${businessKey}`, await finished, value + 2);
      finishers.delete(businessKey);
      if (value % SAMPLE_EVERY === 0) sample.push({ id, value });
    };
    const worker = work(rest, ({ activityId, businessKey, variables }) => {
      if (activityId === "third") finishers.get(businessKey)(variables.value.value);
    });
    await Promise.race([worker, warmUp(setting, instance).then(() => compare(setting, { model: instance }))]);
    await checkFinished(rest, "three", started);
    for (const { id, value } of sample) check(id, (await valuesOf(rest, id, "value"))[0], value + 3);
  },
};
