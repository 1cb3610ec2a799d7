// A steady mixed load. `make soak` runs it for long enough to judge growth; `make test` only sees that it still works.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { Agent } from "node:https";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Authority } from "../support/certificates.mjs";
import { startAgent, startSqliteServer, until } from "../support/index.mjs";
import { cpuSeconds, heldMemory, openFiles } from "../support/usage.mjs";
import { BOOT, prepareActivities } from "./activities.mjs";
import { hasGrown, levels } from "./growth.mjs";

const MINUTES = Number(process.env.PAWL_TEST_MINUTES ?? 0);
const SECONDS = MINUTES * 60 || 2;
const SAMPLES = MINUTES ? 90 : 3;
const BACKLOG_SECONDS = 5;
const KEEP_SECONDS = 30;
/** The client keeps one connection and the agent two. Each has a socket, and a pair behind TLS. */
const LASTING_FILES = 3 * 3;
const MIB = 2 ** 20;

async function heapOf(agent) {
  agent.stdout = agent.stderr = "";
  agent.signal("SIGUSR2");
  return (await agent.printed(/heap (\d+)\n/))[1] / MIB;
}

/** By name: how to read it, and by how much it may rise from the middle third of the run to the last. */
const gaugesOf = (server, agent) => ({
  "server memory, MiB": [() => heldMemory(server.process.pid), 1],
  // These swing with the connections of the moment, so the exact check is the one after the load.
  "server descriptors": [() => openFiles(server.process.pid), 100],
  // V8 grows and shrinks its young generation by this much, so the heap is the finer gauge.
  "agent memory, MiB": [() => heldMemory(agent.pid), 32],
  "agent heap, MiB": [() => heapOf(agent), 1],
  "agent descriptors": [() => openFiles(agent.pid), 2],
  "store, MiB": [() => statSync(server.path).size / MIB, 4],
});

/**
 * Begins `action` at a fixed rate, and resolves to their number once all have ended. A machine that falls behind leaves
 * some out, since a backlog would look like growth.
 */
async function repeat(pause, action, signal) {
  const open = new Set();
  const start = performance.now();
  const elapsed = () => (performance.now() - start) / 1000;
  let count = 0;
  while (elapsed() < SECONDS && !signal.aborted) {
    if (open.size < BACKLOG_SECONDS / pause) {
      const begun = action(count++).finally(() => open.delete(begun));
      open.add(begun);
    }
    await sleep(1000 * Math.min(pause - (elapsed() % pause), SECONDS) + 1);
  }
  await Promise.all(open);
  return count;
}

test("growth is told from noise, and from caches that fill", () => {
  const series = (level) => Array.from({ length: 90 }, (_, n) => level(n) + (n % 7 === 0 ? 30 : 0));
  const [filling, leaking] = [series((n) => Math.min(n, 25)), series((n) => n / 20)];
  assert.deepEqual([hasGrown(filling, 1), hasGrown(leaking, 1)], [false, true]);
});

test("a steady mixed load gets right answers, and nothing grows", async (t) => {
  const authority = new Authority(t);
  const options = authority.serving(authority.issue(), [
    "--keep-receipts",
    `${KEEP_SECONDS}`,
    "--audit-entries",
    "200",
  ]);
  const server = await startSqliteServer(t, { ...options, secured: true });
  const filesAtRest = openFiles(server.process.pid) + LASTING_FILES;
  server.site.agent = new Agent({ keepAlive: true, timeout: 5000 });
  const env = { PAWL_CA_FILE: authority.path };
  // The function of an instance that has ended elsewhere stays until the cache is full, which must not take all the run.
  const agent = await startAgent(t, server, BOOT, {
    args: ["--cache", "200"],
    env: { ...env, SOAK_REPORTS_HEAP: "1" },
  });
  Object.assign(process.env, server.env, env);
  const activities = Object.entries(await prepareActivities(server, KEEP_SECONDS));
  const gauges = Object.entries(gaugesOf(server, agent));
  const samples = [];
  const takeSample = async () => {
    const sample = await Promise.all(gauges.map(([, [read]]) => read()));
    if (samples.push(sample) % 3 === 0 && MINUTES) console.log(sample.map((value) => value.toFixed(1)).join("\t"));
  };

  if (MINUTES) console.log(gauges.map(([name]) => name).join(" | "));
  const failure = new AbortController();
  const run = ([name, [pause, action]]) => {
    const note = (cause) => failure.abort(new Error(`One of the ${name} has gone wrong`, { cause }));
    return repeat(pause, (n) => action(n).catch(note), failure.signal);
  };
  const counts = await Promise.all([...activities, ["samples", [SECONDS / SAMPLES, takeSample]]].map(run));
  failure.signal.throwIfAborted();
  assert.deepEqual(await server.list("/v1/instances?state=running"), []);
  server.site.agent.destroy();
  await until(() => openFiles(server.process.pid) <= filesAtRest, { what: "the server's descriptors to be closed" });
  if (!MINUTES) return;

  t.diagnostic(activities.map(([name], at) => `${counts[at]} ${name}`).join(", "));
  t.diagnostic(`${await server.metric("retention_removed_total")} instances removed by retention`);
  const cpu = [server.process.pid, agent.pid, process.pid].map((pid) => cpuSeconds(pid).toFixed(0));
  t.diagnostic(`CPU seconds of the server, the agent and the load: ${cpu.join(", ")}`);
  const grown = gauges.filter(([name, [, allowance]], at) => {
    const series = samples.map((sample) => sample[at]);
    const { middle, last } = levels(series);
    t.diagnostic(`${name}: ${middle.toFixed(1)}, then ${last.toFixed(1)}; at most ${Math.max(...series).toFixed(1)}`);
    return hasGrown(series, allowance);
  });
  assert.ok(grown.length === 0, `These have grown: ${grown.map(([name]) => name).join("; ")}`);
});
