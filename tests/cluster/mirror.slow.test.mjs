import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { commandLine } from "../cli/pawl.mjs";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { freshStore } from "../support/databases.mjs";
import { defer, run, Server, startCluster, until } from "../support/index.mjs";
import {
  assertCopies,
  assertMirrored,
  assertRefused,
  emptyStores,
  mirrorArgs,
  untilMirror,
} from "../support/mirror.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { erase } from "../support/retention.mjs";
import { claim, countsOf, MIB, pluck, range, refused, start, steer, tryPost } from "../support/shortcuts.mjs";

const postgres = await startPostgres({ after });
const pathOf = (url) => url.slice("sqlite:".length);
const hexOf = (id) => id.split("-")[0];

async function serve(t, stores, mirrors = []) {
  const server = new Server({ stores, args: mirrorArgs(mirrors) });
  defer(t, () => server.stop());
  await server.start();
  return server;
}

async function sql(url, statements) {
  const { code, stdout, stderr } = await run("sqlite3", [pathOf(url), statements]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

const startMany = (api, count, workflow = "Idle") => Promise.all(range(count).map(() => start(api, workflow)));

for (const name of ["1.db.gz", "models/1.db.gz", "removals/1.db.gz"]) {
  test(`the stored format ${name} is mirrored whole`, async (t) => {
    const stores = await emptyStores(t, "sqlite");
    writeFileSync(
      pathOf(stores[0]),
      gunzipSync(readFileSync(new URL(`../durability/formats/${name}`, import.meta.url))),
    );
    const { records, indexEntries } = await assertCopies(stores, [postgres.url(), postgres.url()]);
    assert.ok(records > 1 && indexEntries > records, `${records} records, ${indexEntries} entries`);
  });
}

test("index entries that have outlived their state are copied, also on top of an older copy", async (t) => {
  const [stores, mirrors] = [await emptyStores(t, "sqlite"), await emptyStores(t, "sqlite")];
  const call = bpmn.callActivity("call", { calledElement: "inner" });
  const loop = bpmn.multiInstanceLoopCharacteristics("each", "<loopCardinality>150</loopCardinality>");
  for (const round of range(3)) {
    const server = await serve(t, stores);
    const camunda = new Camunda(server);
    await camunda.deploy([
      bpmn.straight("outer", call, bpmn.callActivity("many", { calledElement: "inner" }, loop), bpmn.userTask("check")),
      bpmn.straight("inner", bpmn.task("work")),
    ]);
    for (const task of await camunda.get("/task")) await camunda.post(`/task/${task.id}/complete`);
    await camunda.start("outer", { round }, { businessKey: "again" });
    const { id } = await start(server, "Idle", { key: "again", input: "x".repeat(70_000) });
    await server.post("/v1/events", { name: "Unread", instance: id });
    await steer(server, id, "kill");
    await server.post("/v1/events", { name: "Early", workflow: "Idle", key: `later ${round}` });
    await server.stop();
    await assertCopies(stores, mirrors);
  }
  assert.equal(
    await sql(
      mirrors[0],
      "SELECT group_concat(DISTINCT substr(name, 1, 1)) FROM (SELECT name FROM hint_groups ORDER BY 1)",
    ),
    "C,E,G,K,L,N,U,V,W,X",
  );
});

test("a record with a thousand runs and large values is copied in pieces", async (t) => {
  const stores = await emptyStores(t, "sqlite");
  const server = await serve(t, stores);
  const camunda = new Camunda(server);
  await camunda.deploy(bpmn.straight("brief"));
  const once = (note) => camunda.start("brief", { note }, { businessKey: "busy" });
  for (const digit of range(4)) await once(String(digit).repeat(3 * MIB));
  for (const round of range(55)) await Promise.all(range(20).map(() => once(round)));
  await server.stop();
  const mirrors = await emptyStores(t, "sqlite");
  const { records, indexEntries } = await assertCopies(stores, mirrors);
  // One is the deployment's audit entry.
  assert.ok(records <= 4 && indexEntries > 2 * 1104, `${records} records, ${indexEntries} entries`);
  assert.ok((await sql(mirrors[0], "SELECT max(cursor) FROM parts")) >= records + 2, "It took several writes");

  await server.start();
  const ids = pluck(await server.list("/v1/instances?workflow=brief"), "id");
  for (const index of [0, 30, 500, 501, 1102, 1103]) await erase(server, ids[index]);
  await server.stop();
  await assertCopies(stores, await emptyStores(t, "sqlite"));
});

test("verify names each way in which a mirror was tampered with, and repairs it", async (t) => {
  const [stores, mirrors] = [await emptyStores(t, "sqlite"), await emptyStores(t, "sqlite")];
  const server = await serve(t, stores, mirrors);
  const ids = pluck(await startMany(server, 8), "id");
  const large = pluck(
    await Promise.all(range(2).map(() => start(server, "Idle", { input: "x".repeat(70_000) }))),
    "id",
  );
  const pawl = commandLine(server.env);
  assert.match(await pawl.text("store", "verify"), /The mirror is the same: 10 records and 20 index entries/);
  await untilMirror(server, "in step");
  await server.stop();

  const of = (id) => `WHERE address = x'${hexOf(id)}'`;
  const stranger = `${"ab".repeat(16)}-1`;
  const firstGroup = "(SELECT min(id) FROM hint_groups)";
  const TAMPERINGS = [
    [ids[0], /body differs/, `UPDATE parts SET bytes = bytes || x'80' ${of(ids[0])}`],
    [ids[1], /at revision 1, and its copy at 8/, `UPDATE parts SET revision = revision + 7 ${of(ids[1])}`],
    [ids[2], /index .* is missing from the copy/, `DELETE FROM hints ${of(ids[2])} AND group_id = ${firstGroup}`],
    [ids[3], /index .* is only in the copy/, `INSERT INTO hints VALUES (${firstGroup}, 5, x'${hexOf(ids[3])}', 5)`],
    [large[0], /a value .* differs/, `UPDATE chunks SET bytes = x'00' ${of(large[0])}`],
    [large[1], /a value .* is missing from the copy/, `DELETE FROM chunks ${of(large[1])}`],
    [
      stranger,
      /record is only in the copy/,
      `INSERT INTO parts SELECT 999, x'${hexOf(stranger)}', 1, bytes FROM parts ${of(ids[4])}`,
    ],
  ];
  await sql(mirrors[0], TAMPERINGS.map(([, , statement]) => statement).join(";"));
  await server.start();
  const { stdout, stderr } = await pawl.exits(1, "store", "verify");
  for (const [id, message] of TAMPERINGS) assert.match(stdout, new RegExp(`differs +${id}: .*${message.source}`));
  assert.match(stderr, /the mirror has 7 differences\. `pawl store verify --repair`/);

  const { state, repaired } = await pawl.json("store", "verify", "--repair");
  assert.deepEqual([state, repaired.count], ["same", 7]);
  await assertMirrored(server);
});

test("a running mirror that loses a record or miscounts is found out, and mended before the cut-over", async (t) => {
  const mirrors = [postgres.url("forgetful")];
  const server = await serve(t, await emptyStores(t, "sqlite"), mirrors);
  const [{ id }] = await startMany(server, 5);
  await assertMirrored(server);
  await until(async () => (await postgres.sql("SELECT count(*) FROM forgetful.parts")) === "5");
  await postgres.sql("UPDATE forgetful.counts SET count = count + 1");
  const miscounted = await server.post("/v1/store/verify", { repair: true });
  assert.equal(miscounted.state, "same");
  assert.match(miscounted.repaired.items[0].message, /the index .* counts 5, and its copy \d+/);

  await until(() => postgres.sql(`DELETE FROM forgetful.parts WHERE address = '${hexOf(id)}' RETURNING 1`));
  await until(async () => (await server.post("/v1/store/verify")).state === "differs");
  const { state, repaired } = await server.post("/v1/store/cutover");
  assert.deepEqual(
    [state, repaired.items],
    ["cut over", [{ instance: id, message: "the record is missing from the copy" }]],
  );
  assert.equal((await server.get(`/v1/instances/${id}`)).state, "running");
});

test("a mirror that is in step gets a change as one more part, and not as the whole record again", async (t) => {
  const server = await serve(t, await emptyStores(t, "sqlite"), [postgres.url("in_step")]);
  await untilMirror(server, "in step");
  const { id } = await start(server, "Idle", { input: "x".repeat(5000) });
  const parts = (wanted) =>
    until(
      async () =>
        (await postgres.sql(
          `SELECT length(bytes) > 5000 FROM in_step.parts WHERE address = '${hexOf(id)}' ORDER BY revision`,
        )) === wanted,
    );
  await parts("t");
  await steer(server, id, "pause");
  await parts("t\nf");
});

test("a crash between the seal and the activation is mended by the next start", async (t) => {
  const [stores, mirrors, [saved]] = await Promise.all(range(3).map(() => emptyStores(t, "sqlite")));
  const server = await serve(t, stores, mirrors);
  await startMany(server, 10);
  await assertMirrored(server);
  await server.stop();
  copyFileSync(pathOf(mirrors[0]), pathOf(saved));
  await server.start();
  await server.post("/v1/store/cutover");
  await server.stop();
  copyFileSync(pathOf(saved), pathOf(mirrors[0]));

  await assertRefused(stores, [], /has moved to/);
  await assertRefused(mirrors, [], /has not been wholly cut over to/);
  await server.start();
  await untilMirror(server, "cut over");
  await server.stop();
  assert.deepEqual(await countsOf(await serve(t, mirrors), "Idle"), { running: 10 });
});

test("a backup of the old store from before the cut-over is not taken for the truth", async (t) => {
  const [stores, mirrors, [saved]] = await Promise.all(range(3).map(() => emptyStores(t, "sqlite")));
  const server = await serve(t, stores, mirrors);
  await assertMirrored(server);
  await server.stop();
  copyFileSync(pathOf(stores[0]), pathOf(saved));
  await server.start();
  await server.post("/v1/store/cutover");
  await server.stop();
  await assertRefused(mirrors, [saved], /is older than/);
  await assertRefused([saved], mirrors, /is older than/);
});

test("a damaged record is named, and the rest is cut over", async (t) => {
  const [stores, mirrors] = [await emptyStores(t, "sqlite"), [postgres.url()]];
  const first = await serve(t, stores);
  const [{ id }] = await startMany(first, 5);
  await first.stop();
  await sql(stores[0], `UPDATE parts SET bytes = x'c1' WHERE address = x'${hexOf(id)}'`);
  const server = await serve(t, stores, mirrors);
  const { stdout } = await commandLine(server.env).exits(0, "store", "cutover");
  assert.match(stdout, new RegExp(`damaged +${id}: the record cannot be read`));
  assert.match(server.process.stderr, new RegExp(`${id} is damaged`));
  assert.deepEqual(await countsOf(server, "Idle"), { running: 4 });
});

test("the engine goes on while the mirror is down, frozen, or down at the start", async (t) => {
  const database = await startPostgres(t);
  const server = await serve(t, await emptyStores(t, "sqlite"), [database.url()]);
  const work = async () => {
    await server.post("/v1/tasks", { name: "Chore" });
    await server.post(`/v1/tasks/${(await claim(server, "Chore")).id}/complete`, { result: 1 });
    await startMany(server, 10);
    await server.get("/healthz");
  };
  await work();
  await assertMirrored(server);

  database.freeze();
  await work();
  await untilMirror(server, "down");
  await work();
  await database.kill();
  await refused(tryPost(server, "/v1/store/cutover"), 503, "storage", /the mirror is down/);
  await server.restart({ crash: true });
  await work();
  await database.start();
  assert.equal((await untilMirror(server, "in step")).lagMs, 0);
  // One is the audit entry of the refused cut-over.
  assert.equal((await assertMirrored(server)).records, 45);
});

test("a mirror may be left out for a while, or be emptied, and only the right stores start", async (t) => {
  const [stores, mirrors] = [await emptyStores(t, "sqlite"), [postgres.url("emptied")]];
  const runWith = async (given, action) => {
    const server = await serve(t, stores, given);
    await startMany(server, 5);
    await action?.(server);
    await server.stop();
  };
  await runWith(mirrors, assertMirrored);
  await assertRefused(mirrors, [], /has not been wholly cut over to/);
  await assertRefused(mirrors, [`${mirrors[0]}&application_name=twin`], /are the same store/);
  await runWith([], (server) => refused(tryPost(server, "/v1/store/verify"), 400, "invalid", /no mirror/));
  await runWith(mirrors, assertMirrored);

  const foreign = await emptyStores(t, "sqlite");
  const other = await serve(t, foreign);
  await startMany(other, 1);
  await other.stop();
  await assertRefused(foreign, mirrors, /belongs to another cluster/);
  await assertRefused(stores, foreign, /has data of its own/);

  await postgres.sql("DROP SCHEMA emptied CASCADE");
  await runWith(mirrors, async (server) => assert.equal((await server.post("/v1/store/cutover")).state, "cut over"));
  await assertRefused(stores, [], /has moved to .*schema=emptied/);
  await runWith(mirrors, (server) => untilMirror(server, "cut over"));
  assert.deepEqual(await countsOf(await serve(t, mirrors), "Idle"), { running: 25 });
});

test("no cut-over begins while a node lacks the mirror, and it is finished after a node has died in it", async (t) => {
  const mirrors = [freshStore(postgres.url())];
  const cluster = await startCluster(t, { stores: [postgres.url(), postgres.url()], args: mirrorArgs(mirrors) });
  const [leader, victim] = cluster.nodes;
  const plain = await cluster.addNode({ args: [] });
  await cluster.settled();
  await startMany(cluster, 60);
  await refused(tryPost(leader, "/v1/store/cutover"), 400, "invalid", /was started without --mirror/);
  assert.equal((await leader.get("/v1/cluster")).mirror.partitionsCutOver, 0);
  await plain.stop();
  await untilMirror(leader, "in step");

  await leader.post("/v1/store/cutover?wait=0");
  await until(async () => (await leader.get("/v1/cluster")).mirror.partitionsCutOver > 0);
  await victim.kill();
  assert.equal((await leader.get("/v1/store/cutover?wait=60")).state, "cut over");
  await cluster.settled();
  assert.deepEqual(await countsOf(cluster, "Idle"), { running: 60 });
});
