// Models that would hold the server or fill its memory, if their work and their bytes were not counted.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, decisionTable, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { compute, repeated } from "./flows.mjs";

const server = await startServer({ after });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const again = repeated({ count: 100_000, isSequential: true });
const inputs = (...parameters) => bpmn.extensions(tag("camunda:inputOutput", {}, parameters));
const input = (name, content) => tag("camunda:inputParameter", { name }, content);
const script = (scriptFormat, source, attributes, ...children) =>
  bpmn.scriptTask("script", { scriptFormat, ...attributes }, children, tag("script", {}, source));
const json = (value) => ({ type: "Json", value });
const large = "x".repeat(8_000_000);

const WORK = /too much/;
const WRITTEN = /more than 256 MiB .* written without a wait/;
const WHOLE = /larger than the limit of 32 MiB/;

async function tryStart(files, variables) {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(files);
  return camunda.request("POST", "/process-definition/key/p/start", { variables: typed(variables) });
}

const costly = "${large.contains('y')}";
const payload = bpmn.extensions(times(100, (index) => tag("camunda:in", { source: "large", target: `v${index}` })));
const fields = bpmn.extensions(
  times(5, (index) => tag("camunda:field", { name: `f${index}`, expression: "${large}" })),
);
const signal = tag("signalEventDefinition", { signalRef: bpmn.ref("signal", "go") }, payload);
const list = tag("camunda:list", {}, "<camunda:value>${large}</camunda:value>".repeat(5));

for (const [what, node, message] of [
  [
    "the parameters of one task",
    bpmn.task("t", inputs(times(500, (index) => input(`v${index}`, costly)))),
    /Cause: too much/,
  ],
  ["copies of a variable", bpmn.task("t", inputs(times(40, (index) => input(`v${index}`, "${large}")))), WRITTEN],
  ["the names of user tasks", bpmn.userTask("t", { name: "${large}" }, repeated({ count: 40 })), WRITTEN],
  ["the arguments of beans", compute("t", "${bean.take(large)}", undefined, repeated({ count: 40 })), WRITTEN],
  ["the variables of a signal", bpmn.intermediateThrowEvent("t", signal), WRITTEN],
  ["the values of a list", bpmn.task("t", inputs(input("list", list))), /a list.* larger than the limit of 32 MiB/],
  ["the fields of a delegate", bpmn.serviceTask("t", { "camunda:class": "a.B" }, fields), WHOLE],
  [
    "the variables that one script sets",
    script("js", "var j = S('\"' + large + '\"'); for (var i = 40; i; i--) execution.setVariable('v' + i, j)"),
    WRITTEN,
  ],
]) {
  test(`${what} are counted together`, () => rejected(tryStart(bpmn.straight("p", node), { large }), 500, message));
}

test("searching a large map counts as work", async () => {
  const map = { value: Object.fromEntries(times(100_000, (index) => [`k${index}`, 1])), type: undefined };
  for (const node of [compute("t", "${map.k99999}", undefined, again), script("feel", "map.k1", {}, again)]) {
    await rejected(tryStart(bpmn.straight("p", node), { map }), 500, WORK);
  }
});

test("a decision's results count as work", async () => {
  const rules = times(5000, () => ["-", "1"]);
  const table = decisionTable("d", {
    inputs: { a: "integer" },
    outputs: { b: "integer" },
    hitPolicy: "COLLECT",
    rules,
  });
  const model = bpmn.straight("p", bpmn.businessRuleTask("t", { "camunda:decisionRef": "d" }, again));
  await rejected(tryStart([model, table], { a: 1 }), 500, WORK);
});

test("a user task takes 10,000 candidates, and not any number", async () => {
  const model = bpmn.straight("p", bpmn.userTask("t", { "camunda:candidateUsers": "${users}" }));
  const offer = (count) => tryStart(model, { users: times(count, (index) => "u".repeat(index % 100) + index).join() });
  assert.equal((await offer(10_000)).status, 200);
  await rejected(offer(20_000), 500, WORK);
});

test("a form's fields are limited as a list is", async () => {
  const camunda = Camunda.fresh(server);
  const form = times(10, (index) =>
    tag("camunda:formField", { id: `f${index}`, type: "string", defaultValue: "${large}" }),
  );
  const task = bpmn.userTask("t", bpmn.extensions(tag("camunda:formData", {}, form)));
  const [{ id }] = await camunda.tasks((await camunda.run(bpmn.straight("p", task), { large })).id);
  await rejected(camunda.request("GET", `/task/${id}/form-fields`), 400, /64 MiB/);
});

test("a Json variable is limited in its values, and not in the commas of its strings", async () => {
  const model = bpmn.straight("p");
  await rejected(tryStart(model, { many: json(`[${"0,".repeat(4_000_000)}0]`) }), 400, /more than 4000000 values/);
  assert.equal((await tryStart(model, { one: json(`"\\"${",".repeat(4_000_001)}"`) })).status, 200);
});

test("FEEL pays for each level of a document that it opens", async () => {
  const deep = json(`${"[".repeat(900)}"${large}"${"]".repeat(900)}`);
  await rejected(tryStart(bpmn.straight("p", script("feel", "flatten(deep)")), { deep }), 500, /used up its \d+ steps/);
});

test("a value that a loop nests 3,000 deep is whole after a restart", async () => {
  const camunda = Camunda.fresh(server);
  const nest = compute("nest", "${S('[]').append(deep)}", "deep", repeated({ count: 2999, isSequential: true }));
  const { id } = await camunda.run(bpmn.straight("p", nest, bpmn.userTask("wait")), { deep: json("[]") });
  await server.restart();
  assert.equal((await camunda.variables(id)).deep, "[".repeat(3000) + "]".repeat(3000));
});

test("the scopes around calls are limited, and the deepest tree can be deleted", async () => {
  const camunda = Camunda.fresh(server);
  const less = bpmn.extensions(tag("camunda:in", { sourceExpression: "${n - 1}", target: "n" }));
  const call = bpmn.callActivity("call", { calledElement: "${n > 1 ? 'p' : 'last'}" }, less);
  const wrap = (inner, index) => bpmn.subProcess(`sub${index}`, bpmn.chain(bpmn.startEvent(`start${index}`), inner));
  const nested = times(98, Number).reduce(wrap, call);
  await camunda.deploy([bpmn.straight("p", nested), bpmn.straight("last", bpmn.userTask("wait"))]);
  await camunda.delete(`/process-instance/${(await camunda.start("p", { n: 10 })).id}`);
  const deeper = camunda.request("POST", "/process-definition/key/p/start", { variables: typed({ n: 11 }) });
  await rejected(deeper, 500, /more than 1000 scopes/);
});

test("a script file counts for each use, since each is compiled", async () => {
  const use = tag("camunda:script", { scriptFormat: "js", resource: "long.js" });
  const model = bpmn.straight("p", bpmn.task("t", inputs(times(17, (index) => input(`v${index}`, use)))));
  const files = { "model.bpmn": model, "long.js": `1 /*${" ".repeat(500_000)}*/` };
  await rejected(Camunda.fresh(server).tryDeploy(files), 400, /A script counts 8 times/);
});

test("tokens cannot pile up without end, a batch at a time", async () => {
  const camunda = Camunda.fresh(server);
  const batch = bpmn.receiveTask("batch", repeated({ count: 100_000 }));
  const { id } = await camunda.run(bpmn.straight("p", bpmn.userTask("wait"), batch));
  const instructions = [{ type: "startBeforeActivity", activityId: "batch#multiInstanceBody" }];
  const add = () => camunda.request("POST", `/process-instance/${id}/modification`, { instructions });
  assert.equal((await add()).status, 204);
  assert.equal((await add()).status, 204);
  await rejected(add(), 500, /at most 300000 tokens/);
});
