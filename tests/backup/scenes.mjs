// What is played on every kind of store.
import assert from "node:assert/strict";
import { join } from "node:path";
import { startAgent, startCluster, tempDir, until } from "../support/index.mjs";
import { countsOf, pluck, range, start } from "../support/shortcuts.mjs";
import { asOptions, contents, FORMATS, offline, thaw, through } from "./support.mjs";

const BOOT = new URL("boot.mjs", import.meta.url);
const CHILDREN = 8;

/** Backs up while parents and children exchange messages. Resolves to the ids that were acknowledged before. */
export async function backUpUnderLoad(t, server, path) {
  const agent = await startAgent(t, server, BOOT);
  const ids = [];
  let isOver = false;
  const loads = range(8).map(async () => {
    while (!isOver) {
      const { id } = await start(server, "Family", { input: CHILDREN });
      ids.push(id);
      await server.get(`/v1/instances/${id}?wait=60`);
    }
  });
  await until(() => ids.length > 8);
  const acknowledged = [...ids];
  try {
    await through(server).text("backup", path);
    assert.equal((await through(server).json("check")).damaged.count, 0);
  } finally {
    isOver = true;
    await Promise.all(loads);
  }
  await agent.stop();
  return acknowledged;
}

/** A message that is settled in the copy and missing from its receiver would leave a family waiting for ever. */
export async function assertAllFinish(t, server, ids) {
  await startAgent(t, server, BOOT);
  await until(async () => Object.keys(await countsOf(server, "Family")).join() === "completed", { seconds: 120 });
  for (const id of ids) assert.equal((await server.get(`/v1/instances/${id}`)).result, CHILDREN * (CHILDREN + 1));
  assert.deepEqual(await countsOf(server, "Child"), {
    completed: CHILDREN * (await countsOf(server, "Family")).completed,
  });
}

/** Backs up two busy nodes on the empty stores `first`, and restores that into the empty `stores`. */
export async function assertBacksUpAndRestores(t, first, stores) {
  const folder = tempDir(t);
  const path = join(folder, "backup.db");
  const cluster = await startCluster(t, { stores: first });
  const ids = await backUpUnderLoad(t, cluster, path);
  assert.match((await offline.exits(1, "check", ...asOptions(first))).stderr, /in use by a Pawl server/);
  await cluster.stop();
  assert.match((await offline.exits(1, "restore", path, ...asOptions(first))).stderr, /has data/);

  await offline.text("restore", path, ...asOptions(stores));
  assert.match(await offline.text("check", ...asOptions(stores)), /is sound/);
  await offline.text("backup", join(folder, "again.db"), ...asOptions(stores));
  assert.equal(contents(join(folder, "again.db")), contents(path));
  await assertAllFinish(t, await startCluster(t, { stores, nodes: 1 }), ids);
}

/** `store` has been filled from a dump of tests/durability/formats. */
export async function assertThawedGoesOn(t, store) {
  assert.match(await offline.text("check", "--store", store), /is sound/);
  const server = await startCluster(t, { stores: [store], nodes: 1 });
  assert.deepEqual(pluck(await server.in("late").list("/v1/instances"), "key"), ["late"]);
  await startAgent(t, server, new URL("boot.mjs", FORMATS));
  await server.post("/v1/events", { name: "Go", data: 10, workflow: "Waiting", key: "long" });
  const [{ id }] = await server.list("/v1/instances?key=long");
  assert.equal((await server.untilInstance(id, "completed")).result, 100_000 + 300 * 301 + 10);
}

/** Gives an empty store the records of the SQLite store `name`, for a dump that assertThawedGoesOn will try. */
export async function fillToFreeze(t, store, name) {
  await offline.text("restore", thaw(tempDir(t), name), "--store", store);
  // A node that is killed leaves its lease, and its last write in the journal.
  const cluster = await startCluster(t, { stores: [store], nodes: 1 });
  await cluster.in("late").post("/v1/instances", { workflow: "Waiting", key: "late" });
  await cluster.kill();
}
