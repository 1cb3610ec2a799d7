import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { bpmn } from "../support/camunda.mjs";
import { startServer, tempDir } from "../support/index.mjs";
import { freshSpace } from "../support/shortcuts.mjs";
import { commandLine } from "./pawl.mjs";

const server = await startServer({ after });

function setUp(t, files) {
  const folder = tempDir(t);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return { folder, pawl: commandLine(freshSpace(server).env) };
}

test("deploy prints the versions and the tasks to serve", async (t) => {
  const { folder, pawl } = setUp(t, {
    "order.bpmn": bpmn.straight("order", bpmn.external("pay"), bpmn.external("ship")),
  });
  const file = join(folder, "order.bpmn");
  const first = await pawl.text("deploy", file);
  assert.match(first, /^Deployed as \S+\n.*\nprocess +order +1 +order\.bpmn +new\n.*serve: pay, ship$/);
  assert.match(await pawl.text("deploy", file), /^Nothing has changed\n.*\nprocess +order +1 .* unchanged\n/);
  const { name, definitions } = await pawl.json("deploy", file, "--force", "--name", "again");
  assert.deepEqual([name, definitions[0].version], ["again", 2]);
  assert.match(await pawl.text("workflows"), /^order .* BPMN$/m);
});

test("of a folder it takes the models and the scripts that they name", async (t) => {
  const task = bpmn.scriptTask("sum", { scriptFormat: "juel", "camunda:resource": "deployment://lib/sum.juel" });
  const { folder, pawl } = setUp(t, {
    "deep/er/a.bpmn": bpmn.straight("a", task),
    "b.bpmn20.xml": bpmn.straight("b"),
    "lib/sum.juel": "${1 + 1}",
    "lib/other.juel": "",
    ".old/c.bpmn": "",
    "node_modules/d.bpmn": "",
  });
  assert.deepEqual((await pawl.json("deploy", folder)).files, ["b.bpmn20.xml", "deep/er/a.bpmn", "lib/sum.juel"]);
  assert.match((await pawl.exits(2, "deploy", join(folder, "lib"))).stderr, /no \.bpmn or \.dmn file/);
  assert.match((await pawl.exits(2, "deploy", join(folder, "missing.bpmn"))).stderr, /missing\.bpmn/);
  assert.match((await pawl.exits(2, "deploy")).stderr, /FILE\.\.\. is missing/);
});

test("problems and warnings are printed with their paths and lines", async (t) => {
  const { folder, pawl } = setUp(t, {
    "bad/a.bpmn": bpmn.straight("a", bpmn.serviceTask("idle")),
    "bad/b.dmn": "<",
    "drawing.bpmn": bpmn.straight("a").replace('isExecutable="true"', ""),
  });
  const { stdout, stderr } = await pawl.exits(1, "deploy", join(folder, "bad"));
  const starts = [
    `${folder}/bad/a.bpmn:2: error: idle: `,
    `${folder}/bad/b.dmn:1: error: `,
    "pawl: nothing was deployed: 2",
  ];
  for (const [index, start] of starts.entries()) assert.ok(stderr.split("\n")[index].startsWith(start), stderr);
  assert.equal(stdout, "");
  assert.match((await pawl.exits(0, "deploy", join(folder, "drawing.bpmn"))).stderr, /drawing\.bpmn:1: warning: a: /);
});

test("an ending counts in any case, and a model under another is not passed over in silence", async (t) => {
  const { folder, pawl } = setUp(t, { "A.BPMN": bpmn.straight("a"), "b.xml": bpmn.straight("b") });
  const { stdout, stderr } = await pawl.exits(0, "deploy", folder, join(folder, "b.xml"));
  assert.match(stdout, /\nprocess +a +1 +A\.BPMN +new\n$/);
  assert.match(stderr, /b\.xml: warning: It is stored but not read as a model/);
});
