import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { after, test } from "node:test";
import { startMany } from "../protocol/turns.mjs";
import { startServer, startSqliteServer } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { freshSpace, MIB, pluck, range, refused, start, tryGet } from "../support/shortcuts.mjs";
import { fillShop, target } from "./searching.mjs";

const server = await startServer({ after });
const shop = freshSpace(server);
await fillShop({ after }, shop);

/** The text with its byte order mark, and the headers. */
async function download(api, query) {
  const response = await fetch(api.url + target("/v1/search/export", { namespace: api.namespace, ...query }));
  const text = Buffer.from(await response.arrayBuffer()).toString();
  assert.equal(response.status, 200, text);
  return { text, headers: response.headers };
}

const lines = async (api, query) => (await download(api, query)).text.split("\n").slice(0, -1);
const objects = async (api, query) => (await lines(api, query)).map((line) => JSON.parse(line));

test("JSON Lines has the rows of the list, and a process's variables", async () => {
  const variables = { open: { amount: 5, owner: "ada" }, done: { amount: 50, approved: true, owner: "bob" } };
  const listed = await shop.list("/v1/instances");
  assert.deepEqual(
    await objects(shop, {}),
    listed.map((row) => ({ ...row, variables: variables[row.key] ?? null })),
  );
  const { headers, text } = await download(shop, { q: 'key = "nobody"' });
  assert.deepEqual([text, headers.get("content-disposition")], ["", 'attachment; filename="instances.jsonl"']);
});

test("values keep every digit, and large ones are whole", async () => {
  const api = freshSpace(server);
  const large = "x".repeat(MIB);
  const input = `{\n  "n": 12345678901234567890123,\r\n "list": [{"d": 1.10}, {"d": 1e2}], "large": "${large}"}`;
  await api.post("/v1/instances", `{"workflow": "W", "input": ${input}}`);
  const [whole, ...others] = await lines(api, {});
  assert.deepEqual([whole.includes(input.replace(/\s/g, "")), others], [true, []]);
  assert.deepEqual(await lines(api, { fields: "input.n,input.list.d,input.none" }), [
    '{"input.n":12345678901234567890123,"input.list.d":[1.10,1e2],"input.none":null}',
  ]);
});

test("chosen fields of every kind", async () => {
  const fields = "key,step,error,task.assignee,variables.amount,attributes.tier,input.due";
  const q = 'key in ("bonn", "stuck", "open", "waiting")';
  assert.deepEqual((await objects(shop, { q, fields })).map(Object.values), [
    ["waiting", ["Go"], [], [], null, "gold", null],
    ["open", ["approve"], [], ["ada"], 5, null, null],
    ["stuck", ["FailOnce"], ["no route to host"], [], null, null, null],
    ["bonn", [], [], [], null, null, { $pawl: "Date", value: "2030-01-01T00:00:00.000Z" }],
  ]);
  const [waiting, open] = await objects(shop, { q, fields: "attributes,variables" });
  assert.deepEqual([waiting.attributes.tier, waiting.variables, open.variables.amount], ["gold", null, 5]);
  const [{ startedAt }] = await shop.list("/v1/instances?key=bonn");
  const query = { format: "csv", key: "bonn", fields: "startedAt,input.total,input.due,step" };
  assert.equal(
    (await download(shop, query)).text,
    `\ufeffstartedAt,input.total,input.due,step\r\n${startedAt},-7.5,2030-01-01T00:00:00.000Z,\r\n`,
  );
  assert.match((await download(shop, { format: "csv" })).text, /^\ufeffid,workflow,.*,variables\r\n(.*\r\n){8}$/);
  for (const bad of [{ format: "xlsx" }, { fields: "key,colour" }, { fields: "" }])
    await refused(tryGet(shop, target("/v1/search/export", bad)), 400, "invalid", /"(format|fields)"/);
});

test("a path leads through shared objects, and never to a form's own id", async () => {
  const api = freshSpace(server);
  const [shared, ref] = [(id, value) => ({ $pawl: "shared", id, value }), (id) => ({ $pawl: "ref", id })];
  const at = shared(1, { $pawl: "Date", value: "2030-01-01T00:00:00.000Z" });
  await start(api, "W", { key: "twice", input: { buyer: shared(0, { id: 7 }), payer: ref(0), at, paid: ref(1) } });
  await start(api, "W", { key: "cycle", input: { buyer: shared(0, { id: 7, self: ref(0) }), payer: ref(0) } });
  const cells = async (key) =>
    (await download(api, { format: "csv", key, fields: "input.buyer.id,input.payer.id,input.paid" })).text.split(
      "\r\n",
    )[1];
  assert.deepEqual([await cells("twice"), await cells("cycle")], ["7,7,2030-01-01T00:00:00.000Z", "7,7,"]);
});

test("no CSV cell is a formula, breaks out of its quotes or overflows", async () => {
  const cells = [
    ["=1+1", "'=1+1"],
    ["+49 30", "'+49 30"],
    ["-2+3", "'-2+3"],
    ["@SUM(A1)", "'@SUM(A1)"],
    ["＝1", "'＝1"],
    ["  =1", "  '=1"],
    ["\t=1", `"'\t=1"`],
    ["\rx", `"'\rx"`],
    ["a;=1\n@b", `"a;'=1\n'@b"`],
    ['a;"=1', `"a;""'=1"`],
    ['say "a-b", Zoë', '"say ""a-b"", Zoë"'],
    ["a\0b", "a\ufffdb"],
    [-5, "-5"],
    [true, "true"],
    [null, '""'],
    [{ $pawl: "BigInt", value: "-12345678901234567890" }, "-12345678901234567890"],
    [{ $pawl: "BigInt", value: "=1" }, "'=1"],
    [{ $pawl: "Decimal", value: "-1.50" }, "-1.50"],
    [{ $pawl: "Decimal", value: "-1.5+A1" }, "'-1.5+A1"],
    [{ $pawl: "number", value: "NaN" }, "NaN"],
    [{ a: [1, "b"] }, '"{""a"":[1,""b""]}"'],
    ["😀".repeat(20_000), `${"😀".repeat(16_000)}…`],
  ];
  const api = freshSpace(server);
  for (const [key, [input, cell]] of cells.entries()) {
    await start(api, "W", { key, input });
    assert.equal((await download(api, { format: "csv", key, fields: "input" })).text, `\ufeffinput\r\n${cell}\r\n`);
  }
});

test("an export goes on over its pages, with each instance once", async (t) => {
  const api = freshSpace(server);
  const ids = await startMany(await connect(t, api), "W", 2100);
  assert.deepEqual(pluck(await objects(api, {}), "id").sort(), ids.sort());
});

test("an export that the server breaks off does not look complete", async (t) => {
  const own = await startSqliteServer(t);
  await Promise.all(range(8).map(() => start(own, "W", { input: "x".repeat(MIB / 8) })));
  const open = async () =>
    (await once(get(`${own.url}/v1/search/export?fields=${Array(24).fill("input")}`), "response"))[0];
  (await open()).destroy();
  const response = await open();
  const stopped = own.stop();
  let last = "";
  response.on("data", (chunk) => (last = (last + chunk).slice(-100)));
  await assert.rejects(once(response, "end"), /aborted/);
  assert.match(last, /pawl: this export is incomplete: the server is stopping\n$/);
  await stopped;
});
