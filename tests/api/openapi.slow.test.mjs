// Holds the OpenAPI document and the real server to each other.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import WebSocket from "ws";
import { bpmn, multipart } from "../support/camunda.mjs";
import { startAgent, startServer, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { addReceiver } from "../support/receiver.mjs";

const source = readFileSync(new URL("../../src/api/openapi.json", import.meta.url), "utf8");
const NO_SUCH_ID = `${"0".repeat(32)}-1`;

// The document leaves answers open to later members. Here an undocumented member is a mistake.
const closeObjects = (_name, value) => (value?.properties ? { ...value, additionalProperties: false } : value);
const { paths } = new Validator().resolveRefs({ specification: JSON.parse(source, closeObjects) });
const operations = new Map(
  Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [operation.operationId, { path, method, ...operation }]),
  ),
);

const ajv = addFormats(new Ajv({ allErrors: true, allowUnionTypes: true }));
const server = await startServer({ after });
const succeeded = new Set();

function assertFits(schema, value, what) {
  assert.ok(ajv.validate(schema, value), `${what}: ${JSON.stringify(ajv.errors)}\n${JSON.stringify(value)}`);
}

/** Calls an operation, and checks the answer against the document, and the request too if it is meant to succeed. */
async function call(name, status, { id, query = {}, body, headers, api = server } = {}) {
  const { path, method, parameters, requestBody, responses } = operations.get(name);
  if (status < 300) {
    succeeded.add(name);
    if (body !== undefined && !Buffer.isBuffer(body))
      assertFits(requestBody.content["application/json"].schema, body, `${name}'s body`);
    for (const [key, value] of Object.entries(query))
      assertFits(parameters.find((parameter) => parameter.name === key).schema, value, `${name}'s ${key}`);
  }
  const search = String(new URLSearchParams(query));
  const target = path.replace("{type}/{name}", "task/Charge").replace(/\{(id|name)\}/, id) + (search && `?${search}`);
  const answer = await api.request(method.toUpperCase(), target, { body, headers });
  assert.equal(answer.status, status, `${name}: ${answer.text}`);
  const { content } = responses[status] ?? responses.default;
  if (content) {
    const [[type, { schema }]] = Object.entries(content);
    assert.equal(answer.headers["content-type"].split(";")[0], type);
    assertFits(schema, answer.body ?? answer.text, `${name}'s answer`);
  } else {
    assert.equal(answer.text, "");
  }
  return answer.body;
}

async function inspect(id) {
  await call("getHistory", 200, { id, query: { limit: 10000, brief: true } });
  return call("getInstance", 200, { id, query: { wait: 0 } });
}

async function takeTask(name) {
  const { items } = await call("pollTasks", 200, { body: { names: [name], max: 1, wait: 60, lease: 600 } });
  return items[0].id;
}

test("the server serves the document, and it is valid OpenAPI", async () => {
  const served = await call("getOpenApi", 200);
  assert.deepEqual(served, JSON.parse(source));
  assert.deepEqual(await new Validator().validate(served), { valid: true });
});

test("an instance, from its start to its end", async (t) => {
  const body = { workflow: "Busy", key: "7", input: { total: 1 } };
  const { id } = await call("startInstance", 201, { body });
  assert.equal((await call("startInstance", 409, { body })).id, id);
  await call("sendEvent", 202, { body: { name: "Go", data: 1, instance: id } });
  await call("sendEvent", 202, { body: { name: "Unread", workflow: "Busy", key: "7" } });
  await startAgent(t, server, new URL("openapi-boot.cjs", import.meta.url), { args: ["--except", "Remote"] });

  const task = await takeTask("Remote");
  const { waitingFor } = await server.untilInstance(id, (busy) => busy.waitingFor.some((wait) => wait.instance));
  const child = waitingFor.find((wait) => wait.instance).instance;
  await server.untilInstance(child, (instance) => instance.version !== null);
  await inspect(child);
  await inspect(id);
  await call("saveHistory", 200, { id });
  await call("retryInstance", 409, { id });
  await call("failTask", 204, { id: task, body: { message: "no route", stack: "at line 1" } });
  assert.equal((await inspect(id)).incidents.length, 1);
  await call("retryInstance", 200, { id, body: { step: 5, input: 2 } });
  await call("moveDeadline", 200, { id, body: { step: 7, until: "2999-01-01T00:00:00Z" } });
  await call("skipStep", 200, { id, body: { step: 5, result: "by hand" } });
  await call("skipStep", 409, { id, body: { step: 5 } });
  await call("restartInstance", 200, { id, body: { step: 5, dryRun: true } });
  await call("restartInstance", 200, { id, body: { step: 5 } });
  await call("pauseWorkflow", 200, { body: { workflow: "Busy" } });
  await server.untilInstance(id, "paused");
  await call("resumeInstance", 409, { id });
  await call("resumeWorkflow", 200, { body: { workflow: "Busy" } });
  await server.untilInstance(id, "running");
  for (const action of ["pauseInstance", "resumeInstance", "killInstance"]) await call(action, 200, { id });
  await call("pauseInstance", 409, { id });
  const unserved = await call("startInstance", 201, { body: { workflow: "Unserved" } });
  await call("cancelInstance", 200, { id: unserved.id, body: { reason: "not needed" } });
  await inspect(unserved.id);
  await inspect(id);

  for (const [workflow, state] of Object.entries({ Broken: "stuck", Declined: "failed" })) {
    const started = await call("startInstance", 201, { body: { workflow } });
    await server.untilInstance(started.id, state);
    await inspect(started.id);
  }
  const { items: agents } = await call("listAgents", 200);
  assert.equal(agents.length, 1);
  for (const action of ["drainAgents", "resumeAgents"]) await call(action, 200, { id: agents[0].id });
  await call("drainAgents", 404, { id: "nobody" });
  await call("listWorkflows", 200);
  assert.equal((await call("retryIncidents", 200, { body: { dryRun: true } })).rehearsal.failures.length, 1);
});

test("schedules", async () => {
  const api = server.in("scheduled");
  const id = "yearly";
  const timing = { cron: "0 9 1 1 *", zone: "Europe/Paris" };
  await call("previewSchedule", 200, { api, body: { ...timing, from: "2020-01-01T00:00:00Z", count: 2 } });
  await call("createSchedule", 201, { api, body: { task: "Tick", every: 3600, input: [1], paused: true } });
  await call("setSchedule", 201, { api, id, body: { workflow: "Report", ...timing, key: "7", attributes: { a: 1 } } });
  await call("runSchedule", 200, { api, id });
  await call("runSchedule", 409, { api, id });
  await call("backfillSchedule", 200, { api, id, body: { from: "2020-01-01T00:00:00Z", to: "2023-01-01T00:00:00Z" } });
  for (const name of ["getSchedule", "stopBackfill", "pauseSchedule", "resumeSchedule"])
    await call(name, 200, { api, id });
  assert.equal((await call("listSchedules", 200, { api })).items.length, 2);
  await call("deleteSchedule", 204, { api, id });
  await call("getSchedule", 404, { api, id });
  const delayed = await call("startTask", 201, { api, body: { name: "Later", delay: 3600 } });
  await call("beginInstance", 200, { api, id: delayed.id });
});

test("queries and updates", async (t) => {
  const api = server.in("talk");
  await startAgent(t, api, new URL("openapi-boot.cjs", import.meta.url));
  const byKey = { workflow: "Talker", key: "k" };
  const { id } = await api.post("/v1/instances", byKey);
  await call("query", 200, { api, id, body: { name: "one", input: null, timeout: 60 } });
  await call("queryByKey", 200, { api, body: { ...byKey, timeout: 60 } });
  await call("query", 404, { api, id, body: { name: "two" } });
  await call("update", 200, { api, id, body: { name: "echo", input: 1 } });
  await call("update", 200, { api, id, body: { name: "decline" } });
  await call("update", 422, { api, id, body: { name: "echo", input: 0 } });
  const slow = await call("updateByKey", 202, { api, body: { ...byKey, name: "slow" }, query: { wait: 0 } });
  await call("getUpdateByKey", 202, { api, query: { ...byKey, id: slow.id } });
  await call("getInstance", 200, { api, id });
  await call("killInstance", 200, { api, id });
  await call("getUpdate", 200, { api, id, query: { id: slow.id, wait: 1 } });
  await call("update", 409, { api, id, body: { name: "echo" } });
  await call("getHistory", 200, { api, id });
});

test("tasks over HTTP", async () => {
  const { id } = await call("startTask", 201, { body: { name: "Alone", input: [1] } });
  await call("failTask", 204, { id: await takeTask("Alone"), body: { message: "soon", retryAfter: 0 } });
  const second = await takeTask("Alone");
  await call("heartbeatTask", 204, { id: second });
  await call("completeTask", 204, { id: second, body: { result: 2 } });
  await call("heartbeatTask", 409, { id: second });
  assert.equal((await inspect(id)).result, 2);

  for (const body of [{ message: "no", business: true, code: "DECLINED", data: {} }, { message: "broken" }]) {
    const started = await call("startTask", 201, { body: { name: "Alone" }, query: { wait: 0 } });
    await call("failTask", 204, { id: await takeTask("Alone"), body });
    await inspect(started.id);
  }
});

test("lists, and what acts on them", async () => {
  await call("sendEvent", 202, { body: { name: "Early", workflow: "Busy", key: "later" } });
  await call("sendEvent", 202, { body: { name: "Go", workflow: "Busy", key: "new", start: { input: 1 } } });
  const lists = [
    ["listInstances", {}],
    ["listInstances", { kind: "task" }],
    ["listInstances", { workflow: "Busy", version: "Busy", state: "killed", key: "7" }],
    ["listWorkflows", {}],
    ["listEvents", { state: "held" }],
    ["listEvents", { state: "undeliverable" }],
    ["listIncidents", {}],
    ["listIncidents", { workflow: "Broken", kind: "WorkflowError" }],
    ["listIncidentInstances", { workflow: "Broken" }],
    ["listQueues", {}],
    ["listJobs", {}],
    ["listNamespaces", {}],
  ];
  for (const [name, query] of lists) assert.notEqual((await call(name, 200, { query })).items.length, 0, name);
  const { next } = await call("listInstances", 200, { query: { limit: 1 } });
  await call("listInstances", 200, { query: { cursor: next } });
  await call("retryIncidents", 200, { body: { dryRun: true } });
  const { id } = await call("retryIncidents", 200, { body: { kind: "TaskFailed", limit: 5, perSecond: 10 } });
  await inspect(id);
  await call("getJob", 200, { id });
  await call("listStepStats", 200, { query: { workflow: "Busy", range: "24h" } });
  for (const dryRun of [true, false]) await call("killIncidents", 200, { body: { workflow: "Broken", dryRun } });
  await call("listJobs", 200);
  for (const query of [{}, { workflow: "Busy", range: "15m", by: "version" }])
    assert.notEqual((await call("getStats", 200, { query })).series.length, 0);
});

test("queues from close by, and dependencies", async () => {
  const api = server.in("queues");
  const body = { concurrency: { limit: 1, key: "customer" }, dependency: "bank" };
  await api.request("PATCH", "/v1/policies/task/Pay", { body });
  for (const customer of ["a", "a"]) await api.post("/v1/tasks", { name: "Pay", input: { customer } });
  for (const name of ["listQueues", "listQueueKeys", "listQueueWaiting"])
    assert.notEqual((await call(name, 200, { api, query: { task: "Pay" } })).items.length, 0, name);
  assert.equal((await call("listDependencies", 200, { api })).items.length, 1);
});

test("search, and jobs on a filter", async () => {
  const q = 'workflow = "Busy"';
  await call("listInstances", 200, { query: { q, sort: "-key", count: true, source: "store" } });
  assert.equal((await call("listInstances", 400, { query: { q: "key ~ 1" } })).position, 4);
  await call("countInstances", 200, { query: { q } });
  await call("countInstances", 200, { query: { q, by: "state,input", limit: 3, histogram: "startedAt", interval: 9 } });
  await call("listFields", 200, { query: { workflow: "Busy" } });
  await call("exportInstances", 200, { query: { q, format: "csv", fields: "id,key" } });
  await call("startJob", 200, { body: { action: "retry", q, dryRun: true } });
  const { id } = await call("startJob", 200, { body: { action: "send", q, name: "Go", data: 1, limit: 1 } });
  await call("getJob", 200, { id });
});

test("alerts and webhooks", async (t) => {
  const api = server.in("alerts");
  const { id, url } = await addReceiver(t, api);
  await call("changeAlertSettings", 200, { api, body: { unservedAfter: 0, workflow: "Order", deadline: 1000 } });
  await call("getAlertSettings", 200, { api });
  await api.post("/v1/tasks", { name: "Ship" });
  await until(async () => (await api.list("/v1/alerts")).length > 0);
  await call("listAlerts", 200, { api });
  await call("addWebhook", 201, { api, body: { url } });
  await call("listWebhooks", 200, { api });
  await call("testWebhook", 200, { api, id });
  await call("removeWebhook", 204, { api, id });
});

test("deployments", async () => {
  const form = (...nodes) => multipart({ "model.bpmn": bpmn.straight("Model", ...nodes) }, { name: "first" });
  await call("deploy", 400, form(bpmn.serviceTask("idle")));
  const { id } = await call("deploy", 201, form(bpmn.external("pay")));
  await call("deploy", 200, form(bpmn.external("pay")));
  await call("listDeployments", 200, { query: { limit: 1 } });
  await call("startInstance", 201, { body: { workflow: "Model" } });
  await call("listWorkflows", 200);
  await call("deleteDeployment", 409, { id });
  await call("deleteDeployment", 204, { id, query: { cascade: true } });
  await call("deleteDeployment", 404, { id });
});

test("the audit log", async () => {
  const { items } = await call("listAudit", 200, { query: { action: "deployment", outcome: "ok", all: true } });
  assert.ok(items.length > 0);
});

test("policies", async () => {
  const concurrency = [20, { limit: 2, key: "customer" }];
  const fairness = { key: "tenant", weights: { acme: 3 } };
  await call("putPolicy", 200, { body: { concurrency, fairness, priority: 1, dependency: "stripe" } });
  await call("patchPolicy", 200, { body: { rate: { perSecond: 0.5 }, queue: null } });
  await call("getPolicy", 200);
  await call("listPolicies", 200, { query: { type: "dependency" } });
  await call("resetPolicy", 200, { query: { members: "rate" } });
  await call("resetPolicy", 200, { query: { declared: true } });
});

test("retention", async () => {
  await call("setRetention", 200, { body: { workflow: "Old", keep: 1000, archive: false, dryRun: false } });
  assert.equal((await call("listRetention", 200)).items.length, 1);
  await call("clearRetention", 200, { query: { workflow: "Old", dryRun: false } });
  const { id } = await call("startInstance", 201, { body: { workflow: "Old" } });
  await call("eraseInstance", 409, { id });
  await call("killInstance", 200, { id });
  await call("eraseInstance", 204, { id });
});

test("the live stream", async () => {
  const { path, responses } = operations.get("followChanges");
  const { headers, body } = await fetch(`${server.url}${path}?namespace=default`);
  assert.ok(headers.get("content-type").split(";")[0] in responses[200].content);
  await body.cancel();
  succeeded.add("followChanges");
});

test("health, metrics, the dashboard and the connection", async () => {
  await call("getHealth", 200);
  await call("getMetrics", 200);
  await call("getCluster", 200);
  await call("getDashboard", 200);
  const { path, parameters } = operations.get("connect");
  const socket = new WebSocket(server.url + path, parameters[0].schema.enum[0]);
  await once(socket, "open");
  socket.terminate();
  succeeded.add("connect");
});

test("moves and the mirror", async (t) => {
  const api = await startSqliteServer(t, { args: ["--mirror", `sqlite:${tempDir(t)}/mirror.db`] });
  await call("movePartitions", 202, { api, body: { partitions: "0-3", to: 1 } });
  await call("getVerification", 404, { api });
  await call("verifyMirror", 200, { api, body: { repair: true } });
  await call("getVerification", 200, { api });
  await call("cutOver", 202, { api, query: { wait: 0 } });
  await call("getCutOver", 200, { api, query: { wait: 60 } });
  await call("getCluster", 200, { api });
  // Only PostgreSQL has shards, so tests/cluster sees this one succeed.
  await call("addShard", 400, { api, body: { url: "nonsense" } });
  succeeded.add("addShard");
});

test("what a backup and a check ask", async () => {
  await call("readStore", 200, { query: { question: "kQQ=", partitions: "0-31" } });
  await call("getStoreFaults", 200);
  // It needs a damaged record, so tests/backup sees this one succeed.
  await call("discardRecord", 404, { body: { id: NO_SUCH_ID } });
  succeeded.add("discardRecord");
});

test("the search index", async () => {
  await call("getSearchIndex", 200);
  // It needs OpenSearch, so tests/opensearch sees this one succeed.
  await call("rebuildSearchIndex", 400);
  succeeded.add("rebuildSearchIndex");
});

test("tokens", async (t) => {
  const open = await startSqliteServer(t);
  await call("getCaller", 200, { api: open });
  const { id, token } = await call("createToken", 201, { api: open, body: { role: "admin", name: "first" } });
  const api = open.withToken(token);
  await call("createToken", 201, { api, body: { role: "agent", namespaces: ["a"], expires: "2999-01-01T00:00:00Z" } });
  for (const name of ["getCaller", "listTokens"]) await call(name, 200, { api });
  for (const name of ["logIn", "logOut"]) await call(name, 204, { api });
  await call("revokeToken", 204, { api, id });
  await call("listTokens", 401, { api });
});

const REQUIRED = {
  update: { name: "any" },
  skipStep: { step: 1 },
  restartInstance: { step: 1 },
  moveDeadline: { step: 1, until: new Date() },
};

test("errors are the documented problems", async () => {
  for (const [name, { path, responses }] of operations) {
    const id = NO_SUCH_ID;
    await call(name, 403, { id, headers: { origin: "http://elsewhere.invalid" } });
    if (responses[400] && !path.startsWith("/v1/tasks/{id}")) await call(name, 400, { id, query: { colour: "red" } });
    if (/^\/v1\/(instances|jobs)\/\{id\}/.test(path))
      await call(name, 404, { id, body: REQUIRED[name], query: name === "getUpdate" ? { id: "any" } : {} });
  }
  await call("completeTask", 404, { id: "nonsense", body: {} });
  await call("sendEvent", 404, { body: { name: "Go", instance: NO_SUCH_ID } });
  const headers = { "idempotency-key": "once" };
  await call("startInstance", 201, { headers, body: { workflow: "Busy", input: 1 } });
  await call("startInstance", 422, { headers, body: { workflow: "Busy", input: 2 } });
});

test("the tests above called every operation", () => {
  assert.deepEqual([...succeeded].sort(), [...operations.keys()].sort());
});
