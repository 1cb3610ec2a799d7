import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer, until } from "../support/index.mjs";
import { connectAgent } from "../support/peer.mjs";
import { UNKNOWN_ID, entries, freshSpace, pluck, range, show } from "../support/shortcuts.mjs";

const server = await startServer({ after });

async function runningTask(t, options) {
  const api = freshSpace(server);
  const agent = await connectAgent(t, api, { tasks: ["T"] });
  const id = await agent.startTask("T", { options });
  return { api, agent, id, task: await agent.takeTask() };
}

test("work flows only against credit, and not after a drain", async (t) => {
  const api = freshSpace(server);
  const agent = await connectAgent(t, api, { workflows: ["W"], tasks: ["T"], credit: 0 });
  await Promise.all(range(6).flatMap(() => [agent.start("W"), agent.startTask("T")]));
  // A commit of its own lets through all that was due before it.
  const received = async () => {
    await agent.start("Unserved");
    return agent.inbox.map(([name]) => name).sort();
  };
  assert.deepEqual(await received(), []);
  agent.send(["credit", 2, 0], ["credit", 1, 1]);
  await until(() => agent.inbox.length >= 4);
  assert.deepEqual(await received(), ["activate", "task", "task", "task"]);
  agent.send(["drain"], ["credit", 10, 10]);
  assert.equal((await received()).length, 4);
  assert.equal((await api.post("/v1/tasks/poll", { names: ["T"], max: 10 })).items.length, 3);
});

test("failures are retried by the policy, and then become an incident", async (t) => {
  const { api, agent, id, task } = await runningTask(t, { attempts: 4, delay: 10, factor: 3, maxDelay: 50, jitter: 0 });
  await agent.call("fail", ...task.ref, "broken");
  for (const failures of [1, 2, 3]) {
    const next = await agent.takeTask();
    assert.deepEqual([next.attempt, next.failures], [failures + 1, failures]);
    await agent.call("fail", ...next.ref, "broken", "at line 1");
  }
  const pauseAfter = (entry) => entry.until && Date.parse(entry.until) - Date.parse(entry.time);
  assert.deepEqual((await entries(api, id, "TaskFailed")).map(pauseAfter), [10, 30, 50, undefined]);
  const [{ kind, stack }] = (await show(api, id)).incidents;
  assert.deepEqual([kind, stack], ["TaskFailed", "at line 1"]);
});

test("a released task costs no failure, and a report counts once", async (t) => {
  const { agent, id, task } = await runningTask(t);
  await agent.call("release", ...task.ref);
  const { ref, attempt, failures } = await agent.takeTask();
  assert.deepEqual([attempt, failures], [2, 0]);
  const replies = agent.batch([
    ["complete", ...task.ref, "1"],
    ["complete", ...ref, "2"],
    ["complete", ...ref, "3"],
  ]);
  assert.deepEqual(pluck(await Promise.all(replies), "code"), ["stale-attempt", undefined, "stale-attempt"]);
  assert.equal((await agent.call("result", id))[5], "2");
});

test("an attempt past its limit is aborted, and its result still counts", async (t) => {
  const { api, agent, id, task } = await runningTask(t);
  await agent.call("limit", ...task.ref, 10);
  assert.deepEqual(await agent.take("abort"), [...task.ref, "timeout"]);
  assert.deepEqual(pluck(await api.list("/v1/incidents"), "kind"), ["TaskTimedOut"]);
  await agent.call("complete", ...task.ref, "1");
  assert.equal((await show(api, id)).state, "completed");
  assert.deepEqual(await api.list("/v1/incidents"), []);
});

test("a result that is refused becomes an incident", async (t) => {
  const { api, agent, id, task } = await runningTask(t, { attempts: 5 });
  assert.equal((await agent.request("complete", ...task.ref, "{")).status, 400);
  assert.match((await show(api, id)).incidents[0].message, /result is not valid JSON/);
});

test("a new connection keeps what the agent is holding, and is given the rest again", async (t) => {
  const { api, agent, task: held } = await runningTask(t, { atMostOnce: true });
  await agent.startTask("T", { options: { atMostOnce: true } });
  const missed = await agent.takeTask();
  const unknown = [UNKNOWN_ID, 1, 1];
  const again = await connectAgent(t, api, { agent: agent.agent, tasks: ["T"], holding: [held.ref, unknown] });
  assert.equal(await agent.closed, 1008);
  assert.deepEqual(await again.take("abort"), [...unknown, "lost"]);
  assert.deepEqual((await again.takeTask()).ref, [missed.id, 1, 2]);
  await again.call("complete", ...held.ref);
  assert.deepEqual(again.inbox, []);
});
