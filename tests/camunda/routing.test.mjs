import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { MIB } from "../support/shortcuts.mjs";

const server = await startServer({ after });

test("the version and the engine, also under the engine's name", async () => {
  const camunda = new Camunda(server);
  for (const path of ["/version", "/version/", "/engine/default/version"]) {
    const { headers, body } = await camunda.request("GET", path);
    assert.equal(headers["content-type"], "application/json");
    assert.match(body.version, /^7\.\d+\.\d+$/);
  }
  assert.deepEqual(await camunda.get("/engine"), [{ name: "default" }]);
  const head = await camunda.request("HEAD", "/version");
  assert.deepEqual([head.status, head.text], [200, ""]);
});

test("every refusal has Camunda's error body", async () => {
  const camunda = new Camunda(server);
  for (const path of ["", "/", "/nothing", "/engine/other/version", "//version", "/version/more"])
    assert.equal((await rejected(camunda.request("GET", path), 404)).code, null);
  const refusal = camunda.request("POST", "/version");
  await rejected(refusal, 405, /only GET/);
  assert.equal((await refusal).headers.allow, "GET");
  await rejected(camunda.request("GET", "/version", undefined, { origin: "http://elsewhere.invalid" }), 403);
  await rejected(camunda.request("GET", "/version", undefined, { "pawl-namespace": "x".repeat(256) }), 400);
  await rejected(camunda.request("POST", "/deployment/create", Buffer.alloc(34 * MIB)), 413, /33 MiB/);
  for (const id of ["%00", "%ff", "%zz"]) await rejected(camunda.request("GET", `/deployment/${id}`), 400, /path/);
});

test("a body is JSON with any method, and may be empty, null or have unknown fields", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitions } = await camunda.deploy(bpmn.straight("p"));
  const path = `/process-definition/${definitions[0].id}/suspended`;
  for (const body of ["", " ", "null", "\ufeff{}", '{"suspended": "False", "other": 1e30, "executionDate": null}']) {
    const { status, headers, text } = await camunda.request("PUT", path, body);
    assert.deepEqual([status, headers["content-type"], text], [204, undefined, ""]);
  }
  for (const body of ["{", "[]", "1", '{"suspended": 3}', "{}\0"])
    await rejected(camunda.request("PUT", path, body), 400);
  assert.equal((await camunda.request("GET", `/deployment/${id}`, { a: 1 })).status, 200);
  assert.equal((await camunda.request("DELETE", `/deployment/${id}`, { a: 1 })).status, 204);
});

test("a segment may have escaped slashes, and a spelled-out one goes before an open one", async () => {
  const camunda = Camunda.fresh(server);
  const tenant = "a/b c+ü%";
  await camunda.deploy(bpmn.straight("p"), { "tenant-id": tenant });
  await camunda.deploy(bpmn.straight("xml"));
  assert.equal(
    (await camunda.get(`/process-definition/key/p/tenant-id/${encodeURIComponent(tenant)}`)).tenantId,
    tenant,
  );
  assert.equal((await camunda.get("/process-definition/key/xml")).key, "xml");
  await rejected(Camunda.fresh(server).request("GET", "/process-definition/key/xml"), 404);
});
