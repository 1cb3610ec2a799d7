import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { defer, PAWL_BIN, Process, run, tempDir } from "../support/index.mjs";

function configure(t, content) {
  const folder = join(tempDir(t), "my settings");
  mkdirSync(folder);
  writeFileSync(join(folder, "pawl.yaml"), content);
  return { folder, file: join(folder, "pawl.yaml") };
}

/** Gives the host that it listened on. */
async function serveOnce(t, args, env) {
  const server = new Process(PAWL_BIN, ["serve", ...args], { env, cwd: tempDir(t) });
  defer(t, () => server.kill());
  const [, host] = await server.printed(/listening on http:\/\/([\d.]+):/);
  const { code, stderr } = await server.stop();
  assert.equal(code, 0, stderr);
  return host;
}

test("an option wins over a variable, and that over the file", async (t) => {
  const { file } = configure(t, "listen: 127.0.0.2:0\n");
  const variable = { PAWL_LISTEN: "127.0.0.3:0" };
  assert.equal(await serveOnce(t, [], { PAWL_CONFIG: file, PAWL_LISTEN: "" }), "127.0.0.2");
  assert.equal(await serveOnce(t, ["--config", file], variable), "127.0.0.3");
  assert.equal(await serveOnce(t, ["--config", file, "--listen", "127.0.0.4:0"], variable), "127.0.0.4");
});

test("paths start at the file's folder, however the file was saved", async (t) => {
  const text = '# Café\nlisten: 127.0.0.2:0\nstore: ["sqlite:données.db"]  # one\narchive: old\nkeep-all: true\n';
  const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
  for (const content of [text, windows, Buffer.from(windows, "utf16le"), `---\n${text}...\n`]) {
    const { folder, file } = configure(t, content);
    assert.equal(await serveOnce(t, ["--config", file]), "127.0.0.2");
    assert.ok(existsSync(join(folder, "données.db")) && existsSync(join(folder, "old")));
  }
});

test("a mistake is named with its place, and nothing starts", async (t) => {
  for (const [content, message] of [
    ["log-level: info\nlisen: 127.0.0.1:0", ':2: there is no setting "lisen". Did you mean "listen"?'],
    ["log_level: info", 'Did you mean "log-level"?'],
    ["colour: blue", "`pawl serve --help` lists them"],
    ["store: sqlite:a.db\nstore: sqlite:b.db", ":2: store is set twice"],
    ["\n\nhold-events: soon", ":3: hold-events must be from 0 to 315360000 seconds"],
    ["keep-all: yes", ":1: keep-all must be true or false"],
    ["listen: [a, b]", ":1: listen needs one value, not a list"],
    ["store:", ":1: store needs a value"],
    ["log:\n  level: info", ":1: a setting is a name with a text or a list of texts"],
    ["listen = 127.0.0.1:0", ":1: write each setting as in"],
    ["log-level: info\n\tlisten: x", ":2: this is not YAML"],
    ["log-level: info\n---\nlisten: x", ":2: a second YAML document"],
    [Buffer.from("# Café\nlog-level: info", "latin1"), "Save it as UTF-8"],
    ["#".repeat(64 * 1024 + 1), "larger than the limit of 64 KiB"],
  ]) {
    const { folder, file } = configure(t, content);
    const { code, stderr } = await run(PAWL_BIN, ["serve", "--config", file], { cwd: folder });
    assert.ok(code === 2 && stderr.includes(file) && stderr.includes(message), stderr);
    assert.equal(existsSync(join(folder, "pawl.db")), false);
  }
  const missing = await run(PAWL_BIN, ["serve", "--config", join(tempDir(t), "none.yaml")]);
  assert.match(missing.stderr, /cannot read .*none.yaml: No such file/);
  const variable = await run(PAWL_BIN, ["serve"], { env: { PAWL_LOG_LEVEL: "loud" } });
  assert.match(variable.stderr, /PAWL_LOG_LEVEL must be error, warning, info or debug/);
});

test("a variable lists shards with spaces, and no error shows a password", async (t) => {
  const env = { PAWL_LISTEN: "127.0.0.1:0", PAWL_STORE: "postgresql://u:hush@127.0.0.1:1/a cassandra://127.0.0.1:1/b" };
  const { code, stderr } = await run(PAWL_BIN, ["serve"], { env, cwd: tempDir(t) });
  assert.equal(code, 1);
  assert.match(stderr, /Cassandra keyspace cannot be a shard beside a PostgreSQL/);
  assert.doesNotMatch(stderr, /hush/);
});
