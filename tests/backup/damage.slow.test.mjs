import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startAgent, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { addReceiver } from "../support/receiver.mjs";
import { claim, pluck, range, refused, start, tryGet } from "../support/shortcuts.mjs";
import { flip, FORMATS, offline, sql, thaw, through } from "./support.mjs";

const at = ({ id }) => `address = x'${id.split("-")[0]}'`;
const large = (word) => `${"x".repeat(70_000)}${word}`;
const damagedIn = async (server) =>
  JSON.parse((await through(server).exits(1, "check", "--json")).stdout).damaged.items;
const reportsIn = async (api) => pluck(await api.list("/v1/incidents/instances?kind=DamagedRecord"), "key").sort();

test("each damaged record is one incident, and all else goes on", async (t) => {
  const server = await startSqliteServer(t);
  const shop = server.in("shop");
  const task = (input, fields) => shop.post("/v1/tasks", { name: "Pack", input, ...fields });
  const spoiled = {
    garbage: await task(1),
    short: await task(2),
    flipped: await task("a hundred"),
    missing: await task(large("gone")),
    flippedChunk: await task(large("a thousand")),
    newer: await task(3),
    order: await start(shop, "Order", { key: "o-1", input: { total: "a hundred" } }),
  };
  const sound = [await task("sound"), await start(shop, "Order", { key: "o-2", input: { total: 5 } })];
  await server.stop();
  sql(
    server.path,
    `UPDATE parts SET bytes = x'c1ffee' WHERE ${at(spoiled.garbage)};
     UPDATE parts SET bytes = substr(bytes, 1, length(bytes) - 3) WHERE ${at(spoiled.short)};
     UPDATE parts SET bytes = x'02c400' WHERE ${at(spoiled.newer)};
     DELETE FROM chunks WHERE ${at(spoiled.missing)}`,
  );
  flip(server.path, "a hundred");
  flip(server.path, "a thousand");
  await server.start();
  const ids = pluck(Object.values(spoiled), "id").sort();
  assert.deepEqual(pluck(await damagedIn(server), "instance").sort(), ids);
  assert.deepEqual(await reportsIn(shop), [], "a check changes nothing");

  assert.equal((await claim(shop, "Pack")).input, "sound");
  for (const query of ["workflow=Order", "workflow=Order&q=input.total!=0"])
    assert.deepEqual(pluck(await shop.list(`/v1/instances?${query}`), "id"), [sound[1].id]);
  assert.deepEqual(await shop.list("/v1/instances?key=o-1"), []);
  const addresses = ids.map((id) => id.split("-")[0]);
  await until(async () => assert.deepEqual(await reportsIn(shop), addresses) ?? true);
  for (const id of ids) await refused(tryGet(shop, `/v1/instances/${id}`), 500, "damaged");
  assert.ok(pluck(await shop.list("/v1/incidents"), "message").some((text) => /an instance of Order/.test(text)));
  const hook = await addReceiver(t, shop);
  assert.equal((await hook.until(1))[0].data.cause.kind, "DamagedRecord");

  const pawl = through(server);
  assert.match((await pawl.exits(1, "discard", sound[1].id)).stderr, /is not damaged/);
  assert.match((await pawl.exits(1, "discard", spoiled.newer.id)).stderr, /a newer Pawl wrote/);
  for (const id of ids) if (id !== spoiled.newer.id) await pawl.text("discard", id);
  assert.deepEqual(pluck(await damagedIn(server), "instance"), [spoiled.newer.id]);
  await start(shop, "Order", { key: "o-1" });
  await pawl.text("retry", "--kind", "DamagedRecord", "--namespace", "shop");
  const newer = spoiled.newer.id.split("-")[0];
  await until(async () => (await shop.list(`/v1/instances?key=${newer}`)).length === 2);
  await until(async () => assert.deepEqual(await reportsIn(shop), [newer]) ?? true);
  assert.ok(server.process.stderr.split("record").length < 200, "nothing is tried again and again");
  await server.stop();
  assert.equal(sql(server.path, `SELECT hex(bytes) FROM parts WHERE ${at(spoiled.newer)}`), "02C400");
});

test("no flipped bit of a body goes unnoticed", async (t) => {
  const server = await startSqliteServer(t);
  const order = await start(server, "Order", { key: "k", input: { total: 120 } });
  await server.post("/v1/alerts/settings", { workflow: "Order", deadline: 1000 });
  await server.stop();
  // One body has entries and the other a snapshot. Each bit is flipped in a copy, at an address of its own.
  const bodies = sql(server.path, "SELECT hex(bytes) FROM parts WHERE length(bytes) > 0").split("\n");
  assert.ok(bodies.length >= 2 && order.id);
  const copies = bodies.flatMap((hex) =>
    range(hex.length * 4).map((bit) => {
      const bytes = Buffer.from(hex, "hex");
      bytes[bit >> 3] ^= 1 << (bit & 7);
      return bytes.toString("hex");
    }),
  );
  const script = join(tempDir(t), "flips.sql");
  const rows = copies.map((hex) => `INSERT INTO parts VALUES (NULL, randomblob(16), 1, x'${hex}');`);
  writeFileSync(script, `BEGIN; ${rows.join("\n")} COMMIT;`);
  sql(server.path, `.read ${script}`);
  const { stderr } = await offline.exits(0, "backup", `${script}.db`, "--store", `sqlite:${server.path}`);
  assert.equal(stderr.match(/is damaged, and is copied as it is/g).length, copies.length);
});

test("a check finds entries that an index lacks or has too many, and a backup has them right", async (t) => {
  const server = await startSqliteServer(t);
  const [lacking, gone] = [await start(server, "Order"), await start(server, "Order")];
  await server.stop();
  sql(server.path, `DELETE FROM hints WHERE ${at(lacking)}; DELETE FROM parts WHERE ${at(gone)}`);
  const store = ["--store", `sqlite:${server.path}`];
  const { stdout } = await offline.exits(1, "check", ...store);
  assert.match(stdout, new RegExp(`${lacking.id}: the index L/default/Order/.*running lacks its entry`));
  assert.match(stdout, new RegExp(`${gone.id}: the index L/default/Order/.*running has a stray entry`));
  await offline.text("backup", `${server.path}.copy`, ...store);
  assert.equal((await offline.json("check", "--store", `sqlite:${server.path}.copy`)).records, 1);
  await server.start();
  assert.match((await through(server).exits(1, "check")).stdout, new RegExp(`${gone.id}: the index .* has a stray`));
});

test("a damaged page of the file stops only the records on it", async (t) => {
  const server = await startSqliteServer(t);
  const lost = await start(server, "Order", { input: `on a bad page${" ".repeat(3000)}` });
  await server.restart();
  for (const index of range(8)) await start(server, "Order", { key: `${index}`, input: " ".repeat(3000) });
  await server.stop();
  sql(server.path, "VACUUM");
  const bytes = readFileSync(server.path);
  const page = bytes.indexOf("on a bad page") & ~4095;
  writeFileSync(server.path, bytes.fill(0xff, page, page + 4096));
  await server.start();
  await refused(tryGet(server, `/v1/instances/${lost.id}`), 500, "damaged", /page/);
  await until(async () => (await reportsIn(server)).length === 1);
  await start(server, "Order");
  assert.equal((await server.list("/v1/instances?workflow=Order")).length, 9);
  assert.match((await damagedIn(server))[0].message, /^SQLite/);
});

test("a damaged catalog is an incident, and can be deployed anew once it is discarded", async (t) => {
  const server = await startSqliteServer(t);
  const model = join(tempDir(t), "model.bpmn");
  writeFileSync(
    model,
    `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="t">
       <process id="review" name="a hundred" isExecutable="true"><startEvent id="start"/></process>
     </definitions>`,
  );
  await through(server).text("deploy", model);
  await server.stop();
  flip(server.path, "a hundred");
  await server.start();
  const { message } = await until(async () => (await server.list("/v1/incidents"))[0]);
  await start(server, "Order");
  await through(server).text("discard", message.match(/deployments and policies, (\S+):/)[1]);
  await through(server).text("deploy", model);
  assert.equal((await start(server, "review")).state, "completed");
});

test("a journal row that cannot be read is named, and the store opens as it was before that", async (t) => {
  const path = thaw(tempDir(t), "1.db.gz");
  const row = sql(path, "SELECT max(number) FROM journal");
  sql(path, `UPDATE journal SET writes = x'c1' WHERE number = ${row}`);
  const store = ["--store", `sqlite:${path}`];
  assert.match((await offline.exits(1, "check", ...store)).stderr, new RegExp(`row ${row} of the store's journal`));
  sql(path, `DELETE FROM journal WHERE number >= ${row}`);
  assert.match(await offline.text("check", ...store), /is sound/);
});

test("timers and agents' turns go on behind damaged ones", async (t) => {
  const server = await startSqliteServer(t);
  const startAt = new Date(Date.now() + 1000).toISOString();
  const spoiled = [await start(server, "Child", { input: 1, startAt }), await start(server, "Child", { input: 1 })];
  const sound = [await start(server, "Child", { input: 2, startAt }), await start(server, "Child", { input: 2 })];
  await server.stop();
  sql(server.path, `UPDATE parts SET bytes = x'c1' WHERE ${spoiled.map(at).join(" OR ")}`);
  await server.start();
  await startAgent(t, server, new URL("boot.mjs", import.meta.url));
  for (const { id } of sound) assert.equal((await server.untilInstance(id, "completed")).result, 4);
  await until(async () => (await reportsIn(server)).length === 2);
  assert.ok(server.process.stderr.split("cannot be read").length < 20, "nothing is tried again and again");
});

test("a child's outcome waits for a parent that cannot be read", async (t) => {
  const server = await startSqliteServer(t);
  await startAgent(t, server, new URL("boot.mjs", FORMATS));
  const parent = await start(server, "Parent");
  const child = await until(async () => (await server.list("/v1/instances?key=child"))[0]);
  await server.untilInstance(child.id, ({ waitingFor }) => waitingFor[0]?.type === "event");
  await server.stop();
  sql(server.path, `UPDATE parts SET bytes = CAST(x'c1' || bytes AS BLOB) WHERE ${at(parent)}`);
  await server.start();
  await server.post("/v1/events", { name: "Go", data: 10, workflow: "Waiting", key: "child" });
  await server.untilInstance(child.id, "completed");
  await until(async () => (await reportsIn(server)).length === 1);
  await server.stop();
  sql(server.path, `UPDATE parts SET bytes = substr(bytes, 2) WHERE ${at(parent)}`);
  await server.start();
  assert.equal((await server.untilInstance(parent.id, "completed")).result, 12);
});

test("damaged tokens let nobody in, also in a backup, until they are made anew", async (t) => {
  const server = await startSqliteServer(t, { secured: true });
  await server.stop();
  sql(
    server.path,
    "UPDATE parts SET bytes = x'c1' WHERE address IN (SELECT address FROM hints, hint_groups WHERE id = group_id AND CAST(name AS TEXT) LIKE 'G%')",
  );
  const path = `${server.path}.copy`;
  await offline.text("backup", path, "--store", `sqlite:${server.path}`);
  const copy = await startSqliteServer(t, { path });
  await refused(tryGet(copy, "/v1/instances"), 500, "damaged");
  await copy.stop();
  const store = ["--store", `sqlite:${path}`];
  const [, id] = (await offline.exits(1, "check", ...store)).stdout.match(/damaged +(\S+):/);
  assert.match((await offline.exits(1, "discard", id, ...store)).stderr, /would be open.*pawl token create/);
  assert.match((await offline.exits(1, "token", "list", ...store)).stderr, /record of tokens is damaged/);
  const token = (await offline.text("token", "create", "--role", "admin", ...store)).trim();
  await offline.text("check", ...store);
  await copy.start();
  for (const old of [undefined, server.token])
    await refused(tryGet(copy.withToken(old), "/v1/instances"), 401, "unauthorized");
  const admin = copy.withToken(token);
  await admin.as("viewer");
  assert.equal((await admin.list("/v1/tokens")).length, 2);
  await refused(admin.request("POST", "/v1/store/discard", { body: { id } }), 400, "invalid", /would be open/);
});
