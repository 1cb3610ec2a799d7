// Reads the command line, runs every case on every engine in turn, and prints the table.
import { fork } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { home, program } from "./installed.js";
import { describeMachine } from "./machine.js";
import { table } from "./table.js";
import { workloads } from "./workloads.js";

const PEERS = ["restate", "temporal", "dbos", "camunda", "bpmn-engine"];
const SETUPS = ["sqlite", "postgres", "cluster"];
const BESIDE_DBOS = [...workloads.throughput, ...workloads.latency, ...workloads.floor];
const SPARE_SECONDS = 420; // Beyond its load time, a case that takes this long has hung.
const USAGE = `usage: run [--adapter PATH.js]... [--peers a,b] [--on a,b] [--workloads a,b] [--seconds N] [--instances N] [--sync-delay MS] [--json FILE]
peers: ${PEERS.join(", ")}
on: ${SETUPS.join(", ")}
workloads: ${Object.keys(workloads).join(", ")}`;

function pick(list, known) {
  const names = list.split(",").filter(Boolean);
  for (const name of names) if (!known.includes(name)) throw new Error(`unknown name: ${name}`);
  return names;
}

async function describe(path, outside) {
  if (!existsSync(path)) throw new Error(`no such adapter: ${path}`);
  const { default: adapter } = await import(pathToFileURL(path));
  const { name = basename(path, ".js"), durable = true, database } = adapter;
  return { path, outside, name, durable, database, abilities: { runsCode: true, ...adapter } };
}

const canRun = ({ abilities, only }, each) => abilities[each.needs ?? "runsCode"] && (only?.includes(each) ?? true);

/** Unless it is asked for, Pawl on PostgreSQL runs only a few cases. */
function describePawl({ pawl, on }) {
  const setup = (name) => describe(join(pawl, `on-${name}.js`), true);
  if (on !== undefined) return pick(on, SETUPS).map(setup);
  return [setup("sqlite"), setup("postgres").then((engine) => ({ ...engine, only: BESIDE_DBOS }))];
}

async function readOptions() {
  const { values } = parseArgs({
    options: {
      adapter: { type: "string", multiple: true, default: [] },
      pawl: { type: "string" }, // `run` says where Pawl's adapters are.
      on: { type: "string" },
      peers: { type: "string", default: "restate,temporal,dbos,camunda" },
      workloads: { type: "string", default: Object.keys(workloads).join() },
      seconds: { type: "string", default: "10" },
      instances: { type: "string", default: "1000000" },
      "sync-delay": { type: "string", default: "0" },
      json: { type: "string" },
      help: { type: "boolean" },
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const seconds = Number(values.seconds);
  if (!(seconds > 0 && seconds <= 600)) throw new Error("--seconds must be above 0 and at most 600");
  const instances = Number(values.instances);
  if (!(Number.isInteger(instances) && instances > 0)) throw new Error("--instances must be a whole number above 0");
  const syncDelay = Number(values["sync-delay"]);
  if (!(syncDelay >= 0 && syncDelay <= 1000)) throw new Error("--sync-delay must be from 0 to 1000 milliseconds");
  const asked = pick(values.workloads, Object.keys(workloads));
  const cases = [...new Set(asked.flatMap((name) => workloads[name]))];
  const engines = await Promise.all([
    ...pick(values.peers, PEERS).map((name) => describe(join(home, "peers", name, "adapter.js"), false)),
    ...describePawl(values),
    ...values.adapter.map((path) => describe(resolve(path), true)),
  ]);
  if (new Set(engines.map(({ name }) => name)).size < engines.length) throw new Error("two engines have one name");
  const taking = engines.filter((engine) => cases.some((each) => canRun(engine, each)));
  return { engines: taking, asked, cases, seconds, instances, syncDelay, json: values.json };
}

/** Runs one case in a driver of its own, and then ends whatever is left of that driver's process group. */
async function runCase(job, onFigure) {
  const slowed = job.syncDelay > 0 && {
    execPath: program("slow_syncs"),
    execArgv: [`${job.syncDelay}`, process.execPath],
  };
  const options = { cwd: job.dir, detached: true, ...slowed };
  const driver = fork(join(home, "lib", "driver.js"), [JSON.stringify(job)], options);
  const exited = new Promise((done) => driver.on("exit", done));
  let watchdog;
  const outcome = await new Promise((done) => {
    driver.on("message", (message) => (message.status ? done(message) : onFigure(message)));
    exited.then((code) => done({ status: "failed", error: `the driver exited with ${code}` }));
    watchdog = setTimeout(done, job.limitSeconds * 1000, { status: "failed", error: "hung" });
  });
  clearTimeout(watchdog);
  try {
    process.kill(-driver.pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
  await exited;
  return outcome;
}

function emptyDataDir(name) {
  mkdirSync(join(home, "data"), { recursive: true });
  const dir = mkdtempSync(join(home, "data", `${name}-`));
  chmodSync(dir, 0o755); // A database may run as another user.
  return dir;
}

const { engines, asked, cases, seconds, instances, syncDelay, json } = await readOptions().catch((error) => {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
});
if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
  console.error("This needs a loopback-only network namespace. Start it with `run`.");
  process.exit(2);
}

const rows = {};
const failures = [];
const results = {
  date: new Date().toISOString(),
  ...describeMachine(),
  seconds,
  instances,
  syncDelay,
  engines: engines.map(({ name, outside, durable, database, abilities }) => {
    return { name, isPeer: !outside, durable, database, version: abilities.version?.() };
  }),
  rows,
  failures,
};

/** After every figure, so that an interrupted run leaves what it has found. */
function save() {
  if (json) writeFileSync(json, `${JSON.stringify(results, null, 2)}\n`);
}

for (const each of cases) {
  const { name: caseName, loads = 1, spareSeconds = SPARE_SECONDS } = each;
  const limitSeconds = loads * seconds * 1.5 + spareSeconds;
  for (const { name, path } of engines.filter((engine) => canRun(engine, each))) {
    console.error(`${caseName}: ${name}`);
    const record = ({ row, value, better }) => {
      (rows[row] ??= { better, values: {} }).values[name] = value;
      save();
    };
    const dir = emptyDataDir(name);
    const { status, error } = await runCase(
      { adapterPath: path, caseName, asked, dir, seconds, instances, syncDelay, limitSeconds },
      record,
    );
    const growth = rows["long 10,000: s"]?.values[name] / rows["long 1,000: s"]?.values[name];
    if (Number.isFinite(growth)) record({ row: "long: 10,000 steps over 1,000", value: growth, better: "lower" });
    if (status === "cap") record({ row: `${caseName}: s`, value: "cap", better: "lower" });
    if (status === "failed") {
      failures.push({ engine: name, case: caseName, error });
      record({ row: `${caseName}: outcome`, value: "FAILED", better: "neither" });
      console.error(`  ${error}\n  logs kept in data/${basename(dir)} of the work directory`);
    } else {
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
console.log(table(rows, engines));
process.exitCode = failures.length ? 1 : 0;
