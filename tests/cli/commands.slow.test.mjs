import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { PAWL_BIN, run, startAgent, startServer, tempDir, until } from "../support/index.mjs";
import { commandLine } from "./pawl.mjs";

const server = await startServer({ after });
let namespaces = 0;

/** A namespace of the test's own, with an agent if it is given the test. */
async function setUp(t) {
  const api = server.in(`cli-${++namespaces}`);
  if (t) await startAgent(t, api, new URL("boot.cjs", import.meta.url));
  return { api, pawl: commandLine(api.env) };
}

test("start prints an id, and a key in use names its holder", async () => {
  const { api, pawl } = await setUp();
  const id = await pawl.text("start", "Echo", "--key", "café 7", "--input", '{"total": 120}');
  const { key, input } = await api.get(`/v1/instances/${id}`);
  assert.deepEqual({ key, input }, { key: "café 7", input: { total: 120 } });
  assert.match((await pawl.exits(1, "start", "Echo", "--key", "café 7")).stderr, new RegExp(id));
});

test("a command with an idempotency key applies once", async () => {
  const { api, pawl } = await setUp();
  const start = () => pawl.text("start", "Echo", "--idempotency-key", "nightly-1");
  assert.equal(await start(), await start());
  assert.equal((await api.list("/v1/instances")).length, 1);
});

test("JSON keeps its digits, from the argument, a file and standard input", async (t) => {
  const { api, pawl } = await setUp();
  const value = '{"big": 123456789012345678901234567890,"tenth":0.1,"price":1.50,"text":"\\"]}\\\\"}';
  const file = join(tempDir(t), "input.json");
  writeFileSync(file, `\ufeff${value}\r\n`);
  const piped = await run("sh", ["-c", '"$0" start Echo --input - <"$1"', PAWL_BIN, file], { env: api.env });
  const ids = [
    await pawl.text("start", "Echo", "--input", value),
    await pawl.text("start", "Echo", "--input", `@${file}`),
    piped.stdout.trim(),
  ];
  for (const id of ids) assert.ok((await pawl.text("show", id, "--json")).includes(value), id);
  assert.equal((await pawl.text("list", "--json")).split(value).length - 1, 3);
});

test("start --wait prints the result, however large", async (t) => {
  const { pawl } = await setUp(t);
  assert.equal(await pawl.text("start", "Echo", "--input", '"hello"', "--wait"), '"hello"');
  assert.equal((await pawl.json("start", "Echo", "--wait")).state, "completed");
  const file = join(tempDir(t), "large.json");
  const large = JSON.stringify("x".repeat(4 * 2 ** 20));
  writeFileSync(file, large);
  assert.ok((await pawl.text("start", "Echo", "--input", `@${file}`, "--wait")) === large);
});

test("start --wait says why there is no result", async (t) => {
  const { api, pawl } = await setUp(t);
  assert.match((await pawl.exits(1, "start", "Decline", "--wait")).stderr, /failed: .*card declined/);
  const stuck = await pawl.exits(1, "start", "Stumble", "--input", '"out of paper"', "--wait");
  assert.match(stuck.stderr, /is stuck: TaskFailed: .*out of paper/);
  assert.equal(stuck.stdout, "");

  const waiting = pawl.exits(1, "start", "Listen", "--key", "k", "--wait");
  await until(async () => (await api.list("/v1/instances?workflow=Listen")).length);
  await pawl.text("kill", "--workflow", "Listen", "--key", "k");
  assert.match((await waiting).stderr, /was killed/);
});

test("send reports each way in which an event is taken", async (t) => {
  const { api, pawl } = await setUp(t);
  const id = await pawl.text("start", "Listen");
  assert.equal(await pawl.text("send", "Go", "--instance", id, "--data", "[1]"), `Accepted by ${id}`);
  assert.deepEqual((await api.untilInstance(id, "completed")).result, [1]);
  assert.match((await pawl.exits(1, "send", "Late", "--instance", id)).stderr, /undeliverable/);
  assert.match(await pawl.text("send", "Early", "--workflow", "Listen", "--key", "a"), /^Held/);
  const started = await pawl.json("send", "Go", "--workflow", "Listen", "--key", "b", "--start", "--input", "7");
  assert.equal(started.status, "started");
  assert.equal((await api.untilInstance(started.instance, "completed")).input, 7);

  assert.match(await pawl.text("events"), /held +Early +Listen +a /);
  const { items } = await pawl.json("events", "--state", "undeliverable");
  assert.deepEqual(
    items.map(({ name }) => name),
    ["Late"],
  );
});

test("pause, resume and kill take an id or a key", async () => {
  const { pawl } = await setUp();
  const byKey = ["--workflow", "A&state=killed", "--key", "a/b?c#d+e %41"];
  const id = await pawl.text("start", ...byKey.slice(1));
  assert.equal(await pawl.text("pause", id), `${id} is paused`);
  assert.equal((await pawl.json("resume", ...byKey)).state, "running");
  assert.equal(await pawl.text("kill", ...byKey), `${id} is killed`);
  await pawl.exits(1, "pause", id);
  assert.match((await pawl.exits(1, "kill", "--workflow", "A", "--key", "z")).stderr, /no instance with the key "z"/);
  await pawl.exits(1, "show", `${"0".repeat(32)}-1`);
});

test("show, incidents and retry lead from a stuck instance to its result", async (t) => {
  const { api, pawl } = await setUp(t);
  const ids = [];
  for (const message of ["no paper", "no ink"]) {
    ids.push(await pawl.text("start", "Stumble", "--input", JSON.stringify(message)));
    await api.untilInstance(ids.at(-1), "stuck");
  }
  const shown = await pawl.text("show", ids[0]);
  for (const line of [
    /^State +stuck$/m,
    /^Message +.*no paper/m,
    /boot\.cjs/,
    /^task +1 +FailOnce/m,
    /TaskScheduled +1/,
  ])
    assert.match(shown, line);
  assert.deepEqual((await pawl.json("show", ids[0])).history, await api.history(ids[0]));
  assert.equal((await pawl.json("show", ids[0], "--limit", "2")).history.length, 2);
  assert.match(await pawl.text("incidents"), /1 +TaskFailed +Stumble +Stumble +FailOnce .*no ink/);
  assert.match(await pawl.text("workflows"), /^Stumble +0 +2 +0 /m);

  assert.match(await pawl.text("retry", "--dry-run"), /retry 2 incidents of 2 instances.*\n2 would run a task/);
  await pawl.text("retry", ids[0], "--step", "1");
  await api.untilInstance(ids[0], "completed");
  const [{ group }] = (await pawl.json("incidents", "--kind", "TaskFailed")).items;
  assert.match(await pawl.text("retry", "--group", group, "--per-second", "50.5"), /^Matched 1\. Retrying/);
  assert.equal((await api.untilInstance(ids[1], "completed")).result, "mended");
});

test("list follows cursors up to its limit", async () => {
  const { api, pawl } = await setUp();
  assert.deepEqual(await pawl.json("list"), { items: [], next: null });
  assert.match((await pawl.exits(0, "list")).stderr, /no instances/);
  for (let batch = 0; batch < 21; batch++)
    await Promise.all(Array.from({ length: 50 }, () => api.post("/v1/instances", { workflow: "Many" })));

  const ids = ({ items }) => items.map(({ id }) => id);
  const all = ids(await pawl.json("list", "--limit", "0"));
  assert.equal(new Set(all).size, 1050);
  const first = await pawl.json("list", "--limit", "1020");
  assert.equal(first.items.length, 1020);
  assert.deepEqual([...ids(first), ...ids(await pawl.json("list", "--cursor", first.next))], all);

  const { stdout, stderr } = await pawl.exits(0, "list", "--workflow", "Many", "--state", "running");
  assert.equal(stdout.trimEnd().split("\n").length, 101);
  assert.match(stderr, /more instances/);
});

test("columns line up beside wide characters", async () => {
  const { pawl } = await setUp();
  for (const key of ["注文", "abcd"]) await pawl.text("start", "W", "--key", key);
  const table = await pawl.text("list");
  for (const cells of ["KEY   STATE", "注文  running", "abcd  running"]) assert.ok(table.includes(cells), table);
});

test("users' text cannot steer the terminal", async (t) => {
  const { api, pawl } = await setUp(t);
  const text = "a\u001b[2J\u009b0m\u007f\r\u202e";
  const { id } = await api.post("/v1/instances", { workflow: "Stumble", key: text, input: text });
  await api.untilInstance(id, "stuck");
  const outputs = [
    await pawl.exits(0, "list"),
    await pawl.exits(0, "incidents"),
    await pawl.exits(0, "show", id),
    await pawl.exits(0, "show", id, "--json"),
    await pawl.exits(1, "start", "Stumble", "--input", JSON.stringify(`again ${text}`), "--wait"),
    await pawl.exits(2, text),
  ];
  for (const { stdout, stderr } of outputs) {
    assert.doesNotMatch((stdout + stderr).replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
    assert.match(stdout + stderr, /\\u001b/i);
  }
  assert.equal((await pawl.json("show", id)).input, text);
});
