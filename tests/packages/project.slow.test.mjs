import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { defer, PAWL_BIN, Process, ROOT, run, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { environment, playOrder, read, shell } from "./support.mjs";

const prefix = tempDir({ after });
mkdirSync(join(prefix, "bin"));
symlinkSync(PAWL_BIN, join(prefix, "bin/pawl"));
const env = environment(prefix);

async function startDev(t, cwd, args = [], more = {}) {
  const dev = new Process(PAWL_BIN, ["dev", "--port", "0", ...args], { cwd, env: { ...env, ...more } });
  defer(t, () => dev.stop());
  const [, url] = await dev.printed(/The dashboard is at (\S+)\n.*export PAWL_URL=\1\n/);
  await dev.printed(/serving/, "stderr");
  return { dev, options: { cwd, env: { ...env, PAWL_URL: url } } };
}

const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(read(`/proc/${pid}/stat`));
const childrenOf = ({ pid }) => read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g);

for (const [language, boot] of [
  ["node", "boot.js"],
  ["python", "boot.py"],
]) {
  test(`a new ${language} project runs as its README says, reloads, and survives a syntax error`, async (t) => {
    const cwd = join(tempDir(t), "my shop");
    assert.match(await shell('pawl init "$1" --language "$2"', { env }, cwd, language), /cd '.*my shop'\n {2}pawl dev/);
    assert.match(read(cwd, ".gitignore"), /^\.pawl\/$/m);
    const [, start, send, show, runTests] = read(cwd, "README.md").match(/(?<=^ {4}).+/gm);
    const elsewhere = join(tempDir(t), "other.db");
    const { dev, options } = await startDev(t, cwd, [], { PAWL_MIRROR: `sqlite:${elsewhere}` });
    await playOrder(options, [start, send, show]);
    assert.match(await shell(runTests, { cwd, env }), /pass 1|1 passed/);
    assert.ok(!existsSync(elsewhere));

    const code = read(cwd, boot);
    writeFileSync(join(cwd, boot), `${code}\n)`);
    await dev.printed(/SyntaxError[^]*starts again when a file changes/, "stderr");
    await shell(`${start}; ${send}`, options);
    writeFileSync(join(cwd, boot), code.replace("receipt for", "invoice for"));
    await until(async () => /completed[^]*invoice for 120/.test(await shell(show, options)));

    const children = childrenOf(dev);
    assert.equal(children.length, 2);
    dev.signal("SIGINT");
    assert.equal((await dev.exited).code, 0, dev.stderr);
    assert.deepEqual(children.filter(isAlive), []);
    assert.deepEqual(readdirSync(join(cwd, ".pawl")).sort(), ["pawl.db", "server.log"]);
  });
}

function linkedProject(t, files) {
  const cwd = tempDir(t);
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  mkdirSync(join(cwd, "src"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

test("dev follows nested files and .env, ends what the code has started, and keeps the instances", async (t) => {
  const cwd = linkedProject(t, {
    ".env": "WORD=one",
    "src/mark.js": 'module.exports = "!";',
    "src/main.js": `
      console.log("started", require("node:child_process").spawn("sleep", ["600"], { stdio: "ignore" }).pid);
      require("pawl").Workflow("Say", async () => process.env.WORD + require("./mark"));`,
  });
  const { dev, options } = await startDev(t, cwd, ["--boot", "src/main.js"]);
  const says = (word) => until(async () => (await shell("pawl start Say --wait", options)).includes(word));
  await says("one!");
  writeFileSync(join(cwd, "src/mark.js"), 'module.exports = "?";');
  await says("one?");
  writeFileSync(join(cwd, ".env"), "WORD=two");
  await says("two?");

  const second = await run(PAWL_BIN, ["dev", cwd, "--port", "0", "--boot", "src/main.js"]);
  assert.equal(second.code, 1);
  assert.match(second.stderr, /in use by another Pawl server/);

  assert.equal((await dev.stop()).code, 0);
  const sleepers = dev.stdout.match(/(?<=started )\d+/g);
  assert.ok(sleepers.length >= 3);
  await until(() => !sleepers.some(isAlive));

  const again = await startDev(t, cwd, ["--boot", "src/main.js"]);
  assert.match(await shell("pawl list", again.options), /Say.*completed/);
  const children = childrenOf(again.dev);
  await again.dev.kill();
  await until(() => !children.some(isAlive));
});

test("dev says so if its port is taken", async (t) => {
  const { port } = new URL((await startSqliteServer(t)).url);
  const { code, stderr } = await run(PAWL_BIN, ["dev", linkedProject(t, { "boot.js": "" }), "--port", port]);
  assert.equal(code, 1);
  assert.match(stderr, /the server did not start.*in use/);
});

test("dev installs nothing in a project that would get pawl from a registry", async (t) => {
  const cwd = tempDir(t);
  const options = { cwd, env: { PATH: join(prefix, "bin") } };
  assert.match((await run(PAWL_BIN, ["dev"], options)).stderr, /has no boot.js or boot.py.*pawl init/);
  writeFileSync(join(cwd, "boot.js"), "");
  writeFileSync(join(cwd, "package.json"), '{"dependencies": {"pawl": "*"}}');
  const { code, stderr } = await run(PAWL_BIN, ["dev"], options);
  assert.equal(code, 1);
  assert.ok(existsSync(/^pawl: \S+ lacks Pawl's SDK. There, run: npm install (.+\.tgz)\n$/.exec(stderr)[1]));
});

test("init writes nothing if a file is in its way", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, "README.md"), "mine");
  symlinkSync("nowhere", join(cwd, "boot.js"));
  const { code, stderr } = await run(PAWL_BIN, ["init"], { cwd });
  assert.equal(code, 1);
  assert.match(stderr, /not to replace (README.md, boot.js|boot.js, README.md)\./);
  assert.deepEqual(readdirSync(cwd).sort(), ["README.md", "boot.js"]);
  assert.equal(read(cwd, "README.md"), "mine");

  const unknown = await run(PAWL_BIN, ["init", "--language", "cobol"], { cwd });
  assert.equal(unknown.code, 2);
  assert.match(unknown.stderr, /--language must be node or python/);
});

test("a new store belongs to the owner of its folder, also if root makes it", async (t) => {
  const cwd = tempDir(t);
  if (process.getuid() === 0) await shell("chown 4321:4321 .", { cwd });
  const server = new Process(PAWL_BIN, ["serve", "--listen", "127.0.0.1:0"], { cwd });
  defer(t, () => server.kill());
  await server.printed(/listening on/);
  const owners = (await shell("stat --format %u . pawl.db*", { cwd })).split("\n");
  assert.equal(new Set(owners).size, 1, owners.join());
});
