import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, rejected, tag, typed } from "../support/camunda.mjs";
import { seededRandom, startServer } from "../support/index.mjs";
import { UNKNOWN_ID } from "../support/shortcuts.mjs";

const server = await startServer({ after }, { env: { TZ: "UTC" } });

function field(id, type, attributes = {}, constraints = {}, ...children) {
  const checks = Object.entries(constraints).map(([name, config]) => tag("camunda:constraint", { name, config }));
  return tag("camunda:formField", { id, type, ...attributes }, tag("camunda:validation", {}, checks), children);
}

const form = (attributes, ...fields) => bpmn.extensions(tag("camunda:formData", attributes, fields));
const FORM = form(
  {},
  field("name", "string", { label: "For ${who}" }, { required: undefined, minlength: 2, maxlength: 4 }),
  field("count", "long", { defaultValue: "${execution.getVariable('base') + 1}" }, { min: 1, max: 10 }),
  field("ok", "boolean"),
  field("day", "date"),
  field("size", "enum", { defaultValue: "s" }, {}, tag("camunda:value", { id: "s", name: "Small" })),
  field("who", "string", {}, { readonly: undefined }),
);

async function open() {
  const camunda = Camunda.fresh(server);
  const review = bpmn.userTask("review", { "camunda:formKey": "app:${who}" }, FORM);
  const { id } = await camunda.run(bpmn.straight("p", review, bpmn.userTask("next")), { who: "ann", base: 2 });
  return { camunda, id, path: `/task/${(await camunda.tasks(id))[0].id}` };
}

test("a task's form shows its key, variables and fields", async () => {
  const { camunda, path } = await open();
  assert.deepEqual(await camunda.get(`${path}/form`), { key: "app:ann", camundaFormRef: null, contextPath: null });
  const shown = { name: null, count: 3, ok: null, day: "", size: "s", who: "ann", base: 2 };
  assert.deepEqual(plain(await camunda.get(`${path}/form-variables`)), shown);
  const some = await camunda.get(`${path}/form-variables`, { variableNames: "count,base,absent" });
  assert.deepEqual(plain(some), { count: 3, base: 2 });
  const [name, count, , day, size] = await camunda.get(`${path}/form-fields`);
  assert.deepEqual(name, {
    id: "name",
    label: "For ann",
    type: "string",
    value: { type: "String", value: null, valueInfo: {} },
    datePattern: null,
    isBusinessKey: false,
    choices: [],
    constraints: [
      { name: "required", config: null },
      { name: "minlength", config: "2" },
      { name: "maxlength", config: "4" },
    ],
    properties: [],
  });
  assert.deepEqual([count.value.value, day.datePattern, size.choices], [3, "dd/MM/yyyy", [{ id: "s", name: "Small" }]]);
  await rejected(camunda.request("GET", `/task/${UNKNOWN_ID}/form`), 400, /Cannot get form/);
  await camunda.delete(`${path}/variables/who`);
  await rejected(camunda.request("GET", `${path}/form-fields`), 500, /Unknown property/);
});

test("a submitted form is checked, converted and filled up", async () => {
  const { camunda, id, path } = await open();
  const submit = (values) => camunda.request("POST", `${path}/submit-form`, { variables: typed(values) });
  await rejected(submit({}), 500, /Cannot submit task form .*'name': validation of required failed/);
  for (const [values, message] of [
    [{ name: "" }, /required/],
    [{ name: "é" }, /minlength\(2\)/],
    [{ name: "abc😀" }, /maxlength\(4\)/],
    [{ count: 0 }, /min\(1\)/],
    [{ count: "10" }, /max\(10\)/],
    [{ count: 1.5 }, /not of type Long/],
    [{ ok: 1 }, /not of type Boolean/],
    [{ day: "31/02/2020" }, /date format 'dd\/MM\/yyyy'/],
    [{ size: "xl" }, /Invalid value for enum/],
    [{ who: "bob" }, /readonly/],
  ]) {
    await rejected(submit({ name: "ab", ...values }), 500, message);
  }
  assert.equal((await submit({ name: "abcd", ok: "TRUE", day: "29/02/2020", extra: 1 })).status, 204);
  const day = "2020-02-29T00:00:00.000+0000";
  const wanted = { who: "ann", base: 2, name: "abcd", count: 3, ok: true, day, size: "s", extra: 1 };
  assert.deepEqual(await camunda.variables(id), wanted);
});

test("a start form shows its defaults, and may give the business key", async () => {
  const camunda = Camunda.fresh(server);
  const fields = form({ businessKey: "order" }, field("order", "string"), field("n", "long", { defaultValue: "5" }));
  const reference = { "camunda:formRef": "f", "camunda:formRefBinding": "version", "camunda:formRefVersion": 2 };
  await camunda.deploy(bpmn.model("p", bpmn.chain(bpmn.startEvent("start", reference, fields), bpmn.userTask("a"))));
  const path = "/process-definition/key/p";
  assert.deepEqual((await camunda.get(`${path}/startForm`)).camundaFormRef, {
    key: "f",
    binding: "version",
    version: 2,
  });
  assert.deepEqual(plain(await camunda.get(`${path}/form-variables`)), { order: null, n: 5 });
  assert.equal((await camunda.get(`${path}/form-fields`))[0].isBusinessKey, true);
  const { id, businessKey } = await camunda.post(`${path}/submit-form`, { variables: typed({ order: "o-1" }) });
  assert.deepEqual([businessKey, (await camunda.variables(id)).n], ["o-1", 5]);
  await rejected(camunda.request("POST", `${path}/submit-form`, { variables: typed({ n: "x" }) }), 500, /Long/);
  const tooLong = { variables: typed({ order: "k".repeat(2000) }) };
  await rejected(camunda.request("POST", `${path}/submit-form`, tooLong), 500, /key/);
});

test("a date reads back from its pattern", async () => {
  const random = seededRandom(1);
  const camunda = Camunda.fresh(server);
  const patterns = ["yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "EEE, d MMM yyyy h:mm:ss.SSS a Z", "'o''clock' yyyyMMddHHmmssSSS"];
  const fields = form({}, ...patterns.map((datePattern, at) => field(`d${at}`, "date", { datePattern })));
  await camunda.deploy(bpmn.straight("p", bpmn.userTask("a", fields)));
  for (let round = 0; round < 10; round++) {
    const date = new Date(random.below(4e12));
    const { id } = await camunda.start("p", { d0: date, d1: date, d2: date });
    const before = await camunda.variables(id);
    const path = `/task/${(await camunda.tasks(id))[0].id}`;
    const variables = await camunda.get(`${path}/form-variables`);
    assert.equal(variables.d0.value, date.toISOString().replace("Z", "+00:00"));
    const submitted = await camunda.post(`${path}/submit-form`, { variables, withVariablesInReturn: true });
    assert.deepEqual(plain(submitted), before, random.seed);
  }
});
