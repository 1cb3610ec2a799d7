import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { PAWL_BIN, run, startAgent, startCluster, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { countsOf, range, start } from "../support/shortcuts.mjs";
import { contents, filesIn, flip, offline, sql, thaw, through } from "./support.mjs";

const BOOT = new URL("boot.mjs", import.meta.url);
const CHILDREN = 8;
const asOptions = (stores) => stores.flatMap((store) => ["--store", store]);

/** Backs up while parents and children exchange messages. Resolves to the ids that were acknowledged before. */
async function backUpUnderLoad(t, server, path) {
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
async function assertAllFinish(t, server, ids) {
  await startAgent(t, server, BOOT);
  await until(async () => Object.keys(await countsOf(server, "Family")).join() === "completed", { seconds: 120 });
  for (const id of ids) assert.equal((await server.get(`/v1/instances/${id}`)).result, CHILDREN * (CHILDREN + 1));
  assert.deepEqual(await countsOf(server, "Child"), {
    completed: CHILDREN * (await countsOf(server, "Family")).completed,
  });
}

test("a backup of a busy server is a private store, in which all goes on", async (t) => {
  const folder = tempDir(t);
  const path = join(folder, "a backup?.db");
  const server = await startSqliteServer(t);
  const ids = await backUpUnderLoad(t, server, path);
  assert.deepEqual(filesIn(folder), ["a backup?.db"]);
  assert.equal(statSync(path).mode & 0o777, 0o600);
  assert.equal((await server.list("/v1/audit?action=store.backup")).length, 1);
  const bytes = readFileSync(path);
  assert.match((await through(server).exits(1, "backup", path)).stderr, /exists already/);
  assert.ok(readFileSync(path).equals(bytes));
  const inUse = await offline.exits(1, "backup", join(folder, "other.db"), "--store", `sqlite:${server.path}`);
  assert.match(inUse.stderr, /in use/);
  await assertAllFinish(t, await startSqliteServer(t, { path }), ids);
});

test("a backup that cannot be finished leaves no file", async (t) => {
  const folder = tempDir(t);
  const store = `sqlite:${thaw(tempDir(t), "1.db.gz")}`;
  const command = ["-c", 'ulimit -f 200; exec "$@"', "sh", PAWL_BIN, "backup", join(folder, "b.db"), "--store", store];
  assert.equal((await run("sh", command)).code, 1);
  assert.deepEqual(filesIn(folder), []);
});

for (const name of ["1.db.gz", "2.db.gz", "models/1.db.gz", "removals/1.db.gz"]) {
  test(`a backup of the store ${name} has all of it, and leaves it as it was`, async (t) => {
    const folder = tempDir(t);
    const path = thaw(folder, name);
    const bytes = readFileSync(path);
    assert.match(await offline.text("check", "--store", `sqlite:${path}`), /is sound/);
    await offline.text("backup", join(folder, "backup.db"), "--store", `sqlite:${path}`);
    assert.ok(readFileSync(path).equals(bytes));
    assert.deepEqual(filesIn(folder), ["backup.db", "frozen.db"]);
    // A restore that is refused has opened the store as a server would, which folds its journal.
    const refusal = await offline.exits(1, "restore", join(folder, "backup.db"), "--store", `sqlite:${path}`);
    assert.match(refusal.stderr, /has data/);
    assert.equal(contents(join(folder, "backup.db")), contents(path));
  });
}

test("a backup that is damaged, cut short, newer or none is not restored", async (t) => {
  const folder = tempDir(t);
  const path = join(folder, "backup.db");
  const server = await startSqliteServer(t);
  await start(server, "Order", { input: "a hundred" });
  await through(server).text("backup", path);
  const whole = readFileSync(path);
  const target = ["--store", `sqlite:${join(folder, "new.db")}`];
  for (const [spoil, cause] of [
    [() => writeFileSync(path, whole.subarray(0, whole.length - 4096)), /malformed|damaged/],
    [() => writeFileSync(path, ""), /is empty/],
    [() => writeFileSync(path, "some notes\n".repeat(100)), /not a database/],
    [() => sql(path, "PRAGMA user_version = 1000"), /a newer Pawl/],
    [() => flip(path, "a hundred"), /is damaged, so nothing was restored/],
  ]) {
    writeFileSync(path, whole);
    spoil();
    assert.match((await offline.exits(1, "restore", path, ...target)).stderr, cause);
    assert.deepEqual(filesIn(folder), ["backup.db"]);
  }
  await offline.text("restore", path, ...target, "--with-damage");
  assert.deepEqual(filesIn(folder), ["backup.db", "new.db"]);
});

test("a newer store is refused untouched, also with the log that a crash has left", async (t) => {
  const folder = tempDir(t);
  const path = thaw(folder, "1.db.gz");
  await run("sqlite3", [path, ".dbconfig no_ckpt_on_close on", "PRAGMA user_version = 1000"]);
  const files = () => [readFileSync(path), readFileSync(`${path}-wal`)];
  const before = files();
  for (const command of [["serve", "--listen", "127.0.0.1:0"], ["check"], ["backup", join(folder, "b.db")]]) {
    assert.match((await offline.exits(1, ...command, "--store", `sqlite:${path}`)).stderr, /a newer Pawl wrote it/);
    assert.deepEqual(files(), before);
  }
});

// Cassandra takes a minute to start, so it is tested where one is running.
for (const store of ["postgres", ...(process.env.PAWL_TEST_CASSANDRA ? ["cassandra"] : [])]) {
  test(`two busy nodes on ${store} are backed up at one instant, and restored`, async (t) => {
    const folder = tempDir(t);
    const path = join(folder, "backup.db");
    const database = await runningDatabase(t, store);
    const fresh = (shards) => range(store === "postgres" ? shards : 1).map(() => freshStore(database));
    const cluster = await startCluster(t, { stores: fresh(2) });
    const ids = await backUpUnderLoad(t, cluster, path);
    assert.match((await offline.exits(1, "check", ...asOptions(cluster.stores))).stderr, /in use by a Pawl server/);
    await cluster.stop();
    assert.match((await offline.exits(1, "restore", path, ...asOptions(cluster.stores))).stderr, /has data/);

    const stores = fresh(3);
    await offline.text("restore", path, ...asOptions(stores));
    assert.match(await offline.text("check", ...asOptions(stores)), /is sound/);
    await offline.text("backup", join(folder, "again.db"), ...asOptions(stores));
    assert.equal(contents(join(folder, "again.db")), contents(path));
    await assertAllFinish(t, await startCluster(t, { stores, nodes: 1 }), ids);
  });
}

test("a restore that was cut off is not served, and can be run again", async (t) => {
  const folder = tempDir(t);
  const path = thaw(folder, "1.db.gz");
  const store = freshStore(await runningDatabase(t, "postgres"));
  const [place, schema] = [store.split("?")[0], store.split("schema=")[1]];
  const psql = async (statements) => assert.equal((await run("psql", [place, "-qc", statements])).code, 0);
  await (await startCluster(t, { stores: [store], nodes: 1 })).stop();
  await psql(`ALTER TABLE ${schema}.chunks ADD CONSTRAINT full_disk CHECK (false)`);
  await offline.exits(1, "restore", path, "--store", store);
  const { stderr } = await offline.exits(1, "serve", "--listen", "127.0.0.1:0", "--store", store);
  assert.match(stderr, /was cut off/);
  await psql(`ALTER TABLE ${schema}.chunks DROP CONSTRAINT full_disk`);
  const { records } = await offline.json("restore", path, "--store", store);
  assert.deepEqual(
    await offline.json("check", "--store", store),
    await offline.json("check", "--store", `sqlite:${path}`),
  );
  assert.ok(records > 5);
});
