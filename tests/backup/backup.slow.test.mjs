import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { PAWL_BIN, run, startCluster, startSqliteServer, tempDir } from "../support/index.mjs";
import { range, start } from "../support/shortcuts.mjs";
import { assertAllFinish, assertBacksUpAndRestores, backUpUnderLoad } from "./scenes.mjs";
import { asOptions, contents, filesIn, flip, offline, sql, thaw, through } from "./support.mjs";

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

test("two busy nodes on PostgreSQL are backed up at one instant, and restored", async (t) => {
  const database = await runningDatabase(t, "postgres");
  const fresh = (shards) => range(shards).map(() => freshStore(database));
  await assertBacksUpAndRestores(t, fresh(2), fresh(3));
});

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

test("a restore that was cut off between opening two shards is finished by the next", async (t) => {
  const path = thaw(tempDir(t), "1.db.gz");
  const database = await runningDatabase(t, "postgres");
  const stores = [freshStore(database), freshStore(database)];
  const [place, schema] = [stores[1].split("?")[0], stores[1].split("schema=")[1]];
  const psql = async (statements) => assert.equal((await run("psql", [place, "-qc", statements])).code, 0);
  // This makes the tables. The roster's first version then begins the restore, and its second would end it.
  assert.match((await offline.exits(1, "check", "--store", stores[1])).stderr, /is empty/);
  await psql(`ALTER TABLE ${schema}.roster ADD CONSTRAINT full_disk CHECK (version < 2)`);
  await offline.exits(1, "restore", path, ...asOptions(stores));
  assert.match((await offline.exits(1, "check", ...asOptions(stores))).stderr, /was cut off/);
  await psql(`ALTER TABLE ${schema}.roster DROP CONSTRAINT full_disk`);
  assert.match((await offline.exits(1, "restore", path, ...asOptions(stores))).stderr, /is now finished/);
  assert.deepEqual(
    await offline.json("check", ...asOptions(stores)),
    await offline.json("check", "--store", `sqlite:${path}`),
  );
});
