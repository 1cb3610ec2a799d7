import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, decisionTable, multipart, rejected, tag } from "../support/camunda.mjs";
import { seededRandom, startServer } from "../support/index.mjs";
import { pluck, range } from "../support/shortcuts.mjs";

const server = await startServer({ after });

const waiting = (key, task = "wait") => bpmn.straight(key, bpmn.userTask(task));
const startedBy = (key, message) => bpmn.model(key, bpmn.startEvent("start", bpmn.message(message)));
const scripted = (key) =>
  bpmn.straight(key, bpmn.scriptTask("sum", { scriptFormat: "juel", "camunda:resource": "deployment://sum.juel" }));
const versions = (deployment) => deployment.definitions.map(({ key, version }) => `${key}:${version}`);
const latest = async (camunda, key) => (await camunda.get(`/process-definition/key/${key}`)).version;
const count = async (camunda, path, query) => (await camunda.get(`${path}/count`, query)).count;

test("a deployment's answer, its resources and its definitions", async () => {
  const camunda = Camunda.fresh(server);
  const xml = bpmn.straight("order", bpmn.external("ship"), bpmn.serviceTask("pay", { "camunda:class": "shop.Pay" }));
  const files = { "models/order.bpmn": xml, "models/order.png": "picture", "empty.txt": "", "notes.html": "<b>" };
  const made = await camunda.deploy(files, { "deployment-name": "shop", "deployment-source": "test" });
  assert.deepEqual(made.links, [
    { method: "GET", href: `${server.url}/engine-rest/deployment/${made.id}`, rel: "self" },
  ]);
  assert.deepEqual(made.pawlTasks, ["ship", "shop.Pay"]);
  assert.equal(made.deployedDecisionDefinitions, null);
  assert.deepEqual(await camunda.get(`/deployment/${made.id}`), {
    links: [],
    id: made.id,
    name: "shop",
    source: "test",
    deploymentTime: made.deploymentTime,
    tenantId: null,
  });

  const [definition] = made.definitions;
  assert.match(definition.id, /^order:1:\w+$/);
  assert.equal(definition.diagram, "models/order.png");
  for (const path of [`/process-definition/${definition.id}`, "/process-definition/key/order"]) {
    assert.deepEqual(await camunda.get(path), definition);
    assert.deepEqual(await camunda.get(`${path}/xml`), { id: definition.id, bpmn20Xml: xml });
    const { headers, text } = await camunda.request("GET", `${path}/diagram`);
    assert.deepEqual([headers["content-type"], text], ["image/png", "picture"]);
  }

  const resources = await camunda.get(`/deployment/${made.id}/resources`);
  assert.deepEqual(pluck(resources, "name"), Object.keys(files));
  for (const resource of resources) {
    const path = `/deployment/${made.id}/resources/${resource.id}`;
    assert.deepEqual(await camunda.get(path), resource);
    const { headers, text } = await camunda.request("GET", `${path}/data`);
    assert.equal(text, files[resource.name]);
    assert.match(headers["content-disposition"], /^attachment; filename="[\w.]+"/);
  }
  for (const path of [
    "/deployment/x",
    `/deployment/${made.id}/resources/x/data`,
    `/decision-definition/${definition.id}`,
  ])
    await rejected(camunda.request("GET", path), 404);
});

test("versions count by key and tenant, and instances stay on theirs", async () => {
  const camunda = Camunda.fresh(server);
  const first = await camunda.run(waiting("p", "old"));
  assert.deepEqual(versions(await camunda.deploy([waiting("p", "new"), waiting("q")])), ["p:2", "q:1"]);
  assert.deepEqual(versions(await camunda.deploy(waiting("p"), { "tenant-id": "t" })), ["p:1"]);
  assert.equal(await latest(camunda, "p"), 2);
  await camunda.complete(first.id, "old");
  await camunda.complete((await camunda.start("p")).id, "new");
  const { definitions } = await camunda.deploy(waiting("k".repeat(60)));
  assert.doesNotMatch(definitions[0].id, /:/);
});

test("deployments at the same time get one version each", async () => {
  const camunda = Camunda.fresh(server);
  const all = await Promise.all(range(30).map(() => camunda.deploy([waiting("p"), waiting("q")])));
  for (const { definitions } of all) assert.equal(definitions[0].version, definitions[1].version);
  assert.equal(new Set(all.flatMap(versions)).size, 60);
  assert.equal(await latest(camunda, "p"), 30);

  const fields = { "deployment-name": "once", "enable-duplicate-filtering": "True" };
  const same = await Promise.all(range(10).map(() => camunda.deploy(waiting("r"), fields)));
  assert.equal(new Set(pluck(same, "id")).size, 1);
  assert.deepEqual(same.flatMap(versions), ["r:1"]);
  const rivals = await Promise.all(range(10).map((index) => camunda.tryDeploy(startedBy(`m${index}`, "go"))));
  assert.equal(rivals.filter(({ status }) => status === 200).length, 1);
});

test("duplicate filtering deploys all or nothing, or just what has changed", async () => {
  const camunda = Camunda.fresh(server);
  const all = { "deployment-name": "n", "enable-duplicate-filtering": true };
  const changed = { "deployment-name": "n", "deploy-changed-only": true };
  const first = await camunda.deploy([waiting("a"), waiting("b")], all);
  const again = await camunda.deploy([waiting("a"), waiting("b")], all);
  assert.deepEqual([again.id, again.deployedProcessDefinitions], [first.id, null]);
  assert.deepEqual(versions(await camunda.deploy([waiting("a"), waiting("b", "x")], all)), ["a:2", "b:2"]);
  assert.deepEqual(versions(await camunda.deploy([waiting("a"), waiting("b", "y")], changed)), ["b:3"]);
  assert.deepEqual(versions(await camunda.deploy([waiting("a"), waiting("b", "y")], changed)), []);
  for (const other of [{ "deployment-name": "m" }, { "deployment-source": "s" }, { "tenant-id": "t" }])
    assert.equal((await camunda.deploy(waiting("a"), { ...all, ...other })).definitions.length, 1);

  const files = { "s.bpmn": scripted("s"), "a.bpmn": waiting("c") };
  await camunda.deploy({ ...files, "sum.juel": "${1}" }, changed);
  assert.deepEqual(versions(await camunda.deploy({ ...files, "sum.juel": "${2}" }, changed)), ["s:2"]);
});

test("a redeployment makes new versions of all files, or of some", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.deploy([waiting("a"), waiting("b")], { "deployment-name": "n" });
  const again = await camunda.post(`/deployment/${id}/redeploy`, { source: "again" });
  assert.deepEqual([again.name, again.source], ["n", "again"]);
  await camunda.post(`/deployment/${id}/redeploy`, { resourceNames: ["model2.bpmn"] });
  assert.deepEqual([await latest(camunda, "a"), await latest(camunda, "b")], [2, 3]);
  await rejected(camunda.request("POST", `/deployment/${id}/redeploy`, { resourceIds: ["x"] }), 404);
});

test("bad models are refused with all their problems, and nothing is deployed", async () => {
  const camunda = Camunda.fresh(server);
  const bad = bpmn.model("bad", bpmn.startEvent("start"), bpmn.flow("start", "nowhere"), bpmn.serviceTask("idle"));
  const files = { "good.bpmn": waiting("good"), "bad.bpmn": bad, "cut.bpmn": "<definitions>\n<" };
  const { type, message, details } = await rejected(camunda.tryDeploy(files), 400);
  assert.equal(type, "ParseException");
  assert.match(message, /^ENGINE-09005 Could not parse BPMN process\./);
  for (const place of ["bad.bpmn:2: start-nowhere: ", "bad.bpmn:3: idle: ", "cut.bpmn:2: "])
    assert.ok(message.includes(place), message);
  assert.deepEqual(Object.keys(details), ["bad.bpmn", "cut.bpmn"]);
  const idle = details["bad.bpmn"].errors.find(({ mainElementId }) => mainElementId === "idle");
  assert.deepEqual([idle.line, idle["\u0435lementIds"]], [3, ["idle"]]);

  await rejected(camunda.tryDeploy({ "bad.dmn": "<a/>" }), 500, /bad\.dmn:1/);
  await rejected(camunda.tryDeploy([waiting("p"), waiting("p")]), 500, /model2\.bpmn:1: p: .*same key 'p'/);
  const table = decisionTable("d", { inputs: {}, outputs: { a: "string" }, rules: [] });
  await rejected(camunda.tryDeploy([table, table]), 500, /same key 'd'/);
  assert.equal(await count(camunda, "/deployment"), 0);
});

test("one message starts one process in each tenant", async () => {
  const camunda = Camunda.fresh(server);
  await rejected(camunda.tryDeploy([startedBy("a", "go"), startedBy("b", "go")]), 500, /already is a message/);
  await camunda.deploy(startedBy("a", "go"));
  await camunda.deploy(startedBy("a", "go"));
  await rejected(camunda.tryDeploy(startedBy("b", "go")), 500, /model1\.bpmn:2: start: .*'go'.* process a/);
  await camunda.deploy([startedBy("b", "go"), startedBy("a", "other")]);
  const [{ processInstance }] = await camunda.post("/message", { messageName: "go", resultEnabled: true });
  assert.match(processInstance.definitionId, /^b:1:/);
  await camunda.deploy(startedBy("c", "go"), { "tenant-id": "t" });
});

test("the name of a signal that starts a process is worked out when it is deployed", async () => {
  const camunda = Camunda.fresh(server);
  const model = (name) =>
    bpmn.model("p", bpmn.chain(bpmn.startEvent("start", bpmn.signal(name)), bpmn.userTask("wait")));
  await rejected(camunda.tryDeploy(model("${unknown}")), 500, /start: .*unknown/);
  await camunda.deploy(model("alert-${1 + 1}"));
  await camunda.post("/signal", { name: "alert-2" });
  assert.equal(await count(camunda, "/process-instance"), 1);
});

test("forms as clients write them, and broken ones", async () => {
  const camunda = Camunda.fresh(server);
  const send = (body, type) => camunda.request("POST", "/deployment/create", body, { "content-type": type });
  const { body, headers } = multipart({ "p.bpmn": waiting("p") }, { "tenant-id": "" });
  const [, boundary] = headers["content-type"].split("=");
  for (const parameters of [`boundary=${boundary};charset=UTF-8`, `charset=UTF-8; boundary="${boundary}"`])
    assert.equal((await send(body, `multipart/form-data; ${parameters}`)).body.tenantId, null);
  await rejected(send(body, "application/json"), 400, /multipart/);
  await rejected(send(body.subarray(0, -50), headers["content-type"]), 400, /not a whole form/);
  await rejected(send(String(body).replaceAll("; name=", "; x="), headers["content-type"]), 400, /needs a name/);
  await rejected(send("-".repeat(100_000) + body, headers["content-type"]), 400, /not a whole form/);
  await rejected(camunda.tryDeploy({}, { "deployment-name": "n" }), 400, /no file/);
  await rejected(camunda.tryDeploy(waiting("p"), { colour: "red" }), 400, /No file name .*colour/);
  await rejected(camunda.tryDeploy(waiting("p"), { "deployment-activation-time": "soon" }), 400, /activation-time/);
  await rejected(camunda.tryDeploy(Object.fromEntries(range(1001).map((index) => [`${index}.txt`, ""]))), 413, /1000/);
});

test("a form from .NET, whose names have no quotes", async () => {
  const camunda = Camunda.fresh(server);
  const note = "Content-Disposition: form-data; name=kept\r\n\r\n";
  const part = (names, content) =>
    `--b-1\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Disposition: form-data; ${names}\r\n\r\n${content}\r\n`;
  const form = [
    part("name=deployment-name", "orders"),
    part("name=data; filename=p.bpmn; filename*=utf-8''p.bpmn", waiting("p")),
    part('name=more; filename="a; name=b.txt"', note),
    "--b-1--\r\n",
  ];
  const type = { "content-type": 'multipart/form-data; boundary="b-1"' };
  const { id, name } = (await camunda.request("POST", "/deployment/create", form.join(""), type)).body;
  const resources = await camunda.get(`/deployment/${id}/resources`);
  assert.deepEqual([name, ...resources.map((each) => each.name)], ["orders", "p.bpmn", "a; name=b.txt"]);
  assert.equal((await camunda.request("GET", `/deployment/${id}/resources/${resources[1].id}/data`)).text, note);
});

test("files come back as they were sent, however much they look like a form", async () => {
  const camunda = Camunda.fresh(server);
  const random = seededRandom(1);
  const content = () => range(random.below(400)).map(() => random.pick(["\r", "\n", "\r\n--", "--", "\0", "text"]));
  const files = Object.fromEntries(range(100).map((index) => [`${index}.txt`, content().join("")]));
  const { id } = await camunda.deploy(files);
  const resources = await camunda.get(`/deployment/${id}/resources`);
  assert.deepEqual(pluck(resources, "name"), Object.keys(files));
  for (const resource of resources) {
    const { text } = await camunda.request("GET", `/deployment/${id}/resources/${resource.id}/data`);
    assert.equal(text, files[resource.name], `seed ${random.seed}`);
  }
});

test("a damaged form is deployed or refused, and the server goes on", async () => {
  const camunda = Camunda.fresh(server);
  const random = seededRandom(1);
  const { body, headers } = multipart({ "a.txt": "a", "b.txt": "" }, { "deployment-name": "n" });
  for (let round = 0; round < 150; round++) {
    const at = random.below(body.length);
    const extra = Buffer.from(range(round % 3).map(() => random.pick([0, 10, 13, 34, 45, 255])));
    const damaged = Buffer.concat([body.subarray(0, at), extra, body.subarray(at + random.below(20))]);
    const { status, text } = await camunda.request("POST", "/deployment/create", damaged, headers);
    assert.ok(status === 200 || status === 400, `seed ${random.seed}: ${text}`);
  }
});

test("running instances keep a deployment, unless the deletion cascades", async () => {
  const camunda = Camunda.fresh(server);
  const caller = bpmn.straight("caller", bpmn.callActivity("call", { calledElement: "p" }));
  const kept = await camunda.run(waiting("p"));
  const { id } = await camunda.deploy([waiting("p"), caller]);
  await Promise.all([...range(270).map(() => camunda.start("p")), camunda.start("caller")]);
  await rejected(camunda.request("DELETE", `/deployment/${id}`), 500, /without cascading .*271/);
  await camunda.delete(`/deployment/${id}?cascade=true`);
  assert.deepEqual(pluck(await camunda.get("/process-instance"), "id"), [kept.id]);
  await rejected(camunda.request("DELETE", `/deployment/${id}`), 404);
  assert.deepEqual(versions(await camunda.deploy(waiting("p"))), ["p:2"]);
});

test("a listener that fails stops a deletion, unless it is skipped", async () => {
  const camunda = Camunda.fresh(server);
  const listener = tag("camunda:executionListener", { event: "end", expression: "${unknown}" });
  const { id } = await camunda.deploy(bpmn.straight("p", bpmn.userTask("wait", bpmn.extensions(listener))));
  await camunda.start("p");
  await rejected(camunda.request("DELETE", `/deployment/${id}?cascade=true`), 500, /unknown/);
  assert.equal(await count(camunda, "/process-instance"), 1);
  await camunda.delete(`/deployment/${id}?cascade=true&skipCustomListeners=True`);
  assert.equal(await count(camunda, "/process-instance"), 0);
});

test("no instance outlives a deletion that it was started during", async () => {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.deploy(waiting("p"));
  await camunda.start("p");
  const starters = range(8).map(async () => {
    while ((await camunda.request("POST", "/process-definition/key/p/start", {})).status === 200);
  });
  await camunda.delete(`/deployment/${id}?cascade=true`);
  await Promise.all(starters);
  assert.deepEqual(await camunda.api.list("/v1/instances?state=running"), []);
});

test("definitions are deleted by id and by key, and their deployment stays", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(waiting("p"));
  await camunda.deploy(waiting("p"), { "tenant-id": "t" });
  await camunda.deploy(waiting("p"), { "tenant-id": "u" });
  const { id, definitions } = await camunda.deploy([waiting("p"), waiting("q")]);
  await camunda.delete(`/process-definition/${definitions[0].id}`);
  assert.deepEqual([await latest(camunda, "p"), await latest(camunda, "q")], [1, 1]);
  assert.equal((await camunda.get(`/deployment/${id}/resources`)).length, 2);
  await camunda.delete("/process-definition/key/p/tenant-id/t/delete");
  assert.equal(await count(camunda, "/process-definition", { key: "p" }), 2);
  await camunda.start("p");
  await rejected(camunda.request("DELETE", "/process-definition/key/p/delete"), 500);
  await camunda.delete("/process-definition/key/p/delete?cascade=true");
  assert.deepEqual(pluck(await camunda.get("/process-definition"), "key"), ["q"]);
  await rejected(camunda.request("DELETE", "/process-definition/key/p/delete"), 404);
});

test("the history's time to live can be set and taken away", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.model("p", { "camunda:historyTimeToLive": "5" }, bpmn.startEvent("start")));
  const path = "/process-definition/key/p";
  assert.equal((await camunda.get(path)).historyTimeToLive, 5);
  for (const historyTimeToLive of [30, 0, null]) {
    await camunda.put(`${path}/history-time-to-live`, { historyTimeToLive });
    assert.equal((await camunda.get(path)).historyTimeToLive, historyTimeToLive);
  }
  await rejected(camunda.request("PUT", `${path}/history-time-to-live`, { historyTimeToLive: -1 }), 400);
});
