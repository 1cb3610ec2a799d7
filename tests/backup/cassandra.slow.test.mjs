// Backups and formats on Cassandra. Each format that has been released must open, whole, in every later release.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { tempDir } from "../support/index.mjs";
import { cql, dump, freshKeyspace } from "./cql.mjs";
import { assertBacksUpAndRestores, assertThawedGoesOn } from "./scenes.mjs";
import { FORMATS, offline, thaw } from "./support.mjs";

const FOLDER = new URL("cassandra/", FORMATS);
const database = await runningDatabase({ after }, "cassandra");

test("a newer keyspace is refused untouched, though it lacks tables", async (t) => {
  const store = freshKeyspace(database);
  cql(
    store,
    `CREATE KEYSPACE $ WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}
CREATE TABLE $.documents (cluster text, name bigint, version bigint, bytes blob, PRIMARY KEY ((cluster, name)))
UPDATE $.documents SET version = 1000 WHERE cluster = 'pawl' AND name = 0`,
  );
  const before = dump(store);
  assert.match(before, /SET version = 1000/);
  const folder = tempDir(t);
  for (const command of [
    ["serve", "--listen", "127.0.0.1:0"],
    ["check"],
    ["backup", join(folder, "b.db")],
    ["restore", thaw(folder, "1.db.gz")],
  ]) {
    const { stderr } = await offline.exits(1, ...command, "--store", store);
    assert.match(stderr, /a newer Pawl wrote .*format 1000.*Upgrade/);
  }
  assert.equal(dump(store), before);
});

for (const name of readdirSync(FOLDER).filter((file) => file.endsWith(".cql.gz"))) {
  test(`the Cassandra store ${name} opens, and all in it goes on`, async (t) => {
    const store = freshKeyspace(database);
    cql(store, gunzipSync(readFileSync(new URL(name, FOLDER))));
    await assertThawedGoesOn(t, store);
  });
}

test("two busy nodes on Cassandra are backed up at one instant, and restored", (t) =>
  assertBacksUpAndRestores(t, [freshStore(database)], [freshStore(database)]));
