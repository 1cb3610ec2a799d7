import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { defer, PAWL_BIN, Process, ROOT, run, startAgent, startServer, tempDir } from "../support/index.mjs";

const FILES = {
  "package.json": "{}",
  "boot.js": `
    const { Task, Workflow } = require("zenaton");
    const Greet = Task("Greet", { init(name) { this.name = name; }, async handle() { return "Hello, " + this.name; } });
    module.exports = Workflow("Welcome", async function () { return new Greet(this.name).execute(); });`,
  "launch.mjs": `
    import { Workflow } from "pawl";
    import "./boot.js";
    const run = await Workflow("Welcome")({ name: "world" }).dispatch();
    console.log(await run.result());`,
  "kit.mjs": `
    import Welcome from "./boot.js";
    import { startKit } from "pawl/testing";
    const kit = await startKit();
    console.log(await (await Welcome({ name: "kit" }).dispatch({ delay: 3600 })).result());
    await kit.stop();`,
};

async function succeed(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

test("the packed package works as pawl and as zenaton, with no install script and no add-on", async (t) => {
  const cwd = tempDir(t);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const tarball = await succeed("npm", ["pack", "--silent", join(ROOT, "sdk/node")], { cwd });
  const flags = ["--ignore-scripts", "--omit=optional", "--prefer-offline", "--no-audit", "--no-fund"];
  await succeed("npm", ["install", ...flags, `zenaton@file:${tarball}`, `pawl@file:${tarball}`], { cwd });

  assert.equal(await succeed(process.execPath, ["kit.mjs"], { cwd, env: { PAWL_BIN } }), "Hello, kit");

  const server = await startServer(t);
  const options = { cwd, env: server.env };
  const installed = new Process(join(cwd, "node_modules/.bin/pawl-agent"), ["--boot=boot.js"], options);
  defer(t, () => installed.kill());
  await installed.printed(/serving/, "stderr");
  assert.equal(await succeed(process.execPath, ["launch.mjs"], options), "Hello, world");
  assert.equal((await installed.stop()).code, 0);

  // An agent from another copy of the package serves the project too.
  await startAgent(t, server, "boot.js", { cwd });
  assert.equal(await succeed(process.execPath, ["launch.mjs"], options), "Hello, world");
});
