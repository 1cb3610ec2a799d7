// BPMN orders and operators' acts, while the server crashes, stops and loses its disk.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fetchBody } from "../camunda/external.mjs";
import { boundary, compute, repeated } from "../camunda/flows.mjs";
import { bpmn, Camunda, multipart, tag, typed } from "../support/camunda.mjs";
import { seededRandom, until } from "../support/index.mjs";
import { pluck, range } from "../support/shortcuts.mjs";
import { startOnFaultyDisk } from "./faulty-disk.mjs";

const UPSETS = 12;
const ASYNC = { "camunda:asyncBefore": true, "camunda:asyncAfter": true };
const NOTE = "n".repeat(70_000);
const PASS = bpmn.extensions(tag("camunda:in", { variables: "all" }));

const MODELS = bpmn.definitions(
  bpmn.process(
    "order",
    bpmn.chain(
      bpmn.startEvent("start"),
      bpmn.external("reserve", "work"),
      bpmn.callActivity("pay", { calledElement: "payment", ...ASYNC }, PASS, repeated({ count: 2 })),
      bpmn.intermediateCatchEvent("shipped", bpmn.message("shipped")),
      compute("check", "${poison ? missing : 1}", "checked"),
      bpmn.intermediateThrowEvent(
        "tell",
        bpmn.extensions(tag("camunda:in", { variables: "all" })),
        bpmn.signal("done"),
      ),
      bpmn.endEvent("end"),
    ),
    bpmn.chain(boundary("late", "reserve", bpmn.timer("P1D")), "end"),
  ),
  bpmn.process(
    "payment",
    bpmn.chain(
      bpmn.startEvent("begin"),
      bpmn.intermediateCatchEvent("pause", bpmn.timer("PT0.01S")),
      bpmn.external("charge", "work"),
    ),
  ),
  bpmn.process("audit", bpmn.chain(bpmn.startEvent("told", bpmn.signal("done")), bpmn.task("file", ASYNC))),
);

test("orders finish, and each step counts once, whatever happens to the server", async (t) => {
  const random = seededRandom(7);
  const { server, disk } = await startOnFaultyDisk(t);
  const camunda = new Camunda(server);
  const { definitions } = await camunda.deploy(MODELS);
  const attempt = (...request) => camunda.request(...request).catch(() => ({ status: 503 }));
  const insist = (method, path, body, headers) =>
    until(async () => {
      const answer = await attempt(method, path, body, headers);
      return answer.status !== 503 && answer;
    });

  const orders = [];
  const completed = new Set();
  let isOpen = true;
  let isOver = false;
  async function customer(number) {
    for (let count = 0; isOpen; count++) {
      const businessKey = `customer-${number}`;
      const variables = typed({ poison: false, note: count % 3 === 0 ? NOTE : "" });
      const once = (name) => ({ "idempotency-key": `${name}-${number}-${count}` });
      const path = "/process-definition/key/order/start";
      const { status, text, body } = await insist("POST", path, { businessKey, variables }, once("start"));
      assert.equal(status, 200, text);
      orders.push(body.id);
      const ship = async (poison) => {
        const message = {
          messageName: "shipped",
          businessKey,
          processVariables: { ...variables, ...typed({ poison }) },
        };
        return (await insist("POST", "/message", message, once(`ship-${poison}`))).status;
      };
      await until(async () => (await ship(true)) === 500);
      await until(async () => (await ship(false)) === 204);
    }
  }
  async function worker(workerId) {
    const topic = { topicName: "work", lockDuration: 500 };
    if (workerId === "choosy") topic.processDefinitionKeyIn = ["order", "payment"];
    while (!isOver) {
      const done = new Set(completed);
      const fetch = fetchBody(topic, { workerId, maxTasks: 3, asyncResponseTimeout: 200 });
      for (const { id } of (await insist("POST", "/external-task/fetchAndLock", fetch)).body) {
        assert.ok(!done.has(id), `seed ${random.seed}: ${id} was handed out after its completion`);
        const verb = random.pick(["complete", "complete", "complete", "failure", "unlock"]);
        const { status } = await attempt("POST", `/external-task/${id}/${verb}`, { workerId, retries: 1 });
        if (status === 204 && verb === "complete") completed.add(id);
      }
    }
  }
  async function operator() {
    const processDefinitionId = definitions.find(({ key }) => key === "order").id;
    const acts = [
      async () => {
        for (const suspended of [true, false])
          await insist("PUT", "/process-instance/suspended", { processDefinitionId, suspended });
      },
      async () => {
        for (const suspended of [true, false])
          await insist("PUT", "/job/suspended", { processDefinitionId, suspended });
      },
      () => attempt("PUT", "/external-task/retries", { retries: 2, externalTaskQuery: { topicName: "work" } }),
      async () => {
        const { body, headers } = multipart({ "p.bpmn": bpmn.straight("spare", bpmn.userTask("wait")) });
        const deployed = await attempt("POST", "/deployment/create", body, headers);
        if (deployed.status !== 200) return;
        await attempt("POST", "/process-definition/key/spare/start", {});
        await insist("DELETE", `/deployment/${deployed.body.id}?cascade=true`);
      },
    ];
    while (isOpen)
      await random
        .pick(acts)()
        .then(() => sleep(30));
  }
  async function upset() {
    const faultFor = (fault) => async () => {
      disk.suffer(fault);
      await sleep(100);
      if (random.below(2) === 0)
        return server
          .kill()
          .then(disk.recover)
          .then(() => server.start());
      disk.recover();
    };
    const upsets = [
      () => server.restart({ crash: true }),
      () => server.restart(),
      faultFor("full"),
      faultFor("sync-fails"),
    ];
    for (let count = 0; count < UPSETS; count++) {
      await sleep(300 + random.below(300));
      await upsets[count % upsets.length]();
    }
  }

  const workers = Promise.all(["plain", "choosy"].map(worker));
  try {
    const load = Promise.all([upset().finally(() => (isOpen = false)), operator(), ...range(8).map(customer)]);
    await Promise.race([load, workers]);
  } finally {
    isOver = true;
  }
  await workers;

  await camunda.untilListed("/process-instance", { processDefinitionKeyIn: "order,payment,audit" }, 0);
  const count = async (path, query) => (await camunda.get(`/history/${path}/count`, query)).count;
  assert.deepEqual(
    pluck(await camunda.get("/history/process-instance", { processDefinitionKey: "order" }), "id").sort(),
    orders.sort(),
  );
  for (const [activityId, each] of Object.entries({ reserve: 1, charge: 2, check: 1, file: 1 }))
    assert.equal(await count("activity-instance", { activityId }), each * orders.length, activityId);
  for (const { id } of definitions) assert.deepEqual(await camunda.get(`/process-definition/${id}/statistics`), []);
  for (const path of ["/job", "/external-task", "/incident"]) assert.deepEqual(await camunda.get(path), []);
  for (const id of orders.slice(0, 20)) await server.history(id);
  t.diagnostic(`${orders.length} orders`);
});
