// The time of each kind of call to /engine-rest, on a small input and a large one.
import { check, medianMs, medianOf, milliseconds, repeat } from "../load.js";
import { total } from "../statistics.js";
import { format } from "../table.js";
import { createClient, integer, list } from "./client.js";
import { pathOf } from "./history.js";
import * as models from "./models.js";

const CONCURRENCY = 64;
const PAGE = 50;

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
  let opened = 0;
  for (const count of sizes(100_000)) {
    await repeat(CONCURRENCY, count - opened, () => rest.start("review", { businessKey: `order-${opened++}` }));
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
    for (const measure of [scripting, amongOpen, migrating]) await measure(setting);
  },
};
