// Plays the outside suites: Camunda's BPMN scenarios and DMN cases, and models that people have published.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { after, test } from "node:test";
import { Camunda } from "../tests/support/camunda.mjs";
import { ROOT, run, startServer } from "../tests/support/index.mjs";

const SHARED = resolve(ROOT, process.env.SHARED ?? "../shared");
const server = await startServer({ after });
const fileAt = (path) => ({ [basename(path)]: readFileSync(path) });

test("the BPMN scenarios", async () => {
  const [runner, models, scenarios] = ["run", "models", "scenarios"].map((name) => join(SHARED, "bpmn", name));
  const { code, stdout } = await run("python3", [runner, "--messages", `${server.url}/engine-rest`, models, scenarios]);
  assert.equal(code, 0, stdout);
  console.log(stdout.trim());
});

for (const { name, model, key, variables, result, fails } of JSON.parse(readFileSync(join(SHARED, "dmn/cases.json")))) {
  test(`the DMN case ${name}`, async () => {
    const camunda = Camunda.fresh(server);
    await camunda.deploy(fileAt(join(SHARED, "dmn", model)));
    const answer = await camunda.request("POST", `/decision-definition/key/${key}/evaluate`, { variables });
    assert.equal(answer.status, fails?.status ?? 200, answer.text);
    if (fails) assert.ok(answer.body.message.includes(fails.text ?? ""), answer.text);
    else assert.deepEqual(answer.body, result);
  });
}

/** Deploys each model of a folder by itself. A refusal must name the file, a line and an element. */
async function deployEach(folder) {
  const top = join(SHARED, "bpmn", folder);
  const outcomes = { deployed: [], refused: [] };
  for (const path of readdirSync(top, { recursive: true }).filter((name) => /\.bpmn(20\.xml)?$/.test(name))) {
    const { status, body } = await Camunda.fresh(server).tryDeploy(fileAt(join(top, path)));
    if (status !== 200) assert.match(body.message, /\.(bpmn|xml):\d+: \S+: \w/, path);
    if (status !== 200 || body.deployedProcessDefinitions) outcomes[status === 200 ? "deployed" : "refused"].push(path);
  }
  return outcomes;
}

test("nine in ten of Camunda's example models deploy", async () => {
  const { deployed, refused } = await deployEach("examples");
  assert.ok(deployed.length > 0 && deployed.length >= 9 * refused.length, `refused: ${refused.join(", ")}`);
});

test("of the MIWG models, those that Pawl cannot run are refused", async () => {
  const { deployed, refused } = await deployEach("miwg");
  const expected = ["C.1.1", "C.3.0", "C.8.1", "C.9.0", "C.9.1", "C.9.2"].map((name) => `${name}.bpmn`);
  assert.deepEqual([deployed, refused.sort()], [["C.1.0.bpmn"], expected]);
});
