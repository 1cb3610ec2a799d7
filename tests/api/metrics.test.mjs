import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { Api, startServer, until } from "../support/index.mjs";
import { claim, failedTask, range, start, steer } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const SAMPLE = /^pawl_(\w+(?:\{(?:\w+="(?:[^"\\\n]|\\["\\n])*",?)+\})?) (-?[\d.e+-]+)$/;

/** A node whose store is slow answers without the figures from there, and says so. */
const wholeText = (url) =>
  until(async () => {
    const { text } = await new Api(url).request("GET", "/metrics");
    return text.includes("\npawl_store_readable 1\n") && text;
  });

/** Resolves to the samples of each node, by name and labels. */
const scrape = () =>
  Promise.all(
    server.site.urls.map(async (url) => {
      const lines = (await wholeText(url)).trimEnd().split("\n");
      const samples = lines
        .filter((line) => !line.startsWith("#"))
        .map((line) => SAMPLE.exec(line) ?? assert.fail(line));
      const byName = new Map(samples.map(([, name, value]) => [name, Number(value)]));
      assert.equal(byName.size, samples.length, "A sample is there twice");
      return byName;
    }),
  );

async function summed() {
  const nodes = await scrape();
  return (name) => nodes.reduce((sum, samples) => sum + (samples.get(name) ?? 0), 0);
}

test("metrics count instances, tasks, timers, incidents and backlogs, once over all nodes", async () => {
  const api = server.in("shop");
  const camunda = new Camunda(api);
  await camunda.deploy(bpmn.straight("nap", bpmn.intermediateCatchEvent("rest", bpmn.timer("PT0.01S"))));
  for (let count = 0; count < 3; count++)
    await api.untilInstance((await camunda.start("nap")).id, ({ state }) => state === "completed");
  const began = Date.now();
  const odd = await Promise.all(range(5).map(() => start(api, 'a"b\\c')));
  await steer(api, odd[0].id, "kill");
  await failedTask(api, "Charge", "declined");
  await api.post("/v1/tasks", { name: "Ship" });
  await api.post(`/v1/tasks/${(await claim(api, "Ship")).id}/complete`, {});

  const sum = await summed();
  const nap = 'namespace="shop",workflow="nap"';
  const name = '"a\\"b\\\\c"';
  const expected = {
    [`instances_started_total{${nap}}`]: 3,
    [`instances_completed_total{${nap}}`]: 3,
    [`instance_duration_seconds_count{${nap}}`]: 3,
    [`instance_duration_seconds_bucket{${nap},le="0.005"}`]: 0,
    [`instances{${nap},state="completed"}`]: 3,
    [`instances_killed_total{namespace="shop",workflow=${name}}`]: 1,
    [`backlog{namespace="shop",name=${name},type="decision"}`]: 4,
    'incidents{namespace="shop",workflow="",kind="TaskFailed"}': 1,
    'incidents_raised_total{namespace="shop",workflow=""}': 1,
    'task_reports_total{outcome="completed"}': 1,
    'task_reports_total{outcome="failed"}': 1,
    timer_lateness_seconds_count: 3,
    timer_overdue_seconds: 0,
    store_readable: server.site.urls.length,
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, sum(key)])), expected);
  assert.equal(sum("commit_seconds_count"), sum("commits_total"));
  if (server.path) assert.ok(sum("sqlite_rows_written_total") >= sum(`instances_started_total{${nap}}`));
  const age = await until(async () =>
    (await summed())(`backlog_age_seconds{namespace="shop",name=${name},type="decision"}`),
  );
  assert.ok(age * 1000 <= (Date.now() - began) * server.site.urls.length);
});

test("names past the limit share one row, and nothing is left uncounted", async () => {
  const total = async (metric) => {
    const rows = (await scrape()).map((samples) => [...samples].filter(([name]) => name.startsWith(`${metric}{`)));
    for (const own of rows) assert.ok(own.length <= 203, `${metric} has ${own.length} rows`);
    return rows.flat().reduce((sum, [, value]) => sum + value, 0);
  };
  const totals = () => Promise.all(["instances_started_total", "instances", "backlog"].map(total));
  const before = await totals();
  for (const round of range(9)) await Promise.all(range(50).map((n) => start(server, `flow-${round}-${n}`)));
  assert.deepEqual(
    await totals(),
    before.map((count) => count + 450),
  );
});
