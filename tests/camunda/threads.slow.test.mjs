import assert from "node:assert/strict";
import { test } from "node:test";
import { bpmn, Camunda, tag, typed } from "../support/camunda.mjs";
import { startSqliteServer } from "../support/index.mjs";
import { waiter } from "./commands.mjs";

const INSTANCES = 48;
// Each run is long enough for the server to call on its other threads.
const SUM = bpmn.scriptTask(
  "sum",
  { scriptFormat: "javascript", "camunda:resultVariable": "sum" },
  tag("script", {}, "var s = n; for (var i = 1; i !== 2001; i++) s += i; 'sum ' + s"),
);

test("instances that are stepped together each get their own result, and their own copy of a large value", async (t) => {
  const server = await startSqliteServer(t, { args: ["--threads", "4"] });
  const camunda = new Camunda(server);
  await camunda.deploy(waiter("p", bpmn.signal("go"), SUM, bpmn.intermediateCatchEvent("again", bpmn.signal("more"))));
  const instances = await Promise.all(Array.from({ length: INSTANCES }, (_, n) => camunda.start("p", { n })));
  const large = "0123456789".repeat(7000);
  await camunda.post("/signal", { name: "go" });
  await camunda.post("/signal", { name: "more", variables: typed({ large }) });

  await server.restart({ crash: true });
  for (const [n, { id }] of instances.entries()) {
    const variables = await camunda.variables(id);
    assert.deepEqual([variables.sum, variables.large], [`sum ${2_001_000 + n}`, large]);
  }
});
