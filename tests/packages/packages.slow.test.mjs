import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { PAWL_BIN, ROOT, run, startAgent, tempDir } from "../support/index.mjs";
import { background, environment, installSdk, playFirstWorkflow, read, shell, snapshot } from "./support.mjs";

const file = { after };
const [packages, root] = [tempDir(file), tempDir(file)];
const prefix = join(root, "usr");
const env = environment(prefix);
const make = (words, ...args) =>
  shell(
    `make PROGRAM="$1" ${words}`,
    { cwd: ROOT, env: { ...env, DPKG_DEB_COMPRESSOR_TYPE: "none" } },
    PAWL_BIN,
    ...args,
  );

await make('packages PACKAGE_FOLDER="$2"', packages);
const built = (extension) =>
  join(
    packages,
    readdirSync(packages).find((name) => name.endsWith(extension)),
  );
await shell('dpkg-deb --raw-extract "$1" "$2"', {}, built(".deb"), root);
const version = await shell("pawl --version", { env });
const gitUrl = `git+${await snapshot(file)}`;

const ZENATON_PROJECT = {
  "welcome.js": `
    const { Task, Workflow } = require("zenaton");
    const Greet = Task("Greet", { init(name) { this.name = name; }, async handle() { return "Hello, " + this.name; } });
    module.exports = Workflow("Welcome", async function () { return new Greet(this.name).execute(); });`,
  "launch.mjs": `
    import { Workflow } from "pawl";
    import "./welcome.js";
    const run = await Workflow("Welcome")({ name: "world" }).dispatch();
    console.log(await run.result());`,
  "kit.mjs": `
    import Welcome from "./welcome.js";
    import { startKit } from "pawl/testing";
    const kit = await startKit();
    console.log(await (await Welcome({ name: "kit" }).dispatch({ delay: 3600 })).result());
    await kit.stop();`,
};

test("the packages have the program's version", () => {
  const names = readdirSync(packages).map((name) => name.replace(/_\w+\.deb$/, ".deb"));
  assert.deepEqual(names.sort(), [`pawl-${version}-py3-none-any.whl`, `pawl-${version}.tgz`, `pawl_${version}.deb`]);
});

test("the .deb names its libraries, and its service starts on its settings", async (t) => {
  assert.match(read(root, "DEBIAN/control"), /^Depends: .*libsqlite3-0 \(>= .*tzdata/m);
  await shell("md5sum --quiet --check DEBIAN/md5sums", { cwd: root });
  const settings = read(root, "DEBIAN/conffiles").trim();
  const [, command] = /^ExecStart=(.*)/m.exec(read(root, "lib/systemd/system/pawl.service"));
  const data = tempDir(t);
  writeFileSync(join(root, settings), read(root, settings).replaceAll("/var/lib/pawl", data));
  const service = background(t, command.replaceAll(/(?<=^| )\//g, `${root}/`), { env: { PAWL_LISTEN: "127.0.0.1:0" } });
  await service.printed(/listening on/);
  assert.equal((await service.stop()).code, 0);
  assert.deepEqual(readdirSync(data), ["pawl.db"]);
});

test("the tarball runs the README's first workflow, and works as zenaton with no script and no add-on", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, ".npmrc"), "ignore-scripts=true\nomit=optional\n");
  await installSdk("node", { cwd, prefix }, built(".tgz"));
  const options = await playFirstWorkflow(t, "node", { cwd, prefix });

  for (const [name, text] of Object.entries(ZENATON_PROJECT)) writeFileSync(join(cwd, name), text);
  await shell('npm install "zenaton@file:$1"', options, built(".tgz"));
  assert.equal(await shell("node kit.mjs", options), "Hello, kit");
  // An agent from another copy of the package serves the project too.
  await startAgent(t, { forAgent: () => options }, "welcome.js", { cwd });
  assert.equal(await shell("node launch.mjs", options), "Hello, world");
});

test("npm installs the git URL as the same package", async (t) => {
  const cwd = tempDir(t);
  await installSdk("node", { cwd, prefix }, gitUrl);
  const options = await playFirstWorkflow(t, "node", { cwd, prefix });
  assert.equal(await shell(`node -p 'typeof require("pawl/testing").startKit'`, options), "function");

  const installed = JSON.parse(read(cwd, "node_modules/pawl/package.json").replaceAll("sdk/node/", ""));
  const sdk = JSON.parse(read(ROOT, "sdk/node/package.json"));
  for (const key of ["name", "version", "engines", "main", "types", "exports", "typesVersions", "bin", "dependencies"])
    assert.deepEqual(installed[key], sdk[key], key);
});

test("the wheel and the git URL give pip the same package, which runs the first workflows", async (t) => {
  const cwd = tempDir(t);
  const describe = () =>
    shell(
      `cd .venv/lib/*/site-packages
      cat pawl-*/METADATA pawl-*/entry_points.txt; grep -E '^(pawl|pytest_pawl|zenaton)/' pawl-*/RECORD | grep -v '\\.pyc,'`,
      { cwd },
    );
  await installSdk("python", { cwd, prefix }, built(".whl"));
  const wheel = await describe();
  assert.match(wheel, /^pawl\/py\.typed,/m);

  await t.test("the wheel", async (t) => {
    await playFirstWorkflow(t, "python", { cwd, prefix });
  });
  for (const url of [`${gitUrl}#subdirectory=sdk/python`, gitUrl]) {
    await shell('.venv/bin/pip install --force-reinstall --no-deps "$1"', { cwd, env }, url);
    assert.equal(await describe(), wheel, url);
  }
  const options = await playFirstWorkflow(t, "python", { cwd, prefix });

  const [boot, start] = [...read(ROOT, "docs/python.md").matchAll(/```python\n([^]*?)```/g)].map(([, code]) => code);
  const manual = { cwd: tempDir(t), env: { ...options.env, PAWL_NAMESPACE: "manual" } };
  writeFileSync(join(manual.cwd, "boot.py"), boot);
  background(t, "pawl-python-agent --boot boot.py", manual);
  assert.match(await shell('python -c "$1"', manual, start), /'receipt': 'paid 120', 'late': False/);
});

test("make install puts the SDKs where the README says, and make uninstall leaves no file", async (t) => {
  const stage = join(tempDir(t), "a stage");
  const place = { cwd: tempDir(t), prefix: join(stage, "usr/local") };
  await make('install DESTDIR="$2"', stage);
  await installSdk("node", place);
  await playFirstWorkflow(t, "node", place);
  await make('uninstall DESTDIR="$2"', stage);
  assert.equal(await shell('find "$1" ! -type d', {}, stage), "");
});

test("the man page has every command, and no fault in its markup", async () => {
  const script = 'gzip -dc "$1" | groff -man -ww -Tascii -P-cbou -rLL=200n';
  const { stdout, stderr } = await run("sh", ["-c", script, "sh", join(prefix, "share/man/man1/pawl.1.gz")]);
  assert.equal(stderr, "");
  const commands = (await shell("pawl --help", { env })).match(/(?<=^ {2})[a-z]+( [a-z-]+)?(?= {2})/gm);
  assert.ok(commands.includes("policy set"));
  for (const command of commands) assert.match(stdout, new RegExp(`^ +pawl ${command}\\b`, "m"));
  assert.match(stdout, /--listen HOST:PORT\s+Where to serve the API \(default 127.0.0.1:7295\)/);
  assert.match(stdout, /-q, --query FILTER\s+Only those that match, such as 'input.total > 100/);
  assert.doesNotMatch(stdout, /@[A-Z]+@/);
});

test("the Tab key completes commands, options, choices and files in bash", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(join(cwd, "order.bpmn"), "");
  const completed = {
    "work\t": "workflows",
    "poli\tun\t": "policy unset",
    "start Order --inp\t": "start Order --input",
    "policy set task A --fair\t": "policy set task A --fair-by",
    "list --names\t": "list --namespace",
    "serve --log-f\tj\t": "serve --log-format json",
    "init --language=py\t": "init --language=python",
    "init --names\t": "init --names",
    "deploy or\t": "deploy order.bpmn",
  };
  // Ctrl-A goes back to the start of the line, which is then echoed and not run.
  const keys = Object.keys(completed).map((typed) => `pawl ${typed}\x01echo \n`);
  const script = `printf %s "$2" | bash --rcfile "$1" -i`;
  const options = { cwd, env: { ...env, HOME: cwd, INPUTRC: "/dev/null", TERM: "dumb" } };
  const completion = join(prefix, "share/bash-completion/completions/pawl");
  const output = await shell(`setsid bash -c '${script}' bash "$@"`, options, completion, keys.join(""));
  assert.deepEqual(output.match(/(?<=^pawl ).*/gm), Object.values(completed));
});
