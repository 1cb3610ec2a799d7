// The workloads. Each is a list of cases, and each case gets a fresh engine.
// A case hands its figures to `report(row, value)` as it finds them.
import { externalBranches, nodeBranches } from "./bpmn/branches.js";
import { decisions } from "./bpmn/decisions.js";
import { interfaces as bpmnInterfaces } from "./bpmn/interfaces.js";
import { messages } from "./bpmn/messages.js";
import { externalTasks, nodeTasks, straight } from "./bpmn/rates.js";
import { shapes } from "./bpmn/shapes.js";
import { replayCheck } from "./check.js";
import { crowd } from "./crowd.js";
import { chainsFloor, sequentialFloor } from "./floor.js";
import { footprint, serverStart } from "./footprint.js";
import { inLanguage } from "./languages.js";
import { parked } from "./parked.js";
import { single, steady } from "./rates.js";
import { retention } from "./retention.js";
import { chain, fanout } from "./runs.js";
import { talk } from "./talk.js";
import { testKit } from "./test-kit.js";
import { timers } from "./timers.js";

/** Several workloads share it, and so its store. It measures those that are `asked`. */
const stored = {
  name: "stored",
  needs: "hasInterfaces",
  spareSeconds: 3600,
  run: (setting) => setting.engine.measureStored(setting),
};

const camundaClient = (language) => ({
  name: `bpmn-clients, ${language}`,
  needs: "hasInterfaces",
  run: (setting) => setting.engine.measureClient(setting, language),
});

const opensearch = {
  name: "opensearch",
  needs: "restartable",
  spareSeconds: 3600,
  run: ({ engine, instances, seconds, report }) => engine.measureOpenSearch({ instances, seconds, report }),
};

const interfaces = (name, measurement) => ({
  name,
  needs: "hasInterfaces",
  run: (setting) => setting.engine.measureInterfaces(measurement, setting),
});

/** These start their own server, agents and clients. */
const sdks = (measurement, variant) => ({
  name: variant === undefined ? measurement : `${measurement}, ${variant.toLocaleString("en-US")}`,
  needs: "measureSdks",
  startsItsOwn: true,
  run: (setting) => setting.adapter.measureSdks(measurement, setting, variant),
});

const fullStore = {
  name: "full store",
  needs: "measureFullStore",
  startsItsOwn: true,
  spareSeconds: 7200,
  run: (setting) => setting.adapter.measureFullStore(setting),
};

const threads = {
  name: "threads",
  needs: "measureThreads",
  startsItsOwn: true,
  loads: 4,
  run: (setting) => setting.adapter.measureThreads(setting),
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
  footprint: [footprint, serverStart],
  floor: [sequentialFloor, chainsFloor],
  threads: [threads],
  python: inLanguage("python", "launchPython"),
  c: inLanguage("c", "launchC"),
  "test-kit": [testKit("Node"), testKit("Python")],
  crowd: [crowd],
  "full-store": [fullStore],
  timers: [timers("timers", false), timers("timers, cold", true)],
  retention: [retention],
  backlog: [distribution("backlog", "measureBacklog")],
  limits: [distribution("limits, steady", "measureLimits"), distribution("limits, backlog", "measureLimitedBacklog")],
  interfaces: [interfaces("interfaces", "measureOthers")],
  http: [interfaces("http", "measureHttp")],
  retry: [interfaces("retry", "measureRetry")],
  shapes: ["Node", "Python", "C"].map((language) => sdks("shapes", language)),
  payloads: ["Node", "Python", "C", "HTTP"].map((way) => sdks("payloads", way)),
  replay: [sdks("replay")],
  agents: [1, 100, 1000].map((count) => sdks("agents", count)),
  pages: [stored],
  search: [stored],
  commands: [stored],
  opensearch: [opensearch],
  check: [replayCheck],
  talk: [talk],
  "bpmn-straight": [straight],
  "bpmn-tasks": [nodeTasks, externalTasks],
  "bpmn-branches": [nodeBranches, externalBranches],
  "bpmn-interfaces": [bpmnInterfaces],
  "bpmn-clients": ["JavaScript", "Python", "Java"].map(camundaClient),
  "bpmn-messages": [messages],
  "bpmn-models": [shapes],
  "bpmn-decisions": [decisions],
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
