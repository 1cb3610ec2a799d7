// Tokens of the namespace "a" try everything on what the namespace "b" has.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { ROUTES } from "../access/routes.mjs";
import { Camunda } from "../support/camunda.mjs";
import { Api, defer, startServer, until } from "../support/index.mjs";
import { connect, decision } from "../support/peer.mjs";
import { pluck, refused, start, tryGet } from "../support/shortcuts.mjs";
import { fill, MARK } from "./marked.mjs";

const ROLES = ["viewer", "client", "agent", "operator", "admin"];
const SPACE = `${MARK}Space`;
const root = await startServer({ after }, { secured: true });
const b = root.in(SPACE);
const { ids, finished, stuck, agent, turn, task } = await fill({ after }, b);
const owner = await root.as("admin", [SPACE], { name: MARK });
ids.tokens = owner.tokenId;
const as = {};
for (const role of ROLES) as[role] = await root.as(role, ["a"]);

async function picture() {
  const lists = "instances events workflows deployments schedules tokens policies incidents jobs audit".split(" ");
  const rows = "task external-task job incident variable-instance event-subscription process-definition".split(" ");
  return Promise.all([
    ...lists.map((list) => owner.list(`/v1/${list}`)),
    owner.list("/v1/webhooks").then((webhooks) => pluck(webhooks, "id")),
    ...rows.map((kind) => new Camunda(b).get(`/${kind}`)),
    ...[ids.instances, ids["process-instance"], finished, stuck, task.id].map((id) => b.history(id)),
    b.get("/v1/retention"),
    b.get("/v1/alerts/settings"),
    b.list("/v1/agents").then((agents) => agents.map(({ id, draining, running }) => [id, draining, running])),
  ]);
}
const before = await picture();

/** An id of the same form, which nothing has. */
const twinOf = (id) => id.replace(/[0-9a-f]{8}|zq7m/, (part) => (part === "zq7m" ? "zq7n" : "0123abcd"));

/** Bodies that would do harm in "b", for the ids that `pick` gives. */
function bodyFor(method, path, pick) {
  if (method === "GET" || method === "DELETE") return undefined;
  const process = pick("process-instance");
  if (path.startsWith("/engine-rest")) {
    const definition = pick("process-definition");
    const plan = { sourceProcessDefinitionId: definition, targetProcessDefinitionId: definition, instructions: [] };
    const common = {
      workerId: "shared",
      userId: "eve",
      retries: 5,
      priority: 5,
      suspended: true,
      errorCode: "E",
      escalationCode: "E",
      lockDuration: 1000,
      newDuration: 1000,
      historyTimeToLive: 0,
    };
    const special = [
      [/fetchAndLock$/, { maxTasks: 9, topics: [{ topicName: "shared", lockDuration: 1000 }] }],
      [/rest\/message$/, { messageName: "shared", processInstanceId: process }],
      [/rest\/signal$/, { name: "shared" }],
      [
        /modification/,
        {
          processDefinitionId: definition,
          processInstanceIds: [process],
          instructions: [{ type: "cancel", activityId: "fork" }],
        },
      ],
      [/migration/, { ...plan, migrationPlan: plan, processInstanceIds: [process] }],
      [
        /(instance\/(suspended|delete|variables-async)|suspended-async)$/,
        { processInstanceIds: [process], historicProcessInstanceIds: [process], variables: { x: { value: 1 } } },
      ],
      [/(job|definition)\/suspended$/, { processDefinitionId: definition }],
      [/(job\/retries|job-retries.*)$/, { jobIds: [pick("job")] }],
      [/external-task\/retries/, { externalTaskIds: [pick("external-task")] }],
      [/ariables\/\*$/, { value: 1 }],
      [/ariables$/, { modifications: { x: { value: 1 } } }],
    ].find(([pattern]) => pattern.test(path));
    // What is left with no id in its path is a query.
    return special || path.includes("*") ? { ...common, ...special?.[1] } : {};
  }
  const instance = pick("instances");
  return [
    [/\/(skip|restart)$/, { step: 1 }],
    [/\/deadline$/, { step: 1, until: "2030-01-01T00:00:00Z" }],
    [/\*\/(query|update)$/, { name: "Ask", timeout: 0.1 }],
    [/\/events$/, { instance, name: "Go" }],
    [/\/fail$/, { message: "no" }],
    [/\/poll$/, { names: ["shared"] }],
    [/\/jobs$/, { action: "kill", q: `id = "${instance}"`, dryRun: true }],
    [/\/backfill$/, { from: "2020-01-01T00:00:00Z", to: "2021-01-02T00:00:00Z" }],
  ].find(([pattern]) => pattern.test(path))?.[1];
}

/** The answer to a route that is called with b's ids or their twins, with those ids taken out. */
async function call(api, [method, path], change = (id) => id) {
  const used = [];
  const pick = (kind) => used[used.push(change(ids[kind] ?? "shared")) - 1];
  const query = path.endsWith("/export")
    ? "?format=csv"
    : path.endsWith("*/update") && method === "GET"
      ? "?id=shared"
      : "";
  const headers = path.endsWith("/update") ? { "idempotency-key": "shared" } : {};
  const target = path.replace(/([^/]+)\/\*+/g, (_, kind) => `${kind}/${encodeURIComponent(pick(kind))}`);
  const body = bodyFor(method, path, pick);
  const { status, text } = await api.request(method, target + query, { body, headers });
  return { status, text: used.reduce((rest, id) => rest.replaceAll(id, "ID").replaceAll(id.slice(0, 32), "ID"), text) };
}

const ENDLESS = ["/v1/live", "/v1/connect"];
const routes = ROUTES.map((route) => route.split(" ")).filter(([, path]) => !ENDLESS.includes(path));
const reads = routes.filter(([method]) => method === "GET");

test("the marks show in their own namespace", async () => {
  const marked = [];
  for (const route of reads) if ((await call(b, route)).text.includes(MARK)) marked.push(route[1]);
  assert.ok(marked.length > 60, `only these have a mark: ${marked}`);
});

test("no route shows a mark to any role, and another namespace's id is like one that never was", async () => {
  const tryAll = async (role) => {
    for (const route of routes) {
      // Its own log has the ids that it has sent.
      if (route[1] === "/v1/audit") continue;
      const answer = await call(as[role], route);
      assert.ok(answer.status <= 500 && !answer.text.includes(MARK), `${role}: ${route}: ${JSON.stringify(answer)}`);
      const hasIds = route[1].includes("*") || route[0] !== "GET";
      if (role === "admin" && hasIds && answer.status >= 400)
        assert.deepEqual(answer, await call(as.admin, route, twinOf), String(route));
      if (route[0] === "GET" && /\/count$/.test(route[1]) && answer.status === 200)
        assert.deepEqual(JSON.parse(answer.text), { count: 0 }, String(route));
    }
  };
  await Promise.all(ROLES.map(tryAll));
});

test("naming the other namespace is refused, in the header and as a parameter", async () => {
  for (const route of reads) {
    const { status, text } = await call(as.admin.in(SPACE), route);
    assert.ok(status === 403 || !text.includes(MARK), `${route}: ${text}`);
  }
  for (const path of ["/v1/live", "/v1/search/export", `/v1/instances/${ids.instances}/replay`])
    await refused(tryGet(as.admin, `${path}?namespace=${SPACE}`), 403, "forbidden");
});

test("searches, filters and cursors find nothing of it", async () => {
  const { admin } = as;
  const filters = [`id = "${ids.instances}"`, `id = "${finished}"`, 'key = "shared"', `attributes.${MARK} = "${MARK}"`];
  for (const q of filters.map(encodeURIComponent)) {
    assert.ok((await b.get(`/v1/instances?count=true&q=${q}`)).total > 0, q);
    assert.equal((await admin.get(`/v1/instances?count=true&q=${q}`)).total, 0, q);
    assert.ok(!(await tryGet(admin, `/v1/search/export?format=csv&q=${q}`)).text.includes(MARK));
  }
  for (const list of ["instances?limit=1", "instances?limit=1&sort=key", "events?limit=1", "audit?limit=1&all=true"]) {
    const { next } = await b.get(`/v1/${list}`);
    const { text } = await tryGet(admin, `/v1/${list}&cursor=${encodeURIComponent(next)}`);
    assert.ok(next && !text.includes(list.startsWith("audit") ? SPACE : MARK), text);
  }
  const [{ group }] = await b.list("/v1/incidents");
  assert.equal((await admin.post("/v1/incidents/kill", { group })).matched, 0);
  for (const kind of ["task", "external-task", "job", "execution", "incident", "history/activity-instance"])
    assert.deepEqual(await new Camunda(admin).get(`/${kind}`, { processInstanceId: ids["process-instance"] }), []);
  for (const { namespace, tokenName } of await admin.list("/v1/audit?all=true"))
    assert.deepEqual([namespace, tokenName === MARK], ["a", false]);
});

test("a key or an Idempotency-Key that the other namespace has used means nothing", async () => {
  const headers = { "idempotency-key": "shared" };
  const { id } = await as.client.post("/v1/instances", { workflow: "Own", key: "shared" }, headers);
  assert.notEqual(id, ids.instances);
  const camunda = new Camunda(as.client);
  const [known, unknown] = await Promise.all(
    [ids.instances, twinOf(ids.instances)].map((id) =>
      camunda.request("DELETE", `/process-instance/${id}`, undefined, headers),
    ),
  );
  assert.equal(known.text.replaceAll(ids.instances, twinOf(ids.instances)), unknown.text);
});

test("nothing on the connection reaches it", async (t) => {
  const spy = await connect(t, as.agent);
  await spy.serve({
    agent: agent.agent,
    workflows: [turn.workflow, "Spy"],
    tasks: [task.name, "shared"],
    holding: [task.ref],
  });
  const requests = (id, held) => [
    ["get", null, id],
    ["result", id],
    ["history", id, null],
    ["send", "shared", null, id, "Go", "1"],
    ["query", null, id, "Ask", "1", 100],
    ["update", "shared", null, id, "Ask", "1", 100],
    ["updateResult", "shared", null, id, 0],
    ...["pause", "resume", "cancel", "kill", "begin"].map((action) => ["control", "shared", null, id, action]),
    ...["complete", "reject", "fail"].map((report) => [report, held, task.step, task.attempt, "1"]),
    ["release", held, task.step, task.attempt],
    ["limit", held, task.step, task.attempt, 1],
    decision({ ...turn, id }, [["complete", null, null, "1"]]),
    ["raise", id, turn.position, "WorkflowError", "no"],
  ];
  const details = async (id, held) =>
    (await Promise.all(spy.batch(requests(id, held)))).map(({ status, detail }) => [
      status,
      detail?.replace(id, "ID").replace(held, "ID"),
    ]);
  const answers = await details(turn.id, task.id);
  assert.deepEqual(answers, await details(twinOf(turn.id), twinOf(task.id)));
  assert.deepEqual(new Set(answers.map(([status]) => status)), new Set([404]));
  for (const action of ["get", "pause", "run", "delete"])
    assert.equal((await spy.request("schedule", null, action, `${MARK}Yearly`)).status, 404);

  const { id } = await start(as.agent, "Spy");
  const aimed = ["pause", "kill", "requestCancel"].map((kind) => [kind, null, turn.id]);
  await spy.call(...decision(await spy.takeTurn(), [...aimed, ["send", "Go", turn.id, "1"], ["complete"]]));
  await as.agent.untilInstance(id, "completed");
  await until(async () => (await as.agent.list("/v1/events?state=undeliverable")).length > 0);
  assert.deepEqual(await spy.take("abort"), [...task.ref, "lost"]);
  await as.admin.post(`/v1/agents/${agent.agent}/drain`);
  await spy.take("drained");
  assert.deepEqual(spy.inbox, []);
  // A refused decision must not have its turn handed out again.
  await agent.call("pulse", agent.agent);
  assert.deepEqual(agent.inbox, []);
});

test("what concerns the whole cluster is only for tokens of all namespaces", async () => {
  await refused(tryGet(as.admin, "/v1/cluster"), 403, "forbidden");
  assert.deepEqual(await as.viewer.list("/v1/namespaces"), [{ name: "a" }]);
  for (const url of root.site.urls) {
    const { text } = await tryGet(new Api(url, "a", as.viewer.token), "/metrics");
    const others = text.split("\n").filter((line) => /^pawl_/.test(line) && !line.includes('{namespace="a"'));
    assert.deepEqual(others, ["pawl_store_readable 1", "pawl_breakers_open 0"]);
  }
  assert.match((await tryGet(root, "/metrics")).text, new RegExp(`^pawl_commits_total .*namespace="${SPACE}"`, "ms"));
});

test("a namespace's admin cannot have a webhook call this machine, until an admin of all adds it too", async (t) => {
  let calls = 0;
  const receiver = createServer((request, response) => response.end(String(++calls)));
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  defer(t, () => receiver.close().closeAllConnections());
  const url = `http://127.0.0.1:${receiver.address().port}/`;
  const { id } = await as.admin.post("/v1/webhooks", { url });
  assert.match((await as.admin.post(`/v1/webhooks/${id}/test`)).error, /is not public/);
  assert.equal(calls, 0);
  await root.in("a").post("/v1/webhooks", { url });
  assert.equal((await as.admin.post(`/v1/webhooks/${id}/test`)).delivered, true);
});

test("after all that, the other namespace is as it was", async () => {
  assert.deepEqual(await picture(), before);
  await agent.call("complete", ...task.ref, "1");
  await agent.call(...decision(turn, [["complete"]]));
});
