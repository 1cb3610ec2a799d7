// The first fill of OpenSearch, its answers, and how soon it has a change under load.
import { setTimeout as sleep } from "node:timers/promises";
import { check, medianMs, milliseconds, now, sustain } from "../../lib/load.js";
import { percentile } from "../../lib/statistics.js";
import { peakMiB } from "../../lib/usage.js";
import { storeOrders } from "../stored/fill.js";
import { INDEXED, reportPages, SCANS } from "./measure.js";
import { orderOf } from "./orders.js";

const CONCURRENCY = 64;
const PER_SECOND = 1000;
const PROBE_EVERY_MS = 200;

async function untilCurrent(call) {
  for (let status; (status = await call("/v1/search")).state !== "current" || status.lag > 0;) await sleep(50);
}

const ask = (call, route, query) => call(`${route}?${new URLSearchParams({ ...query, source: "index" })}`);

/** Starts PER_SECOND workflows a second. `delays` are the ms from the ends of some until a search shows that. */
async function delaysUnderLoad({ call, run, instances }, seconds, label) {
  const probe = async (name) => {
    await run({ probe: name });
    const query = { q: `input.probe = "${name}" and state = "completed"`, count: true };
    return milliseconds(async () => {
      while ((await ask(call, "/v1/instances", query)).total === 0) await sleep(50);
    });
  };
  const [runs, probes] = [[], []];
  const began = now();
  for (let elapsed = 0; elapsed < seconds; elapsed = now() - began) {
    while (runs.length < elapsed * PER_SECOND) runs.push(run(orderOf(runs.length, instances).input));
    if (probes.length * PROBE_EVERY_MS < elapsed * 1000) probes.push(probe(`${label}-${probes.length}`));
    await sleep(5);
  }
  await Promise.all(runs);
  return { rate: runs.length / (now() - began), delays: await Promise.all(probes) };
}

/** For an empty server with no --search. `restartWith` gives it one. */
export async function measureOpenSearch({ kit, restartWith, seconds, report, ...setting }) {
  const { call, run, instances } = setting;
  await storeOrders(call, 0, instances, instances);
  const { startOpenSearch } = await import("../../../tests/support/opensearch.mjs");
  process.env.TMPDIR = kit.dir;
  // It ends with the driver's process group.
  const search = await startOpenSearch({ after() {} }, { benchmark: true });
  const { total } = await call("/v1/search/counts");
  await restartWith(["--search", search.url()]);
  report("instances indexed/s", (total * 1000) / (await milliseconds(() => untilCurrent(call))), "higher");
  report("server's peak MiB in that", peakMiB(kit.pids().server[0]));
  check("the instances in the index", (await ask(call, "/v1/search/counts", {})).total, total);

  const cases = [...INDEXED.slice(1), ...SCANS];
  await reportPages(setting, () => {}, cases, 20, { source: "index", count: true });
  // These ask other questions than those, which OpenSearch may have cached.
  const later = cases.map(([name, question]) => [name, (round) => question(round + 20)]);
  await reportPages(setting, (name, ms) => report(`${name} ms`, ms), later, 5, { source: "index" });
  for (const [name, route, query] of [
    ["sorted by an input", "/v1/instances", { sort: "-input.total" }],
    ["facets of inputs and a histogram", "/v1/search/counts", { by: "state,input.country", histogram: "startedAt" }],
  ]) {
    report(`${name} ms`, await medianMs((round) => ask(call, route, { q: `input.total > ${500 + round}`, ...query })));
  }

  await delaysUnderLoad(setting, seconds, "warm");
  const { rate, delays } = await delaysUnderLoad(setting, 3 * seconds, "timed");
  report("paced workflows/s", rate, "neither");
  report("searchable after ms, median", percentile(delays, 0.5));
  report("searchable after ms, slowest", Math.max(...delays));

  const fullSpeed = async () => (await sustain(CONCURRENCY, seconds, run)).length / seconds;
  await untilCurrent(call);
  search.freeze();
  report("workflows/s while OpenSearch hangs", await fullSpeed(), "higher");
  search.thaw();
  report("s to catch up after that", (await milliseconds(() => untilCurrent(call))) / 1000);
  report("workflows/s while it is fed", await fullSpeed(), "higher");
  await search.kill();
  await restartWith([]);
  report("workflows/s without --search", await fullSpeed(), "higher");
}
