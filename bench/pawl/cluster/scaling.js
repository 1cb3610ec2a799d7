// What a step costs in a small cluster and in one four times its size.
import { setTimeout as sleep } from "node:timers/promises";
import { configure } from "pawl";
import { measure, sustain } from "../../lib/load.js";
import { chain } from "../../lib/runs.js";
import { total } from "../../lib/statistics.js";
import { connect } from "../adapter.js";
import { launchAgent, launchNodes } from "../processes.js";
import { postgres, urlsOf } from "../stores.js";
import { CONCURRENCY, reportCpu } from "./shared.js";

const SIZES = [
  { nodes: 4, shards: 2, firstPort: 5440 },
  { nodes: 16, shards: 8, firstPort: 5450 },
];
const LENGTHS = [3, 100];
// A node folds after 250 ms of quiet. A session reports its statistics with its first statement a second after that.
const STATISTICS_MS = 3000;

const METRICS = {
  "bytes forwarded": "peer_sent_bytes_total",
  "frames forwarded": "peer_sent_frames_total",
  "record writes": "record_writes_total",
  commits: "commits_total",
};
const STATISTICS = `
  SELECT 'rows', sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_all_tables WHERE relname <> 'beats'
  UNION ALL SELECT 'rows of ' || relname, n_tup_ins + n_tup_upd + n_tup_del FROM pg_stat_user_tables
    WHERE relname IN ('journal', 'parts', 'chunks', 'hints', 'counts', 'tallies')
  UNION ALL SELECT 'WAL bytes', pg_current_wal_lsn() - '0/0'
  UNION ALL SELECT 'bytes of parts, chunks and hints', sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
    WHERE relname IN ('parts', 'chunks', 'hints')`;

/** The counters of all nodes and shards, added up, once all that was written has been folded. */
async function readCounters(nodes, shards) {
  await sleep(STATISTICS_MS);
  const sums = {};
  const add = (name, value) => (sums[name] = (sums[name] ?? 0) + Number(value));
  for (const shard of shards) for (const row of await shard.sql(STATISTICS)) add(...row);
  for (const node of nodes) {
    for (const [name, metric] of Object.entries(METRICS)) add(name, await node.metric(metric));
  }
  return sums;
}

/** A heartbeat updates one row. They go on while the statistics are awaited, so they are counted around the load. */
async function countBeats(shards) {
  const counts = await Promise.all(shards.map((shard) => shard.sql("SELECT sum(count) FROM pawl.beats")));
  return total(counts.flat(2).map(Number));
}

/** Each node has a client with as many workflows in flight. Resolves to the number of steps. */
async function load(engine, nodes, steps, seconds) {
  const through = ({ url }) => sustain(CONCURRENCY, seconds, () => (configure({ url }), chain(engine, steps)));
  return (await Promise.all(nodes.map(through))).flat().length * steps;
}

/** Resolves to the counters for each step, by the length of the workflows. */
async function costsOf({ kit, seconds, report }, size) {
  const shards = await postgres(kit, size.shards, size.firstPort);
  const nodes = launchNodes(kit, size.nodes, urlsOf(shards));
  for (const node of nodes.slice(0, -1)) launchAgent(kit, [node]);
  const engine = await connect(kit, nodes);
  await load(engine, nodes, 3, seconds / 2);

  const costs = {};
  let before = await readCounters(nodes, shards);
  for (const length of LENGTHS) {
    const label = `${length} steps, ${size.nodes} nodes`;
    const beatsBefore = await countBeats(shards);
    const { outcome: steps, elapsed, cpu } = await measure(engine, () => load(engine, nodes, length, seconds));
    const beats = (await countBeats(shards)) - beatsBefore;
    const after = await readCounters(nodes, shards);
    report(`${label}: steps/s`, steps / elapsed, "higher");
    costs[length] = Object.fromEntries(Object.keys(after).map((name) => [name, (after[name] - before[name]) / steps]));
    costs[length].rows += beats / steps;
    costs[length]["rows of beats"] = beats / steps;
    for (const [name, each] of Object.entries(costs[length])) report(`${label}: ${name} each`, each);
    report(`${label}: CPU µs each`, (total(cpu) * 1e6) / steps);
    reportCpu(report, label, cpu, steps);
    before = after;
  }
  await kit.stop();
  return costs;
}

export default async function scaling(setting) {
  const small = await costsOf(setting, SIZES[0]);
  const large = await costsOf(setting, SIZES[1]);
  for (const length of LENGTHS) {
    for (const name of ["rows", "bytes forwarded"]) {
      setting.report(`${length} steps: growth of ${name} %`, 100 * (large[length][name] / small[length][name] - 1));
    }
  }
}
