// The workloads. Each is a list of cases, and each case gets a fresh engine.
// A case hands its figures to `report(row, value)` as it finds them.
import { setTimeout as sleep } from "node:timers/promises";
import { externalBranches, nodeBranches } from "./bpmn/branches.js";
import { interfaces as bpmnInterfaces } from "./bpmn/interfaces.js";
import { externalTasks, nodeTasks, straight } from "./bpmn/rates.js";
import { replayCheck } from "./check.js";
import { inLanguage } from "./languages.js";
import { check, keepBusy, measure, now, reportLoad, sustain } from "./load.js";
import { retention } from "./retention.js";
import { chain, fanout, nextValue } from "./runs.js";
import { percentile, total } from "./statistics.js";
import { talk } from "./talk.js";
import { testKit } from "./test-kit.js";
import { timers } from "./timers.js";
import { diskMiB, memoryMiB, peakMiB } from "./usage.js";

const CAP_SECONDS = 120;
const PARKED = { count: 20_000, batch: 1000, concurrency: 64, settleSeconds: 30, restSeconds: 5 };
const CROWD = { batch: 10_000, concurrency: 512, restarts: 5, woken: 1000 };

export class CapReached extends Error {}

/** Runs 3-step workflows for `seconds`, and returns their latencies in ms. */
const load = (engine, concurrency, seconds) => sustain(concurrency, seconds, () => chain(engine, 3));

function capped(promise) {
  const cap = sleep(CAP_SECONDS * 1000).then(() => Promise.reject(new CapReached()));
  return Promise.race([promise, cap]);
}

const steady = (name, concurrency) => ({
  name,
  async run({ engine, seconds, report }) {
    await load(engine, concurrency, seconds / 2);
    reportLoad(report, concurrency, await measure(engine, () => load(engine, concurrency, seconds)));
  },
});

const single = (name, workflow, steps) => ({
  name,
  async run({ engine, report }) {
    await load(engine, 8, 2);
    const { elapsed } = await measure(engine, () => capped(workflow(engine, steps)));
    report("s", elapsed);
  },
});

/** Starts waiting workflows until there are `count` or the cap is reached, and returns their values. */
async function park(engine, { count, batch, concurrency, capSeconds = CAP_SECONDS }) {
  const values = [];
  const end = now() + capSeconds;
  while (values.length < count && now() < end) {
    const goal = Math.min(values.length + batch, count);
    await keepBusy(
      concurrency,
      () => values.length < goal,
      () => {
        const value = nextValue();
        values.push(value);
        return engine.submit("wait", `w${value}`, { value });
      },
    );
    // An engine may acknowledge a start and run it later. These queue behind any such backlog.
    await Promise.all(Array.from({ length: 8 }, () => chain(engine, 1)));
  }
  return values;
}

/** Counts the seconds until the engine uses under a fifth of a core. One that polls may never get there. */
async function settle(engine) {
  for (let seconds = 0; seconds < PARKED.settleSeconds; seconds++) {
    const { cpu } = await measure(engine, () => sleep(1000));
    if (total(cpu) < 0.2) return seconds;
  }
  return "never";
}

/** Wakes and finishes parked workflows until none is left or the cap is reached, and counts them. */
async function wake(engine, values) {
  let woken = 0;
  const end = now() + CAP_SECONDS;
  await keepBusy(
    PARKED.concurrency,
    () => woken < values.length && now() < end,
    async () => {
      const event = ++woken;
      const value = values[event - 1];
      await engine.signal(`w${value}`, event);
      check(`w${value}`, await engine.result(`w${value}`), value + event);
    },
  );
  return woken;
}

const parked = {
  name: "parked",
  async run({ engine, report }) {
    await load(engine, 8, 2);
    const parking = await measure(engine, () => park(engine, PARKED));
    report("workflows", parking.outcome.length, "neither");
    report("starts/s", parking.outcome.length / parking.elapsed, "higher");
    report("s until quiet", await settle(engine), "neither");
    const rest = await measure(engine, () => sleep(PARKED.restSeconds * 1000));
    report("memory MiB", memoryMiB(await engine.pids()));
    report("CPU % of a core", (100 * total(rest.cpu)) / rest.elapsed, "neither");
    const waking = await measure(engine, () => wake(engine, parking.outcome));
    report("woken", waking.outcome, "neither");
    report("events/s", waking.outcome / waking.elapsed, "higher");
  },
};

/** The median milliseconds until the server is ready again. `work` runs before each stop. */
async function restartMs(engine, signal, work) {
  const times = [];
  while (times.length < CROWD.restarts) {
    await work?.();
    times.push(await engine.restart(signal));
  }
  return percentile(times, 0.5);
}

const crowd = {
  name: "crowd",
  needs: "restartable",
  spareSeconds: 3600,
  async run({ engine, instances, dir, report }) {
    const serverMiB = async () => memoryMiB({ server: (await engine.pids()).server });
    report("ms to ready, empty store", await restartMs(engine, "SIGTERM"));
    const parking = await measure(engine, () => park(engine, { ...CROWD, count: instances, capSeconds: Infinity }));
    report("parked", parking.outcome.length, "neither");
    report("starts/s", parking.outcome.length / parking.elapsed, "higher");
    report("s until quiet", await settle(engine), "neither");
    await sleep(PARKED.restSeconds * 1000);
    report("server's peak MiB", peakMiB((await engine.pids()).server[0]));
    report("server's resting MiB", await serverMiB());
    report("disk MiB", diskMiB([dir]));
    report("ms to ready after SIGTERM", await restartMs(engine, "SIGTERM"));
    // Fresh writes leave the server something to recover.
    const write = () => chain(engine, 1).then(() => load(engine, 64, 0.5));
    report("ms to ready after SIGKILL", await restartMs(engine, "SIGKILL", write));
    const stride = Math.ceil(instances / CROWD.woken);
    report(
      "woken after that",
      await wake(
        engine,
        parking.outcome.filter((_, i) => i % stride === 0),
      ),
      "neither",
    );
    report("server's MiB after that", await serverMiB());
  },
};

const pages = {
  name: "pages",
  needs: "hasDashboard",
  spareSeconds: 3600,
  run: ({ engine, instances, report }) => engine.measurePages(instances, report),
};

const search = (name, most) => ({
  name,
  needs: "hasSearch",
  spareSeconds: 3600,
  run: ({ engine, instances, seconds, report }) =>
    engine.measureSearch({ instances: Math.min(instances, most), seconds, report }, most === Infinity),
});

const opensearch = {
  name: "opensearch",
  needs: "restartable",
  spareSeconds: 3600,
  run: ({ engine, instances, seconds, report }) => engine.measureOpenSearch({ instances, seconds, report }),
};

const footprint = {
  name: "footprint",
  async run({ adapter, engine, launchedAt, report }) {
    await chain(engine, 3);
    report("cold start s", (performance.now() - launchedAt) / 1000);
    await sleep(3000);
    report("idle memory MiB", memoryMiB(await engine.pids()));
    if (adapter.installed) report("installed MiB", diskMiB(adapter.installed()));
  },
};

const interfaces = {
  name: "interfaces",
  needs: "hasInterfaces",
  run: ({ engine, report }) => engine.measureInterfaces(report),
};

const distribution = (name, measurement) => ({
  name,
  needs: "restartable",
  spareSeconds: 3600,
  run: (setting) => setting.engine.measureDistribution(measurement, setting),
});

/** These start their own databases and nodes. */
const scaleOut = (name, measurement, variant) => ({
  name,
  needs: "scalesOut",
  startsItsOwn: true,
  loads: 20,
  run: (setting) => setting.adapter.measureScaleOut(measurement, setting, variant),
});

export const workloads = {
  throughput: [steady("throughput 64", 64), steady("throughput 512", 512)],
  latency: [steady("latency", 1)],
  long: [single("long 1,000", chain, 1000), single("long 10,000", chain, 10_000)],
  fanout: [single("fanout 1,000", fanout, 1000)],
  parked: [parked],
  footprint: [footprint],
  python: inLanguage("python", "launchPython"),
  c: inLanguage("c", "launchC"),
  "test-kit": [testKit("Node"), testKit("Python")],
  crowd: [crowd],
  timers: [timers("timers", false), timers("timers, cold", true)],
  retention: [retention],
  backlog: [distribution("backlog", "measureBacklog")],
  limits: [distribution("limits, steady", "measureLimits"), distribution("limits, backlog", "measureLimitedBacklog")],
  interfaces: [interfaces],
  pages: [pages],
  search: [search("search, small store", 1000), search("search", Infinity)],
  opensearch: [opensearch],
  check: [replayCheck],
  talk: [talk],
  "bpmn-straight": [straight],
  "bpmn-tasks": [nodeTasks, externalTasks],
  "bpmn-branches": [nodeBranches, externalBranches],
  "bpmn-interfaces": [bpmnInterfaces],
  cassandra: [scaleOut("cassandra", "cassandra")],
  scaling: [scaleOut("scaling", "scaling")],
  failover: [
    scaleOut("failover, PostgreSQL", "failover", "postgres"),
    scaleOut("failover, Cassandra", "failover", "cassandra"),
  ],
  mirror: [
    scaleOut("mirror, SQLite to PostgreSQL", "mirror", ["sqlite", "postgres"]),
    scaleOut("mirror, PostgreSQL to Cassandra", "mirror", ["postgres", "cassandra"]),
  ],
};
