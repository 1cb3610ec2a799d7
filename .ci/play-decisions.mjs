#!/usr/bin/env node
// Plays a folder's cases.json of DMN evaluations against a running server, in a namespace of its own.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Camunda } from "../tests/support/camunda.mjs";
import { Api } from "../tests/support/http.mjs";

const [url, folder] = process.argv.slice(2);
if (folder === undefined) {
  console.error("Usage: play-decisions.mjs http://127.0.0.1:7295/engine-rest FOLDER");
  process.exit(2);
}
const camunda = new Camunda(new Api(new URL(url).origin, randomUUID()));

async function play({ model, key, variables, result, fails }) {
  const { id } = await camunda.deploy({ [basename(model)]: readFileSync(join(folder, model)) });
  const answer = await camunda.request("POST", `/decision-definition/key/${key}/evaluate`, { variables });
  await camunda.delete(`/deployment/${id}`);
  assert.equal(answer.status, fails?.status ?? 200, answer.text);
  if (fails) assert.ok(answer.body.message.includes(fails.text ?? ""), `No ${fails.text} in: ${answer.text}`);
  else assert.deepEqual(answer.body, result);
}

const cases = JSON.parse(readFileSync(join(folder, "cases.json"), "utf8"));
let passed = 0;
for (const each of cases) {
  try {
    await play(each);
    passed++;
  } catch (error) {
    console.log(`FAIL ${each.name}: ${error.message}`);
  }
}
console.log(`${passed} of ${cases.length} decision cases passed`);
process.exitCode = passed === cases.length && passed > 0 ? 0 : 1;
