// PostgreSQL as a store: its contract, and what Pawl refuses at the start.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PAWL_BIN, Process, startCluster } from "../support/index.mjs";
import { postgresUrl, startPostgres } from "../support/postgres.mjs";
import { countsOf, start } from "../support/shortcuts.mjs";
import { assertKeepsContract } from "./contract.mjs";

const postgres = await startPostgres({ after });

const serve = (url) => new Process(PAWL_BIN, ["serve", "--listen", "127.0.0.1:0", "--store", url]);

/** Resolves to all that the server has printed. */
async function assertRefuses(url, cause) {
  const attempt = serve(url);
  const timer = setTimeout(() => attempt.kill(), 60_000);
  const { code, stdout, stderr } = await attempt.exited;
  clearTimeout(timer);
  assert.equal(code, 1, stderr);
  assert.match(stderr, cause);
  return stdout + stderr;
}

test("it keeps the store contract", () => assertKeepsContract(postgres.url("{}")));

test("a URL that cannot be read is refused, and its password is not shown", async () => {
  const { address } = postgres;
  for (const [url, cause] of [
    [`postgresql://pawl:secret@${address}/db?nonsense=1`, /parameters that libpq knows/],
    [`postgresql://pawl:secret%zz@${address}/db`, /% as %25/],
    [`postgresql://pawl:secret@secret@${address}/db`, /@ as %40/],
    [`postgresql://pawl:secret/secret@${address}/db`, /\/ as %2F/],
    [`postgresql://pawl:secret/secret?secret@${address}/db`, /\/ as %2F/],
    [`postgresql://me@corp:secret@${address}/db`, /@ as %40/],
    [`postgresql://${address}/db?password=secret&secret`, /& as %26/],
    [`postgresql://${address}/db?sslmode=require,postgresql://pawl:secret@${address}/db`, /two URLs are given as one/],
    [`postgres://pawl:secret?secret@${address}/db?schema=Upper`, /the schema in .* must be/],
    [`postgresql://${address}/db?password=secret@secret&schema=a";b&sslpassword=secret`, /the schema in .* must be/],
    [`postgresql://${address}/db?password=secret&schema=`, /the schema in .* must be/],
    [`postgresql://pawl:${"secret".repeat(1000)}@${address}/db`, /longer than 4096 bytes/],
  ]) {
    assert.doesNotMatch(await assertRefuses(url, cause), /secret/);
  }
});

test("a schema that is newer, or another program's, is refused and left as it is", async (t) => {
  const cluster = await startCluster(t, { nodes: 1, stores: [postgres.url("newer")] });
  await cluster.stop();
  await postgres.sql("INSERT INTO newer.pawl_format VALUES (1000); CREATE SCHEMA shop; CREATE TABLE shop.parts ()");
  // A row that is written again gets another xmin, even with the same values.
  const everything = () =>
    postgres.sql(`SELECT relname, relnatts, xmin, CASE relkind WHEN 'r' THEN
                    query_to_xml(format('SELECT xmin, t::text FROM newer.%I t ORDER BY 2', relname), true, true, '') END
                  FROM pg_class WHERE relnamespace = 'newer'::regnamespace ORDER BY 1`);
  await postgres.sql("DROP TABLE newer.notices");
  const before = await everything();
  assert.match(before, /\(1000\)/);
  await assertRefuses(postgres.url("newer"), /a newer Pawl wrote .*format 1000.*Upgrade/);
  assert.equal(await everything(), before);
  await assertRefuses(postgres.url("shop"), /another program's tables/);
  assert.equal(await postgres.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'shop'"), "parts");
});

test("a schema of format 1 gets the tables for removals, and keeps what it has", async (t) => {
  const cluster = await startCluster(t, { stores: [postgres.url("older")] });
  const { id } = await cluster.post("/v1/instances", { workflow: "Idle" });
  await cluster.stop();
  await postgres.sql("DROP TABLE older.notices, older.forgotten; DELETE FROM older.pawl_format WHERE version > 1");
  await cluster.start();
  assert.equal((await cluster.get(`/v1/instances/${id}`)).state, "running");
  assert.equal(
    await postgres.sql("SELECT max(version), (SELECT count(*) FROM older.notices) FROM older.pawl_format"),
    "2|0",
  );
});

test("a user who owns nothing but the schema can run it", async (t) => {
  await postgres.sql('CREATE ROLE modest LOGIN; CREATE SCHEMA "user" AUTHORIZATION modest');
  const cluster = await startCluster(t, { nodes: 1, stores: [postgres.url("user").replace("postgres@", "modest@")] });
  await start(cluster, "W");
  await cluster.restart();
  assert.deepEqual(await countsOf(cluster, "W"), { running: 1 });
});

test("a server that could lose what it acknowledges is refused", async (t) => {
  const careless = await startPostgres(t, { settings: { fsync: "off" } });
  await assertRefuses(careless.url(), /fsync = off.*Set fsync = on/);
  await assertRefuses(postgresUrl([postgres, careless]), /no synchronous standby.*Set synchronous_standby_names/);
});
