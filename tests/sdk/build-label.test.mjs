import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { ROOT, startAgent, startServer, tempDir } from "../support/index.mjs";

const server = await startServer({ after });

/** Writes a project to a new folder, and resolves to the label that the server has for its agent. */
async function labelOf(t, boot, files) {
  const folder = tempDir(t);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  symlinkSync(join(ROOT, "sdk/node"), join(folder, "node_modules/pawl"));
  const agent = await startAgent(t, server, join(folder, boot));
  const { build } = (await server.list("/v1/agents")).find(({ name }) => name.endsWith(`:${agent.pid}`));
  await agent.stop();
  return build;
}

for (const [extension, load] of [
  ["cjs", (path) => `require("${path}");\n`],
  ["mjs", (path) => `import "${path}";\n`],
]) {
  test(`the default build label follows the loaded source files and nothing else (${extension})`, async (t) => {
    const [boot, deep] = [`boot.${extension}`, `my lib/deep.${extension}`];
    const project = {
      [boot]: load(`./${deep}`) + load("library") + load("./tasks.cjs"),
      [deep]: "// One\n// Two\n",
      "tasks.cjs": 'require("pawl").Task("Work", () => require("./settings.json"));\nrequire("./settings.json");',
      "settings.json": "1",
      "unused.js": "1",
      "node_modules/library/index.js": "1",
    };
    const elsewhere = { "settings.json": "2", "unused.js": "2", "node_modules/library/index.js": "2" };
    const [label, same, changed] = await Promise.all([
      labelOf(t, boot, project),
      labelOf(t, boot, { ...project, ...elsewhere, [deep]: "// One\r\n// Two\r\n" }),
      labelOf(t, boot, { ...project, [deep]: "// Three\n" }),
    ]);
    assert.match(label, /^[0-9a-f]{8}$/);
    assert.equal(same, label);
    assert.notEqual(changed, label);
  });
}
