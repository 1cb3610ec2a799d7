import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AWAIT_GO, begin, complete, serveAs, task } from "../protocol/turns.mjs";
import { startServer } from "../support/index.mjs";
import { freshSpace, pluck, range, show, steer } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const COUNTS = ["started", "completed", "failed", "killed", "incidents"];
const SECONDS = { "15m": 900, "1h": 3600, "24h": 86400, "7d": 604800, "30d": 2592000 };

async function runSome(t, api) {
  const agent = await serveAs(t, api, { workflows: { A: ["V1", "V2"], B: ["B"] }, tasks: { T: null } });
  for (const version of ["V1", "V1", "V2", "V2", "V2"]) await begin(agent, "A", [complete()], version);
  await begin(agent, "A", [["fail", null, null, '{"name":"E","message":"no"}']], "V1");
  await steer(api, await begin(agent, "A", [AWAIT_GO], "V2"), "kill");
  await begin(agent, "B", [task()]);
  await agent.call("fail", ...(await agent.takeTask()).ref, "broken");
  await api.post("/v1/incidents/retry");
  await agent.call("fail", ...(await agent.takeTask()).ref, "broken");
}

/** The totals of COUNTS in each series that has any, after checking that its spans add up to them. */
async function totals(api, query) {
  const { points, series } = await api.get(`/v1/stats?${query}`);
  for (const one of series) {
    for (const name of [...COUNTS, "p50", "p95"]) assert.equal(one[name].length, points);
    for (const name of COUNTS)
      assert.equal(
        one[name].reduce((sum, count) => sum + count),
        one.total[name],
      );
  }
  const rows = series.map((one) => [`${one.workflow} ${one.version}`, COUNTS.map((name) => one.total[name])]);
  return Object.fromEntries(rows.filter(([, counts]) => counts.some(Boolean)));
}

async function assertExact(api) {
  for (const name of Object.keys(SECONDS))
    assert.deepEqual(await totals(api, `range=${name}`), { "null null": [8, 5, 1, 1, 2] }, name);
  assert.deepEqual(await totals(api, "by=workflow"), { "A null": [7, 5, 1, 1, 0], "B null": [1, 0, 0, 0, 2] });
  assert.deepEqual(await totals(api, "by=version&workflow=A"), { "A V1": [3, 2, 1, 0, 0], "A V2": [4, 3, 0, 1, 0] });
}

test("the totals are what was run: in every range, by workflow and version, and in its namespace only", async (t) => {
  const api = freshSpace(server);
  await runSome(t, api);
  await assertExact(api);
  assert.deepEqual(await totals(api, "workflow=Unknown"), {});
  assert.deepEqual(await totals(freshSpace(server), ""), {});
});

test("the totals are the same after a crash", async (t) => {
  const own = await startServer(t);
  await runSome(t, own);
  await own.restart({ crash: true });
  await assertExact(own);
});

test("the spans cover the range up to now", async () => {
  for (const [name, seconds] of Object.entries(SECONDS)) {
    const asked = Date.now();
    const { from, width, points } = await server.get(`/v1/stats?range=${name}`);
    const end = Date.parse(from) + width * points * 1000;
    assert.equal(width * points, seconds);
    assert.ok(end >= asked && end - width * 1000 <= Date.now(), name);
  }
});

test("percentiles are those of completed instances, to within 10%", async (t) => {
  const api = freshSpace(server);
  const agent = await serveAs(t, api, { workflows: { W: ["W"] } });
  const ids = [];
  for (const index of range(5)) ids[index] = await agent.start("W");
  for (const id of ids) {
    await sleep(150);
    await agent.decide({ id, position: 0 }, [complete()]);
  }
  const runs = await Promise.all(ids.map((id) => show(api, id)));
  const took = runs.map((run) => (Date.parse(run.finishedAt) - Date.parse(run.startedAt)) / 1000).sort((a, b) => a - b);
  const [{ total, completed, p50 }] = (await api.get("/v1/stats")).series;
  assert.deepEqual(pluck(runs, "state"), Array(5).fill("completed"));
  assert.ok(Math.abs(total.p50 / took[2] - 1) <= 0.1, `${total.p50} of ${took}`);
  assert.ok(Math.abs(total.p95 / took[4] - 1) <= 0.1, `${total.p95} of ${took}`);
  assert.deepEqual(
    p50.map((value) => value !== null),
    completed.map(Boolean),
  );
});
