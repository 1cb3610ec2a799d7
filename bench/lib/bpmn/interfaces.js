// The time of each kind of call to /engine-rest, on a small input and a large one.
import { check, medianMs, medianOf, milliseconds, repeat } from "../load.js";
import { total } from "../statistics.js";
import { format } from "../table.js";
import { createClient, integer, list } from "./client.js";
import { pathOf } from "./history.js";
import * as models from "./models.js";

const CONCURRENCY = 64;
const PAGE = 50;

async function deploying({ rest, report }) {
  let version = 0;
  for (const elements of [10, 2000]) {
    const file = models.long(elements);
    const deploy = async () => check("a deployment", (await rest.deploy(file)).version, ++version);
    report(`deploy a model of ${format(elements)} elements ms`, await medianMs(deploy));
  }
}

async function deciding({ rest, report }) {
  for (const rules of [10, 5000]) {
    const file = models.table(rules);
    report(`deploy a table of ${format(rules)} rules ms`, await medianMs(() => rest.deploy(file)));
    const decide = async (round) => {
      const band = rules - 1 - round;
      const variables = { region: { type: "String", value: "north" }, amount: integer(10 * band + 5) };
      const rows = await rest.post("/decision-definition/key/rate/evaluate", { variables });
      check("a decision", rows.map((row) => row.band.value).join(), String(band));
    };
    report(`decide by ${format(rules)} rules ms`, await medianMs(decide));
  }
}

async function scripting({ rest, report }) {
  await rest.deploy(models.scripted);
  for (const count of [10, 10_000]) {
    const items = models.range(count);
    const timed = async (round) => {
      const error = round % 2;
      const variables = { items: list(items), sum: integer(total(items) + error) };
      let instance;
      const elapsed = await milliseconds(async () => (instance = await rest.start("scripted", { variables })));
      check("a script", await pathOf(rest, instance.id), `start choice ${error ? "no" : "yes"}`);
      return elapsed;
    };
    report(`start with a JavaScript condition over ${format(count)} items ms`, await medianOf(timed));
  }
}

async function signalling({ rest, sizes, report }) {
  await rest.deploy(models.listener);
  const listening = () => rest.count("/process-instance", { processDefinitionKey: "listener" });
  for (const count of sizes(1000)) {
    const timed = async () => {
      await repeat(CONCURRENCY, count, () => rest.start("listener"));
      check("the count before a signal", await listening(), count);
      const elapsed = await milliseconds(() => rest.post("/signal", { name: "go" }));
      check("the count after a signal", await listening(), 0);
      return elapsed;
    };
    report(`signal to ${format(count)} ms`, await medianOf(timed));
  }
}

/** Each is a path, its query, what to read of the answer, and what that must be while `open` reviews wait. */
function queries(open) {
  const page = (path, query) => [path, { ...query, maxResults: PAGE }, (rows) => rows.length, Math.min(open, PAGE)];
  const count = (path, query) => [`${path}/count`, query, (answer) => answer.count, open];
  const newest = (sortBy) => ({ sortBy, sortOrder: "desc" });
  const clerks = { candidateGroup: "clerks" };
  return {
    "first page of tasks": page("/task"),
    "a group's newest tasks": page("/task", { ...clerks, ...newest("created") }),
    "count of tasks": count("/task"),
    "count of a group's tasks": count("/task", clerks),
    "newest in history": page("/history/process-instance", { unfinished: true, ...newest("startTime") }),
    statistics: ["/process-definition/key/review/statistics", { incidents: true }, ([row]) => row.instances, open],
  };
}

async function amongOpen({ rest, sizes, report }) {
  await rest.deploy(models.review("review"));
  const ids = [];
  const open = async (n) => (ids[n] = (await rest.start("review", { businessKey: `order-${n}` })).id);
  for (const count of sizes(100_000)) {
    const first = ids.length;
    await repeat(CONCURRENCY, count - first, (index) => open(first + index));
    const timedMessage = async (round) => {
      const n = Math.floor((count * round) / 5);
      const message = { messageName: "withdrawn", businessKey: `order-${n}` };
      const elapsed = await milliseconds(() => rest.post("/message", message));
      check("a message", await pathOf(rest, ids[n]), "start check gone end");
      await open(n);
      return elapsed;
    };
    report(`message by business key, ${format(count)} open ms`, await medianOf(timedMessage));
    for (const [name, [path, query, read, expected]] of Object.entries(queries(count))) {
      const ask = async () => check(name, read(await rest.get(path, query)), expected);
      report(`${name}, ${format(count)} open ms`, await medianMs(ask));
    }
  }
}

async function migrating({ rest, sizes, report }) {
  for (const count of sizes(10_000)) {
    const file = models.review(`moving${count}`);
    let source = await rest.deploy(file);
    await repeat(CONCURRENCY, count, () => rest.start(source.key));
    const timed = async () => {
      const target = await rest.deploy(file);
      const ends = { sourceProcessDefinitionId: source.id, targetProcessDefinitionId: target.id };
      const migrationPlan = await rest.post("/migration/generate", ends);
      const processInstanceQuery = { processDefinitionId: source.id };
      const elapsed = await milliseconds(() =>
        rest.post("/migration/execute", { migrationPlan, processInstanceQuery }),
      );
      check("a migration", await rest.count("/process-instance", { processDefinitionId: target.id }), count);
      source = target;
      return elapsed;
    };
    report(`migrate ${format(count)} ms`, await medianOf(timed));
  }
}

export const interfaces = {
  name: "bpmn-interfaces",
  needs: "hasInterfaces",
  async run({ engine, instances, report }) {
    const sizes = (most) => [100, 1].map((share) => Math.ceil(Math.min(most, instances) / share));
    const setting = { rest: createClient(engine.restPort), sizes, report };
    for (const measure of [deploying, deciding, scripting, signalling, amongOpen, migrating]) await measure(setting);
  },
};
