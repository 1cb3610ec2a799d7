import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Camunda, decisionTable, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";

const server = await startServer({ after });

const discount = (key, percent) =>
  decisionTable(key, {
    inputs: { total: "integer" },
    outputs: { percent: "integer", note: undefined },
    rules: [
      [">= 100", percent, '"large"'],
      [">= 1000", "20", ""],
    ],
  });
const evaluate = (camunda, path, variables) =>
  camunda.request("POST", `/decision-definition/${path}/evaluate`, { variables: typed(variables) });

test("a decision is evaluated by id, key and tenant", async () => {
  const camunda = Camunda.fresh(server);
  const first = await camunda.deploy(discount("d", "1"));
  assert.equal(first.deployedDecisionRequirementsDefinitions, null);
  await camunda.deploy(discount("d", "2"));
  await camunda.deploy(discount("d", "3"), { "tenant-id": "t" });
  const paths = [...Object.keys(first.deployedDecisionDefinitions), "key/d", "key/d/tenant-id/t"];
  for (const [index, path] of paths.entries())
    assert.deepEqual((await evaluate(camunda, path, { total: 100 })).body, [
      {
        percent: { type: "Integer", value: index + 1, valueInfo: {} },
        note: { type: null, value: "large", valueInfo: null },
      },
    ]);
  assert.deepEqual((await evaluate(camunda, "key/d", { total: 1 })).body, []);
  await rejected(evaluate(camunda, "key/d", { total: 1000 }), 500, /Cannot evaluate decision d:2:.*DMN-03001/);
  await rejected(evaluate(camunda, "key/d", { total: { type: "Integer", value: "x" } }), 400, /total/);
  await rejected(evaluate(camunda, "key/other"), 404, /key: other and no tenant-id/);
});

test("a file with several decisions is a requirements definition too", async () => {
  const camunda = Camunda.fresh(server);
  const [second] = /<decision .*<\/decision>/s.exec(discount("e", "2"));
  const xml = discount("d", "1").replace("</definitions>", `${second}</definitions>`);
  const { id, deployedDecisionRequirementsDefinitions: made } = await camunda.deploy(xml);
  const requirements = await camunda.get("/decision-requirements-definition/key/d-file");
  assert.deepEqual(made, { [requirements.id]: requirements });
  const decision = await camunda.get("/decision-definition/key/e");
  assert.equal(decision.decisionRequirementsDefinitionId, requirements.id);
  for (const path of [`/decision-definition/${decision.id}`, `/decision-requirements-definition/${requirements.id}`]) {
    assert.equal((await camunda.get(`${path}/xml`)).dmnXml, xml);
    assert.equal((await camunda.request("GET", `${path}/diagram`)).status, 204);
  }
  await camunda.put("/decision-definition/key/e/history-time-to-live", { historyTimeToLive: 3 });
  assert.equal((await camunda.get("/decision-definition/key/e")).historyTimeToLive, 3);
  await camunda.delete(`/deployment/${id}`);
  await rejected(camunda.request("GET", `/decision-definition/${decision.id}`), 404);
});
