// Limits that are tried from both sides: the limit itself is taken, and one more is refused.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "pawl";
import { compute } from "../camunda/flows.mjs";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { kitFor } from "../kit/support.mjs";
import { Camunda, bpmn, decisionTable, rejected, tag, typed } from "../support/camunda.mjs";
import { AGENT_BIN, Api, PAWL_BIN, ROOT, run, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { MIB, freshSpace, jsonOfSize, range, refused, start, tryGet, tryPost } from "../support/shortcuts.mjs";

const server = await startSqliteServer({ after });
const DAY = 86_400;
const text = (size) => "x".repeat(size);
const names = (count) => range(count).map((index) => `n${index}`);

/** `attempt(api, n)` must succeed with `limit`, and be refused with one more. Each has a namespace of its own. */
function edge(name, limit, status, message, attempt) {
  test(name, async () => {
    const within = await attempt(freshSpace(server), limit);
    assert.ok(within.status < 300, within.text.slice(0, 500));
    const past = await attempt(freshSpace(server), limit + 1);
    assert.equal(past.status, status, past.text.slice(0, 500));
    assert.match(past.body.detail ?? past.body.message, message);
  });
}

/** Resolves to the first refusal, or else to the last answer. */
async function repeat(count, attempt) {
  let answer;
  for (let index = 0; index < count && !(answer?.status >= 300); index++) answer = await attempt(index);
  return answer;
}

const tryStart = (api, fields) => tryPost(api, "/v1/instances", { workflow: "W", ...fields });
const tryPoll = (api, fields) => tryPost(api, "/v1/tasks/poll", { names: ["T"], ...fields });
const trySchedule = (api, fields) => tryPost(api, "/v1/schedules", { name: "s", task: "T", every: DAY, ...fields });
const tryRule = (api, body) => api.request("PUT", "/v1/retention", { body });
const tryDeploy = (api, files, fields) => new Camunda(api).tryDeploy(files, fields);
const inputs = (count) => names(count).map((name) => `input.${name}`);

async function tryProcess(api, node, variables) {
  await new Camunda(api).deploy(bpmn.straight("p", node));
  return new Camunda(api).request("POST", "/process-definition/key/p/start", { variables: typed(variables) });
}

edge("a request's wait", 3600, 400, /"wait"/, async (api, n) => {
  const { id } = await start(api, "W");
  return tryPost(api, `/v1/instances/${id}/kill`).then(() => tryGet(api, `/v1/instances/${id}?wait=${n}`));
});
edge("a page's items", 1000, 400, /"limit"/, (api, n) => tryGet(api, `/v1/instances?limit=${n}`));
edge("a poll's tasks", 1000, 400, /"max"/, (api, max) => tryPoll(api, { max }));
edge("a poll's lease", DAY, 400, /"lease"/, (api, lease) => tryPoll(api, { lease }));
edge("a poll's queues", 32, 400, /32 queues/, (api, n) => tryPoll(api, { queues: names(n) }));
edge("a start's delay", 36_525 * DAY, 400, /"delay"/, (api, delay) => tryStart(api, { delay }));
edge("the highest priority", 1e6, 400, /priority/, (api, priority) => tryStart(api, { priority }));
edge("the lowest priority", 1e6, 400, /priority/, (api, n) => tryStart(api, { priority: -n }));
edge("a cancellation's reason", 1000, 400, /1000 bytes/, async (api, n) =>
  tryPost(api, `/v1/instances/${(await start(api, "W")).id}/cancel`, { reason: text(n) }),
);

edge("an instance's attributes", 32, 400, /32/, (api, n) =>
  tryStart(api, { attributes: Object.fromEntries(names(n).map((name) => [name, 1])) }),
);
edge("an attribute's name", 64, 400, /64/, (api, n) => tryStart(api, { attributes: { [text(n)]: 1 } }));
edge("an attribute's value", 1000, 400, /1000/, (api, n) => tryStart(api, { attributes: { a: text(n - 2) } }));

const hook = (size) => ({ url: `${server.url}/`.padEnd(size, "x") });
edge("a namespace's webhooks", 10, 413, /10 webhooks/, (api, n) =>
  repeat(n, (index) => tryPost(api, "/v1/webhooks", hook(100 + index))),
);
edge("a webhook's URL", 1024, 400, /1024/, (api, n) => tryPost(api, "/v1/webhooks", hook(n)));
edge("the workflows with a deadline", 200, 413, /200 workflows/, (api, n) =>
  repeat(n, (index) => tryPost(api, "/v1/alerts/settings", { workflow: `W${index}`, deadline: 60_000 })),
);

edge("the time that a rule keeps", 365_000 * DAY * 1000, 400, /"keep"/, (api, keep) => tryRule(api, { keep }));
test("a namespace's rules take 64 KiB", async () => {
  const api = freshSpace(server);
  const add = (index) => tryRule(api, { workflow: `${index}`.padEnd(255, "x"), keep: null });
  await refused(repeat(256, add), 413, "too-large");
  assert.ok((await api.get("/v1/retention")).items.length > 200);
});

edge("the fields of a count", 20, 400, /20/, (api, n) => tryGet(api, `/v1/search/counts?by=${inputs(n)}`));
edge("the values of a count", 1000, 400, /"limit"/, (api, n) => tryGet(api, `/v1/search/counts?by=key&limit=${n}`));
edge("the fields of an export", 200, 400, /200/, (api, n) => tryGet(api, `/v1/search/export?fields=${inputs(n)}`));
edge("the data that a job sends", MIB, 413, /limit/, (api, n) =>
  tryPost(api, "/v1/jobs", `{"action": "send", "q": "id exists", "name": "E", "data": ${jsonOfSize(n)}}`),
);

test("a search sees the first 128 bytes of a word", async () => {
  const api = freshSpace(server);
  await start(api, "W", { input: `${text(127)}ab` });
  const count = async (word) => (await api.list(`/v1/instances?q=input matches "${word}"`)).length;
  assert.deepEqual([await count(`${text(127)}ac`), await count(`${text(127)}cb`)], [1, 0]);
});

edge("a schedule's input", 48 * 1024, 413, /48/, (api, n) => trySchedule(api, { input: text(n - 2) }));
edge("a schedule's waiting times", 1000, 400, /"limit"/, (api, limit) => trySchedule(api, { limit }));
edge("a schedule's shortest interval", 0, 400, /at least 1 second/, (api, n) =>
  trySchedule(api, { every: 1 - n / 1000 }),
);
edge("a preview's times", 1000, 400, /"count"/, (api, count) =>
  tryPost(api, "/v1/schedules/preview", { every: 60, count }),
);

test("an agent declares 10,000 jobs or schedules", async (t) => {
  const peer = await connect(t, freshSpace(server));
  const declare = (body) => peer.request("schedule", null, "declare", null, JSON.stringify(body));
  assert.ok("result" in (await declare({ tasks: names(10_000) })));
  for (const field of ["tasks", "schedules"]) {
    assert.match((await declare({ [field]: names(10_001) })).detail, /at most 10000/);
  }
});

const tryPolicy = (api, body, type = "task") => api.request("PATCH", `/v1/policies/${type}/T`, { body });
const tryWeights = (api, weights) => tryPolicy(api, { fairness: { key: "a", weights } });
const tryBreaker = (member) => (api, n) => tryPolicy(api, { breaker: { [member]: n } }, "dependency");
edge("a policy's concurrency", 1e6, 400, /1000000/, (api, concurrency) => tryPolicy(api, { concurrency }));
edge("a weight", 1000, 400, /1000/, (api, n) => tryWeights(api, { a: n }));
edge("a weight's key", 1024, 400, /1024/, (api, n) => tryWeights(api, { [text(n)]: 1 }));
edge("the bytes of a key's path", 1024, 400, /1024/, (api, n) => tryPolicy(api, { fairness: { key: text(n) } }));
edge("the names in a key's path", 16, 400, /16/, (api, n) => tryPolicy(api, { fairness: { key: names(n).join(".") } }));
edge("a breaker's failures", 10_000, 400, /10000/, tryBreaker("failures"));
edge("a breaker's probes", DAY, 400, /86400/, tryBreaker("probeSeconds"));
edge("a breaker's release", 1e6, 400, /1000000/, tryBreaker("releasePerSecond"));

edge("the topics of a fetch", 1000, 400, /1000/, (api, n) => {
  const topics = names(n).map((topicName) => ({ topicName, lockDuration: 1000 }));
  return new Camunda(api).request("POST", "/external-task/fetchAndLock", { workerId: "w", maxTasks: 1, topics });
});
edge("the name of a deployment's file", 1024, 400, /1024/, (api, n) => tryDeploy(api, { [text(n)]: "" }));
edge("the name of a deployment", 255, 400, /255/, (api, n) =>
  tryDeploy(api, { "a.txt": "" }, { "deployment-name": text(n) }),
);
edge("an id in a model", 255, 400, /255/, (api, n) => tryDeploy(api, bpmn.straight(text(n))));
edge("a decision's id", 255, 500, /255/, (api, n) => {
  const table = decisionTable("d", { inputs: { a: "integer" }, outputs: { b: "integer" }, rules: [] });
  return tryDeploy(api, table.replace('id="d"', `id="${text(n)}"`));
});
edge("the cells of a DMN file, in quarters of a MiB", 16, 500, /4 MiB/, (api, n) => {
  const rules = range(n).map((index) => ["-", `"${index}`.padEnd(MIB / 4 - 100, "x") + '"']);
  return tryDeploy(api, decisionTable("d", { inputs: { a: "integer" }, outputs: { b: "string" }, rules }));
});
edge("a variable's name", 255, 400, /255/, (api, n) => tryProcess(api, bpmn.task("t"), { [text(n)]: 1 }));
test("a variable's value", () =>
  rejected(tryProcess(freshSpace(server), bpmn.task("t"), { v: text(32 * MIB + 1) }), 413, /32 MiB/));
edge("a signal's name", 1024, 400, /1024/, (api, n) => new Camunda(api).request("POST", "/signal", { name: text(n) }));
edge("a timer's text", 1024, 500, /1024 bytes/, (api, n) =>
  tryProcess(api, bpmn.intermediateCatchEvent("t", bpmn.timer("${span}")), { span: `PT${"1H".padStart(n - 2, "0")}` }),
);
edge("a jsonPath", 1024, 500, /1024 bytes/, (api, n) =>
  tryProcess(api, compute("t", "${S(json).jsonPath(path).numberValue()}"), {
    json: `{"${text(n - 2)}": 1}`,
    path: `$.${text(n - 2)}`,
  }),
);

const script = (source) =>
  bpmn.scriptTask("t", { scriptFormat: "js", "camunda:resultVariable": "a" }, tag("script", {}, source));
edge("the depth of a script's value", 200, 500, /nest|deep/, (api, n) =>
  tryProcess(api, script(`var a = 0; for (var i = ${n}; i > 0; i--) a = [a]; a`)),
);
edge("the depth of a script's calls", 99, 500, /RangeError: callstack limit/, (api, hundreds) =>
  tryProcess(api, script(`function f(n) { return n ? f(n - 1) + 1 : 0 } f(${hundreds * 100})`)),
);

test("a Like pattern has a budget", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(bpmn.straight("p", bpmn.userTask("t")), { v: text(100_000) });
  const find = (size) =>
    camunda.request("POST", "/process-instance", {
      variables: [{ name: "v", operator: "like", value: `%${text(size)}y` }],
    });
  assert.deepEqual((await find(90)).body, []);
  await rejected(find(110), 400, /Like pattern takes too long/);
});

test("a namespace's deployments take 256 MiB", async (t) => {
  const camunda = new Camunda(await startSqliteServer(t));
  const deploy = (index) => camunda.tryDeploy({ [`${index}.txt`]: Buffer.alloc(30 * MIB, index + 65) });
  await rejected(repeat(9, deploy), 413, /more than 256 MiB/);
  assert.deepEqual(await camunda.get("/deployment/count"), { count: 8 });
});

test("a turn that loses six agents in a row is an incident", async (t) => {
  const api = freshSpace(server);
  const { id } = await start(api, "Deadly");
  for (let lost = 0; lost < 6; lost++) {
    const agent = await connectAgent(t, api, { workflows: ["Deadly"] });
    assert.equal((await agent.takeTurn()).id, id);
    await agent.close();
  }
  const [{ kind, message }] = (await api.untilInstance(id, "stuck")).incidents;
  assert.deepEqual([kind, /stopped 6 times in a row/.test(message)], ["WorkflowError", true]);
});

test("a connection waits for 100,000 results", async (t) => {
  const peer = await connect(t, freshSpace(server));
  const id = await peer.start("W");
  peer.send(...Array(100_000 - 1).fill(["result", 1e9, id]));
  const replies = peer.batch(range(2).map(() => ["result", id]));
  const first = await Promise.race(replies.map(async (reply, index) => ({ index, ...(await reply) })));
  assert.deepEqual(
    [first.index, first.status, first.detail],
    [1, 503, "the connection already waits for 100000 results"],
  );
});

test("a node takes 64 searches at once, and ends each after an hour", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t, { libraries: ["faulty_node"] });
  disk.suffer("sync-stalls");
  const started = start(server, "W");
  await disk.untilStalled();
  const searches = range(65).map(() => tryGet(server, "/v1/instances?q=input = 1"));
  await refused(Promise.race(searches), 503, "busy", /64 searches/);

  disk.suffer("clocks-wrong");
  await server.metric("events_total");
  disk.recover();
  await started;
  const details = await Promise.all(searches.map(async (search) => (await search).body.detail));
  assert.equal(details.filter((detail) => /an hour/.test(detail)).length, 64);
});

test("an Idempotency-Key is remembered, and an early event is held, for 24 hours", async (t) => {
  const kit = await kitFor(t);
  const api = new Api(kit.url);
  const { id } = await start(api, "W");
  const headers = { "idempotency-key": randomUUID() };
  const send = () => api.post("/v1/events", { name: "E", instance: id }, headers);
  await send();
  await api.post("/v1/events", { name: "Early", workflow: "W", key: "later" });
  await kit.sleep({ seconds: DAY - 1 });
  await send();
  assert.equal((await api.history(id)).filter(({ type }) => type === "EventReceived").length, 1);
  assert.deepEqual(await api.list("/v1/events?state=undeliverable"), []);
  await kit.sleep({ seconds: 2 });
  await until(async () => (await api.list("/v1/events?state=undeliverable")).length === 1);
});

test("a tag has 255 characters", () => {
  const { run } = new Client();
  run.withTag(text(255));
  assert.throws(() => run.withTag(text(256)), /at most 255 characters/);
});

test("commands refuse too many processes, nodes or shards, and a saved history over 512 MiB", async (t) => {
  const file = join(tempDir(t), "history.json");
  writeFileSync(file, "");
  truncateSync(file, 512 * MIB + 1);
  const agent = (...args) => run(process.execPath, [AGENT_BIN, "--boot", join(ROOT, "tests/soak/boot.cjs"), ...args]);
  const cluster = (...args) => run(PAWL_BIN, ["cluster", "local", "--data", tempDir(t), ...args]);
  for (const [exit, message] of [
    [agent("--processes", "257"), /from 1 to 256/],
    [agent("--replay", file), /limit of 512 MiB/],
    [cluster("--nodes", "33"), /from 1 to 32/],
    [cluster("--shards", "17"), /from 1 to 16/],
  ]) {
    const { code, stdout, stderr } = await exit;
    assert.notEqual(code, 0);
    assert.match(stdout + stderr, message);
  }
});
