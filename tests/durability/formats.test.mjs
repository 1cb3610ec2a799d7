// What users have stored must open, whole, in every later release. formats/ has one store of each format.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { countOf, keysOf, withoutIndexes } from "../api/searching.mjs";
import { Camunda, typed } from "../support/camunda.mjs";
import { startAgent, startSqliteServer, tempDir } from "../support/index.mjs";
import { DAY } from "../support/retention.mjs";
import { entries, pluck, show, start, steer } from "../support/shortcuts.mjs";

const FOLDER = new URL("formats/", import.meta.url);

// The place of the format in an SQLite file's header.
const USER_VERSION = 60;

const storesIn = (folder) => readdirSync(new URL(folder, FOLDER)).filter((file) => file.endsWith(".db.gz"));

function open(t, name) {
  const path = join(tempDir(t), "pawl.db");
  writeFileSync(path, gunzipSync(readFileSync(new URL(name, FOLDER))));
  return startSqliteServer(t, { path });
}

/** `expected` has the count of each filter. */
async function assertFound(api, expected) {
  for (const [q, count] of Object.entries(expected)) {
    assert.deepEqual(await keysOf(api, q), await keysOf(api, withoutIndexes(q)), q);
    assert.equal(await countOf(api, q), count, q);
  }
}

for (const name of storesIn(".")) {
  test(`the store ${name} opens, and all in it goes on`, async (t) => {
    const server = await open(t, name);
    const resultOf = async (key) => {
      const [{ id }] = await server.list(`/v1/instances?key=${key}`);
      return (await server.untilInstance(id, "completed")).result;
    };
    await assertFound(server, { 'key = "again"': 2, 'incident = "TaskFailed"': 1, 'step = "Go"': 3, "result = 3": 1 });
    const runs = await server.list("/v1/instances?key=again");
    assert.deepEqual(
      runs.map(({ result }) => result),
      [null, 3],
    );
    assert.equal((await server.history(runs[1].id)).at(-1).type, "EventUndeliverable");
    assert.deepEqual((await server.list("/v1/events")).map(({ data }) => data).sort(), [1, 5]);
    const [{ message, build }] = await server.list("/v1/incidents");
    assert.deepEqual([message, build], ["Attempt 1 failed", "first"]);
    await server.post("/v1/instances", { workflow: "Waiting", input: { steps: 0 } }, { "idempotency-key": "once" });
    const workflows = await server.list("/v1/workflows");
    assert.deepEqual(
      workflows.map(({ name: workflow, paused, counts }) => [workflow, paused, counts.running]),
      [
        ["Parent", false, 1],
        ["Stuck", true, 0],
        ["Waiting", false, 4],
      ],
    );

    await startAgent(t, server, new URL("boot.mjs", FOLDER));
    await server.post("/v1/workflows/resume", { workflow: "Stuck" });
    await server.post("/v1/incidents/retry", {});
    for (const key of ["again", "long", "child"]) {
      await server.post("/v1/events", { name: "Go", data: 10, workflow: "Waiting", key });
    }
    const results = await Promise.all(["again", "long", "parent", "stuck"].map(resultOf));
    assert.deepEqual(results, [16, 100_000 + 300 * 301 + 10, 12, "mended"]);
    await server.stop();
    assert.equal(readFileSync(server.path).readUInt32BE(USER_VERSION), parseInt(name), "it keeps its format");
  });
}

for (const name of storesIn("models/")) {
  test(`the store of models ${name} opens, and all in it goes on`, async (t) => {
    const camunda = new Camunda(await open(t, `models/${name}`));
    const fields = async (path, ...names) =>
      (await camunda.get(path)).map((row) => names.map((each) => row[each]).join(" ")).sort();
    assert.deepEqual(await fields("/process-definition", "key", "version", "suspended"), [
      "order 1 false",
      "review 1 false",
      "review 2 true",
      "yearly 1 false",
    ]);
    assert.deepEqual(await fields("/task?candidateGroup=sales&includeAssignedTasks=true", "name", "assignee"), [
      "First clerk",
    ]);
    assert.deepEqual(await fields("/external-task", "topicName", "workerId"), ["pack ", "pack w", "prices.of "]);
    await assertFound(camunda.api, { 'key = "order-7"': 1, 'task.assignee = "clerk"': 1, 'step = "pack"': 1 });
    assert.equal((await camunda.get("/job/count", { timers: true })).count, 2);
    const [{ name: timer, next }] = await camunda.api.list("/v1/schedules");
    const due = (await camunda.get("/job", { processDefinitionKey: "yearly" }))[0];
    assert.equal(Date.parse(next[0]), Date.parse(due.dueDate));
    await camunda.post(`/job/${due.id}/execute`);
    assert.equal((await camunda.api.get(`/v1/schedules/${timer}`)).counts.started, 1);
    const [{ id }] = await camunda.get("/process-instance", { businessKey: "order-7" });
    const { at, note, json, list } = await camunda.variables(id);
    assert.deepEqual([Date.parse(at), note.length, json, list], [86_400_000, 100_000, '{"a":1.50}', [1, "b"]]);

    await camunda.post(`/task/${(await camunda.get("/task"))[0].id}/complete`);
    for (const task of await camunda.get("/external-task")) {
      await camunda.post(`/external-task/${task.id}/lock`, { workerId: "w", lockDuration: 60_000 });
      await camunda.post(`/external-task/${task.id}/complete`, { workerId: "w", variables: typed({ result: 12 }) });
    }
    await camunda.post("/message", {
      messageName: "Shipped",
      businessKey: "order-7",
      processVariables: typed({ needed: 1 }),
    });
    await camunda.api.post("/v1/incidents/retry", {});
    await camunda.untilListed("/task", { taskDefinitionKey: "unbook" });
    const { by, price, rate } = await camunda.variables(id);
    assert.deepEqual([by, price, rate], ["clerk", 42, "full"]);
    assert.equal((await camunda.get("/history/activity-instance/count", { activityId: "count" })).count, 200);
  });
}

for (const name of storesIn("removals/")) {
  test(`the store with removals ${name} opens, and all in it goes on`, async (t) => {
    const server = await open(t, `removals/${name}`);
    const under = (key) => server.list(`/v1/instances?key=${key}`);
    await assertFound(server, {
      'workflow = "Order"': 3,
      "attributes.turn >= 0": 2,
      "input.turn = 1": 0,
      'attributes.region = "EU" and attributes.total = 12.5 and attributes.isGift = true': 1,
      "attributes.deadline > 2998-01-01T00:00:00Z": 1,
    });
    assert.equal((await under("traced"))[0].traceId, "0123456789abcdef0123456789abcdef");
    const rules = (await server.get("/v1/retention")).items.map(({ workflow, keep }) => [workflow, keep]);
    assert.deepEqual(rules, [
      [null, 36_500 * DAY],
      ["Contract", null],
    ]);
    assert.deepEqual((await server.get("/v1/alerts/settings")).deadlines, [{ workflow: "Order", deadline: 30 * DAY }]);

    const ordinalOf = ({ id }) => Number(id.split("-")[1]);
    await start(server, "Order", { key: "gaps" });
    const runs = await under("gaps");
    assert.deepEqual(runs.map(ordinalOf), [5, 3, 1]);
    assert.equal((await show(server, runs[1].id)).input.LARGE.length, 100_000);
    assert.deepEqual(pluck(await server.list("/v1/events"), "instance"), [runs[2].id]);
    assert.deepEqual(await under("stub"), []);
    assert.ok(ordinalOf(await start(server, "Order", { key: "stub" })) > 1);

    const repeat = [{ messageName: "Paid", businessKey: "p-1" }, { "idempotency-key": "paid" }];
    assert.equal((await new Camunda(server).request("POST", "/message", ...repeat)).status, 204);
    assert.deepEqual(pluck(await under("p-1"), "state"), ["running"]);

    const [job] = await server.list("/v1/jobs");
    assert.deepEqual([job.q, job.state, job.changed], ['workflow = "Batch"', "paused", 1]);
    await steer(server, job.id, "resume");
    assert.equal((await server.untilInstance(job.id, "completed")).result.changed, 2);
    for (const { id } of await server.list("/v1/instances?workflow=Batch"))
      assert.deepEqual(pluck(await entries(server, id, "EventReceived"), "value"), [7]);
  });
}

for (const name of storesIn("tokens/")) {
  test(`the store of tokens ${name} opens, and lets in whom it did`, async (t) => {
    const server = await open(t, `tokens/${name}`);
    const tokens = JSON.parse(readFileSync(new URL(`tokens/${name.replace(".db.gz", ".json")}`, FOLDER), "utf8"));
    const statusOf = async (token, space) =>
      (await server.withToken(token).in(space).request("GET", "/v1/instances")).status;
    const tries = [[undefined], [tokens.revoked], [tokens.admin], [tokens.client], [tokens.client, "shop"]];
    const statuses = await Promise.all(tries.map(([token, space = "default"]) => statusOf(token, space)));
    assert.deepEqual(statuses, [401, 401, 200, 403, 200]);
    assert.deepEqual(pluck(await server.withToken(tokens.client).in("shop").list("/v1/schedules"), "name"), ["yearly"]);
    const acts = await server.withToken(tokens.admin).in("shop").list("/v1/audit?action=schedule.set");
    assert.deepEqual(pluck(acts, "tokenName"), ["till"]);
  });
}
