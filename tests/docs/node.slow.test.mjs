// Plays the manual's JavaScript and BPMN samples on the test kit, each with what it leaves out.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { DAY, kitFor } from "../kit/support.mjs";
import { bpmn, tag } from "../support/camunda.mjs";
import { Api, defer, ROOT, tempDir, until } from "../support/index.mjs";
import { assertAllNamed, sampleNamed } from "./manual.mjs";

const require = createRequire(import.meta.url);
const pawl = require("pawl");
const registry = require("../../sdk/node/dist/registry.js");
const { BusinessError, Task, Wait, Workflow } = pawl;

/** Runs `code` with the SDK and `given` in scope, and resolves to what it declares. `given.modules` are for `require`. */
function evaluate(code, { modules = {}, self, ...given } = {}) {
  const body = code.replace(/^export /gm, "");
  const declared = [...body.matchAll(/^(?:const|class) (\w+)/gm)].map(([, name]) => name);
  const exports = {};
  const scope = { ...pawl, exports, module: { exports }, require: (name) => modules[name] ?? require(name), ...given };
  const script = `with (scope) return (async () => {\n${body}\nreturn { ...exports, ${declared} }; })();`;
  return new Function("scope", script).call(self, scope);
}

/** Plays a sample that is a file of node:test. */
async function playTests({ t, play }, modules) {
  const tests = [];
  await play({ modules: { ...modules, "node:test": { test: (_, body) => tests.push(body) } } });
  assert.equal(tests.length, 1);
  await tests[0](t);
}

const resultOf = async (job) => (await job.dispatch()).result();
const echo = (name) => Task(name, async (input) => input);
const payments = { charge: async (order) => ({ charged: order.total ?? order }) };
const startBoot = () => evaluate(sampleNamed("docs/start.md: module.exports", "js").code);
const nodeBoot = () => evaluate(sampleNamed("docs/node.md: // boot.js", "js").code);
const apiOf = (kit) => new Api({ urls: [kit.url] });
const policyOf = async (kit, path) => (await apiOf(kit).get(`/v1/policies/${path}`)).effective;

async function deploy(kit, model) {
  writeFileSync("model.bpmn", model);
  await kit.deploy("model.bpmn");
}

/** An order that is refunded unless it is shipped within three days. */
function refundedOrder() {
  const [Charge, Refund] = ["Charge", "Refund"].map(echo);
  const Order = Workflow("Order", async (order) => {
    const receipt = await new Charge(order).execute();
    if (await new Wait("Shipped").days(3).execute()) return { status: "shipped" };
    await new Refund(receipt).execute();
    return { status: "cancelled" };
  });
  return { Order, Charge };
}

async function assertLateAfterThreeDays(kit, Order) {
  assert.deepEqual(await resultOf(new Order({ total: 120 })), { receipt: "receipt for 120", late: true });
  assert.equal(kit.elapsed(), 3 * DAY);
}

const SCRIPTS = {
  async "docs/start.md: module.exports"({ kit, play }) {
    await assertLateAfterThreeDays(kit, (await play()).Order);
  },
  async "docs/start.md: node:test"(stage) {
    await playTests(stage, { "./boot": await startBoot() });
  },

  async "docs/node.md: // boot.js"({ kit, play }) {
    await assertLateAfterThreeDays(kit, (await play()).Order);
  },
  async "docs/node.md: whereId"({ play }) {
    const printed = [];
    const console = { log: (...values) => printed.push(values) };
    const { run } = await play({ modules: { "./boot": await nodeBoot() }, console });
    assert.deepEqual(printed, [[run.id, { receipt: "receipt for 120", late: false }]]);
  },
  async "docs/node.md: idempotencyKey"({ play }) {
    const keys = [];
    const charge = async (_, { idempotencyKey, signal }) => {
      if (keys.push(idempotencyKey) < 5) throw new Error("Bad gateway");
      return signal.aborted;
    };
    const { Charge } = await play({ payments: { charge } });
    assert.equal(await resultOf(new Charge({ total: 120 })), false);
    assert.deepEqual(keys, Array(5).fill(keys[0]));
  },
  async "docs/node.md: CardDeclined"({ play }) {
    const Charge = Task("Charge", () => play());
    await assert.rejects(resultOf(new Charge()), { name: "CardDeclined", code: "limit", data: { limit: 1000 } });
  },
  async "docs/node.md: Signup_v1"({ play }) {
    const { Signup } = await play({ oldHandler: async () => "old", newHandler: async () => "new" });
    assert.equal(await resultOf(new Signup()), "new");
  },
  async "docs/node.md: new Sync"({ kit, play }) {
    const { sync, Report } = await play({ handle: async () => {}, Sync: echo("Sync"), account: { id: 7 } });
    await kit.sleep({ days: 1 });
    assert.equal((await sync.status()).state, "paused");
    assert.deepEqual([kit.calls(Report).length, kit.calls("Sync").length], [1, 0]);
  },
  async "docs/node.md: const large"({ kit, play }) {
    const Order = Workflow("Order", async () => (await new Wait("Review").days(1).execute()) !== null);
    const runs = await Promise.all([50, 150].map((total) => new Order({ country: "DE", total }).dispatch()));
    await kit.settle();
    const printed = [];
    await play({ country: "DE", console: { log: (value) => printed.push(value) } });
    assert.deepEqual([printed, await Promise.all(runs.map((run) => run.result()))], [[1], [false, true]]);
  },

  async "docs/testing.md: node:test"(stage) {
    await playTests(stage, { "./order": refundedOrder() });
  },
  async "docs/testing.md: kit.after"({ kit, play }) {
    const run = await new (refundedOrder().Order)({}).dispatch();
    await play({ kit, run });
    assert.deepEqual([await run.result(), kit.elapsed()], [{ status: "shipped" }, 2 * DAY]);
  },
  async "docs/testing.md: kit.timeOut"({ kit, play }) {
    class CardDeclined extends BusinessError {}
    const Charge = Task("Charge", { retry: 5, timeout: 30, handle: payments.charge });
    await play({ kit, Charge, CardDeclined });
    await assert.rejects(resultOf(new Charge(1)), CardDeclined);
    assert.equal(kit.calls(Charge).length, 4);
  },
  async "docs/testing.md: await replay"({ kit, play }) {
    const modules = { "./order": refundedOrder() };
    const run = await new modules["./order"].Order({}).dispatch();
    await run.result();
    mkdirSync("histories");
    await kit.save(run, "histories/order-7.json");
    await play({ modules });
    registry.workflows.clear();
    Workflow("Order", async () => {});
    await assert.rejects(play({ modules }), { name: "ReplayError" });
  },

  async "docs/talking.md: withdraw"({ play }) {
    const { run, receipt } = await play({ Pay: echo("Pay") });
    assert.deepEqual([receipt, await run.query("balance")], [30, 70]);
    await assert.rejects(run.update("withdraw", 71), /Only 70 is left/);
    await run.update("close");
    await run.result();
  },
  async "docs/talking.md: Basket"({ play }) {
    const run = await new (await play()).Basket().dispatch();
    await run.update("add", "tea");
    await assert.rejects(run.update("add", "tea"), { code: "refused" });
    assert.deepEqual([await run.query("items"), await run.result()], [["tea"], ["tea"]]);
  },
  async "docs/ending.md: undo"({ kit, play }) {
    const { Order } = await play({ Charge: echo("Charge"), Refund: echo("Refund"), Ship: echo("Ship") });
    const run = await new Order("order-7").dispatch();
    await kit.settle();
    await run.cancel();
    await assert.rejects(run.result(), pawl.CancelledError);
    assert.deepEqual([kit.calls("Refund"), kit.calls("Ship")], [[["order-7"]], []]);
  },
  async "docs/ending.md: continueAsNew"({ kit, play }) {
    const run = await new (await play()).Account({ balance: 1 }).dispatch({ key: "ada" });
    await run.send("Deposit", { amount: 2, receipt: "x".repeat(5 << 20) });
    await kit.settle();
    const { id } = await run.status();
    assert.notEqual(id, run.id);
    assert.deepEqual((await apiOf(kit).get(`/v1/instances/${id}`)).input, { balance: 3 });
  },
  async "docs/waits.md: monday"({ kit, play }) {
    Wait.timezone("UTC");
    const Sample = Workflow("Sample", () => play({ self: { isPaid: false } }));
    assert.deepEqual(await resultOf(new Sample()), { event: null });
    assert.deepEqual(kit.now(), new Date("2030-01-13T08:30:00Z"));
  },
  async "docs/schedules.md: Reminder"({ kit, play }) {
    const Reminder = Workflow("Reminder", async (user) => user);
    await play({ Reminder, user: "ada" });
    assert.deepEqual([await Reminder.whereId("user-7").result(), kit.elapsed()], ["ada", 3 * DAY]);
  },

  async "docs/agents.md: Transcode"({ kit, play }) {
    const Order = Workflow("Order", async () => {});
    await play({ Order, order: {}, video: "cat.mp4", handle: async () => {} });
    await kit.settle();
    const [{ queue, priority }] = await apiOf(kit).list("/v1/instances?workflow=Order");
    assert.deepEqual([queue, priority, (await policyOf(kit, "task/Transcode")).queue], ["eu", 5, "gpu"]);
  },
  async "docs/distribution.md: fairness"({ kit, play }) {
    const { Charge } = await play({ payments });
    assert.deepEqual(await resultOf(new Charge({ total: 120 })), { charged: 120 });
    const members = Object.keys(await policyOf(kit, "task/Charge"));
    assert.deepEqual(members.sort(), ["concurrency", "dependency", "fairness", "rate"]);
  },
  async "docs/distribution.md: breaker"({ kit, play }) {
    await play({ charge: payments.charge, refund: async () => "refunded" });
    assert.equal(await resultOf(new (Task("Refund"))()), "refunded");
    assert.equal((await policyOf(kit, "dependency/stripe")).breaker.failures, 10);
  },
  async "docs/on-call.md: Version"({ play }) {
    const { CustomerAcquisitionWorkflow } = await play({ acquisition: async () => "old", fixed: async () => "fixed" });
    assert.equal(await resultOf(new CustomerAcquisitionWorkflow()), "fixed");
  },
  async "docs/search.md: setAttributes"({ play }) {
    const Order = Workflow("Order", async () => {});
    await resultOf(new (Workflow("Sample", () => play({ Order, order: { customer: "c-17", total: 120 } })))());
    await assertFound('attributes.customer = "c-17" and attributes.total = 120');
    await assertFound('attributes.stage = "shipped"');
  },
  async "docs/watching.md: Webhook"({ t, kit, play }) {
    const received = [];
    const server = createServer(async (request, response) => {
      received.push({ request, rawBody: await text(request) });
      response.end();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    defer(t, () => server.close().closeAllConnections());
    const { id, secret } = await apiOf(kit).post("/v1/webhooks", { url: `http://127.0.0.1:${server.address().port}` });
    await apiOf(kit).post(`/v1/webhooks/${id}/test`);
    assert.equal((await play({ Webhook, secret, ...received[0] })).message.type, "webhook.test");
  },

  async "docs/bpmn.md: com.shop.Charge"({ kit, play }) {
    await play({ payments });
    await deploy(kit, bpmn.straight("order", bpmn.serviceTask("pay", { "camunda:class": "com.shop.Charge" })));
    assert.deepEqual((await (await kit.start("order", { total: 120 })).result()).receipt, { charged: 120 });
    await assert.rejects((await kit.start("order", { total: 1001 })).result(), /card-declined/);
  },
  async "docs/expressions.md: BpmnError"({ kit, code }) {
    const script = bpmn.scriptTask("sum", { scriptFormat: "javascript" }, tag("script", {}, `<![CDATA[${code}]]>`));
    await deploy(kit, bpmn.straight("order", script));
    const order = { lines: [{ price: 40, count: 3 }] };
    assert.equal((await (await kit.start("order", { order, credit: 200 })).result()).total, 120);
    await assert.rejects((await kit.start("order", { order, credit: 100 })).result(), /no-credit/);
  },
  async "docs/zenaton.md: function*"({ kit, play }) {
    Task("Notify", async () => {});
    await play({ modules: { zenaton: pawl }, payments, appId: "shop", apiToken: "token", appEnv: "test" });
    await kit.sleep({ days: 1 });
    assert.deepEqual(kit.calls("Notify"), [[{ charged: 120 }, true]]);
  },
};

const MODELS = {
  async "docs/distribution.md: pawl.concurrency"({ kit, code }) {
    await deploy(kit, bpmn.straight("order", code));
    const { concurrency, dependency } = await policyOf(kit, "task/charge");
    assert.deepEqual([concurrency, dependency], [{ limit: 2, key: "customer" }, "stripe"]);
  },
  async "docs/search.md: pawl.attributes"({ kit, code }) {
    await deploy(kit, bpmn.model("order", code, bpmn.chain(bpmn.startEvent("start"), bpmn.endEvent("end"))));
    await (await kit.start("order", { customer: "c-17", total: 120 })).result();
    await assertFound('attributes.customer = "c-17" and attributes.total = 120');
  },
};

const assertFound = (filter) => until(async () => (await pawl.count(filter)) === 1, { what: filter });

/** By tests/packages and tests/api/other-languages.slow.test.mjs. */
const PLAYED_ELSEWHERE = ["README.md: // boot.js", "docs/other-languages.md: // boot.js"];

test("every sample has a player", () => {
  assertAllNamed("js", [...Object.keys(SCRIPTS), ...PLAYED_ELSEWHERE]);
  assertAllNamed("xml", Object.keys(MODELS));
});

test("the samples of filters, cron lines and expressions are accepted", async (t) => {
  const kit = await kitFor(t);
  process.chdir(tempDir(t));
  defer(t, () => process.chdir(ROOT));
  const linesOf = (name) => sampleNamed(name, null).code.split("\n");
  for (const filter of linesOf("docs/search.md: task.candidateGroup")) assert.equal(await pawl.count(filter), 0);
  for (const line of linesOf("docs/schedules.md: on weekdays"))
    assert.ok((await apiOf(kit).post("/v1/schedules/preview", { cron: line.split("  ")[0] })).next.length > 0, line);

  const [expression] = linesOf("docs/expressions.md: jsonPath");
  const attributes = { "camunda:expression": expression, "camunda:resultVariable": "dear" };
  await deploy(kit, bpmn.straight("order", bpmn.serviceTask("pick", attributes)));
  const lines = [5, 15].map((price) => ({ price, sku: `sku-${price}` }));
  assert.deepEqual((await (await kit.start("order", { order: { lines } })).result()).dear, ["sku-15"]);
});

for (const [language, players] of Object.entries({ xml: MODELS, js: SCRIPTS }))
  for (const [name, player] of Object.entries(players))
    test(name, async (t) => {
      const { code } = sampleNamed(name, language);
      // Many samples define the same names.
      registry.tasks.clear();
      registry.workflows.clear();
      process.chdir(tempDir(t));
      defer(t, () => process.chdir(ROOT));
      await player({ t, code, kit: await kitFor(t), play: (given) => evaluate(code, given) });
    });
