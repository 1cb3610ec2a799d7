// The shared cases in Node, and what a model, a search and an export make of other languages' values.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { BusinessError, search, serializer } from "pawl";
import { incidentOf, sharedServer } from "../sdk/stage.mjs";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { seededRandom } from "../support/index.mjs";

const { cases } = JSON.parse(readFileSync(new URL("cases.json", import.meta.url), "utf8"));
const stage = await sharedServer("common.mjs");
const form = (tag, value, more) => ({ $pawl: tag, value, ...more });
const FINE = form("Date", "2030-01-31T09:00:00.123456+01:00", { zone: "Europe/Paris" });

/** Starts a workflow on JSON text, and resolves to the instance's text once it has ended. */
async function relay(api, workflow, input) {
  const body = Buffer.from(`{"workflow":"${workflow}","input":${input}}`);
  const headers = { "content-type": "application/json" };
  return (await api.request("POST", "/v1/instances?wait=30", { body, headers })).text;
}

test("Node reads and writes the shared cases", () => {
  for (const { name, text, node } of cases) {
    if (node.refuses) {
      const message = new RegExp(`^Cannot read a value: a\\[0\\] is .*${node.refuses}`);
      assert.throws(() => serializer.decode(`{"a":[${text}]}`), { message }, name);
      continue;
    }
    const value = new Function("BusinessError", `return (${node.reads})`)(BusinessError);
    // Two invalid dates are never equal.
    if (text !== JSON.stringify(form("Date", null))) assert.deepEqual(serializer.decode(text), value, name);
    assert.equal(serializer.encode(value), node.writes ?? text, name);
    assert.equal(serializer.encode(serializer.decode(text)), node.writes ?? text, name);
  }
});

test("a bare integer keeps its digits, and digits in strings and fractions stay as they are", () => {
  const random = seededRandom("integers");
  for (let n = 0; n < 2000; n++) {
    const digits = Array.from({ length: 13 + random.below(12) }, () => random.below(10)).join("");
    const integer = `${random.pick(["", "-"])}${1 + random.below(9)}${digits}`;
    const string = `${random.pick(["", "\\", '"', '\\"'])} ${integer} ${random.pick(["", "\\"])}`;
    const read = serializer.decode(`[${JSON.stringify(string)}, ${integer},0.${digits},${integer}e-3]`);
    const expected = [string, integer, Number(`0.${digits}`), Number(`${integer}e-3`)];
    assert.deepEqual(read.with(1, String(read[1])), expected, `seed "${random.seed}"`);
  }
});

test("a workflow and a task pass on what HTTP gave, or name the field that they cannot read", async (t) => {
  const { api } = await stage(t);
  assert.deepEqual(
    JSON.parse(await relay(api, "Relay", "9007199254740993")).result,
    form("BigInt", "9007199254740993"),
  );

  const run = await api.post("/v1/instances", { workflow: "Relay", input: { price: form("Decimal", "0.10") } });
  const { kind, message } = await incidentOf(api, run);
  assert.equal(kind, "WorkflowError");
  assert.match(message, /Cannot read the input of Relay: price is a decimal/);

  const camunda = new Camunda(api);
  await camunda.deploy(bpmn.straight("calls", bpmn.external("Echo")));
  const caller = await api.post("/v1/instances", { workflow: "calls", input: { at: FINE } });
  assert.match((await incidentOf(api, caller)).message, /Cannot read the input of Echo: at is finer than a milli/);

  const keywords = '{"$pawl":"call","arguments":[],"keywords":{"rush":true}}';
  assert.throws(() => serializer.decode(keywords), /the keyword argument rush/);
});

test("a model passes every case on, and writes shared objects out", async (t) => {
  const { api } = await stage(t, { agent: false });
  await new Camunda(api).deploy(bpmn.straight("through"));
  const read = (text) => {
    try {
      return serializer.encode(serializer.decode(text));
    } catch {
      return text;
    }
  };
  const changed = new Map([
    ["undefined", "null"],
    ["a small BigInt", "120"],
    ["a Uint8Array", JSON.stringify(form("Buffer", "AP8Q"))],
    ["a shared object", "[[1],[1]]"],
  ]);
  for (const { name, text } of cases) {
    const answer = await relay(api, "through", `{"v":${text},"z":0}`);
    const [, result] = /"result":\{"v":(.*?),"z":0\}/.exec(answer) ?? assert.fail(answer);
    assert.equal(read(result), changed.get(name) ?? read(text), name);
  }
  const inner = { text: '{"$pawl":"ref","id":1}' };
  const outer = [inner, inner];
  const shared = { a: outer, b: outer, c: inner };
  assert.deepEqual(JSON.parse(await relay(api, "through", serializer.encode(shared))).result, shared);
});

test("a search finds other languages' values, and lists those that Node cannot hold as forms", async (t) => {
  const { api } = await stage(t, { agent: false });
  const keywords = { at: FINE, price: form("Decimal", "19.90"), day: form("PlainDate", "2030-01-31") };
  await api.post("/v1/instances", { workflow: "W", input: keywords, attributes: { at: FINE } });
  await api.post("/v1/instances", { workflow: "W", input: { $pawl: "call", arguments: [], keywords } });
  const q = 'input.price > 19.8 and input.day = "2030-01-31" and input.at = 2030-01-31T08:00:00.123Z';
  const inputs = [];
  for await (const { input } of search(q, { sort: "startedAt" })) inputs.push(input);
  assert.equal(inputs.length, 2);
  assert.deepEqual(
    inputs.find((input) => !input.$pawl),
    keywords,
  );
});
