import assert from "node:assert/strict";
import { after, test } from "node:test";
import { AWAIT_GO, begin, complete, leave, serveAs } from "../protocol/turns.mjs";
import { startServer } from "../support/index.mjs";
import { entries, freshSpace, pluck, show, start, steer } from "../support/shortcuts.mjs";
import { workflowOf } from "./operator.mjs";

const server = await startServer({ after });
const release = (t, api, versions, labels) => serveAs(t, api, { workflows: { W: versions }, ...labels });

/** Each version's open instances and agents, and then "current", "safe" or "needed". */
async function standing(api) {
  const { versions } = await workflowOf(api, "W");
  const word = ({ current, safeToDelete }) =>
    [current && "current", safeToDelete && "safe"].filter(Boolean).join() || "needed";
  return Object.fromEntries(versions.map((row) => [row.version, `${row.open} ${row.agents} ${word(row)}`]));
}

test("a version is safe to delete once it is not current and its last instance has ended", async (t) => {
  const api = freshSpace(server);
  const old = await release(t, api, ["V1"]);
  assert.deepEqual(await standing(api), { V1: "0 1 current" });
  const id = await begin(old, "W", [AWAIT_GO], "V1");
  await release(t, api, ["V1", "V2"]);
  assert.deepEqual(await standing(api), { V1: "1 2 current", V2: "0 1 current" });
  assert.equal((await workflowOf(api, "W")).agents, 2);
  await leave(api, old);
  await steer(api, id, "pause");
  assert.deepEqual(await standing(api), { V1: "1 1 needed", V2: "0 1 current" });
  await steer(api, id, "kill");
  assert.deepEqual(await standing(api), { V1: "0 1 safe", V2: "0 1 current" });
  assert.equal((await workflowOf(api, "W")).versions.find(({ version }) => version === "V1").counts.killed, 1);
});

test("no version is safe while an instance from before the versions may still take it", async (t) => {
  const api = freshSpace(server);
  const plain = await release(t, api, ["W"]);
  const id = await begin(plain, "W", [AWAIT_GO]);
  await leave(api, plain);
  const agent = await release(t, api, ["V1", "V2", "V3"]);
  const { W, ...listed } = await standing(api);
  assert.match(W, /^1 \d needed$/);
  assert.deepEqual(listed, { V1: "0 1 needed", V2: "0 1 needed", V3: "0 1 current" });

  await api.post("/v1/events", { name: "Go", instance: id });
  assert.equal((await agent.takeTurn()).version, "W");
  await agent.call("decide", id, 1, Date.now(), "V2", false, [1], [AWAIT_GO], "it does not fit V1");
  const [{ version, message }] = await entries(api, id, "VersionChosen");
  assert.deepEqual([version, message, (await show(api, id)).version], ["V2", "it does not fit V1", "V2"]);
  const { V1, V2 } = await standing(api);
  assert.deepEqual([V1, V2], ["0 1 safe", "1 1 needed"]);
});

test("instances that have taken no turn are listed under null", async () => {
  const api = freshSpace(server);
  await start(api, "W");
  assert.deepEqual(await standing(api), { null: "1 0 needed" });
});

test("a history names the agent and build whenever they change", async (t) => {
  const api = freshSpace(server);
  const first = await release(t, api, ["W"], { name: "web", build: "r1" });
  const id = await begin(first, "W", [AWAIT_GO]);
  await api.post("/v1/events", { name: "Go", instance: id });
  await first.decide(await first.takeTurn(), [AWAIT_GO], [1]);
  await leave(api, first);
  const second = await release(t, api, ["W"], { name: "web", build: "r2" });
  await api.post("/v1/events", { name: "Go", instance: id });
  await second.decide(await second.takeTurn(), [complete()], [2]);
  assert.deepEqual(pluck(await entries(api, id, "AgentMet"), "build"), ["r1", "r2"]);
  const [items] = await second.call("history", id);
  assert.deepEqual(
    items.filter(([kind]) => kind === "agent" || kind === "turn").map(([kind, , build]) => build ?? kind),
    ["r1", "turn", "turn", "r2", "turn"],
  );
});

test("a restart keeps the instance's version, unless it names another", async (t) => {
  const api = freshSpace(server);
  const old = await release(t, api, ["V1"]);
  const [kept, moved] = [await begin(old, "W", [AWAIT_GO], "V1"), await begin(old, "W", [AWAIT_GO], "V1")];
  const restart = (id, more) => api.post(`/v1/instances/${id}/restart`, { step: 1, ...more });
  await restart(kept, { version: "V2", dryRun: true });
  assert.equal((await restart(kept)).version, "V1");
  assert.equal((await restart(moved, { version: "V2" })).version, "V2");
  const { id, version } = await (await release(t, api, ["V2"])).takeTurn();
  assert.deepEqual([id, version, (await old.takeTurn()).id], [moved, "V2", kept]);
  assert.deepEqual(pluck(await entries(api, moved, "Restarted"), "version"), ["V2"]);
  assert.deepEqual(await standing(api), { V1: "1 1 current", V2: "1 1 current" });
});

test("instances without a version go to an agent without versions only while none has them", async (t) => {
  const api = freshSpace(server);
  const plain = await release(t, api, ["W"]);
  const early = await begin(plain, "W", [AWAIT_GO]);
  const versioned = await release(t, api, ["V1", "V2"], { credit: 10 });
  await api.post("/v1/events", { name: "Go", instance: early });
  const ids = [early, (await start(api, "W")).id].sort();
  const takeBoth = async (agent) => pluck([await agent.takeTurn(), await agent.takeTurn()], "id").sort();
  assert.deepEqual([await takeBoth(versioned), plain.inbox], [ids, []]);
  await leave(api, versioned);
  assert.deepEqual(await takeBoth(plain), ids);
});
