// Messages and queries by a variable, among so many instances that the server indexes it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bpmn, Camunda, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { inputs, waiter } from "./commands.mjs";

const COUNT = 400;
const PAID = bpmn.message("paid");
const LOCAL = bpmn.straight("local", bpmn.intermediateCatchEvent("wait", inputs({ parcel: "p${n}" }), PAID));

const orderOf = (n) => ({ n, order: `order-${n}`, customer: n % 100, shop: "north" });

async function startMany(camunda, key) {
  const ids = [];
  while (ids.length < COUNT) {
    const started = Array.from({ length: 50 }, (_, index) => camunda.start(key, orderOf(ids.length + index)));
    ids.push(...(await Promise.all(started)).map(({ id }) => id));
  }
  return ids;
}

test("messages and queries by variables", async (t) => {
  const server = await startServer(t);
  const camunda = new Camunda(server);
  await camunda.deploy([waiter("p", PAID), LOCAL]);
  const ids = await startMany(camunda, "p");
  const message = (keys, more) => ({ messageName: "paid", correlationKeys: typed(keys), resultEnabled: true, ...more });
  const reached = async (keys, more) =>
    (await camunda.post("/message", message(keys, more))).map(({ execution }) => execution.processInstanceId).sort();
  const refused = (keys, reason) => rejected(camunda.request("POST", "/message", message(keys)), 400, reason);

  await t.test("a list has one order, before the index and with it", async () => {
    const all = (await camunda.get("/process-instance")).map(({ id }) => id);
    const wanted = all.filter((id) => ids.indexOf(id) % 100 === 7);
    for (let round = 0; round < 2; round++) {
      const variables = [{ name: "customer", operator: "eq", value: 7 }];
      const found = await camunda.post("/process-instance?firstResult=1", { variables });
      assert.deepEqual(
        found.map(({ id }) => id),
        wanted.slice(1),
      );
    }
  });

  await t.test("they follow what is started, changed and ended", async () => {
    await refused({ order: "late" }, /No process definition or execution matches/);
    const { id } = await camunda.start("p", { order: "late" });
    assert.deepEqual(await reached({ order: "late" }), [id]);
    assert.equal((await camunda.get("/task/count", { processVariables: "order_eq_late" })).count, 1);
    await camunda.put(`/process-instance/${ids[1]}/variables/order`, typed({ order: "order-2" }).order);
    await refused({ order: "order-1" }, /No process definition or execution matches/);
    await refused({ order: "order-2" }, /2 executions match/);
    await camunda.delete(`/process-instance/${ids[2]}`);
    assert.deepEqual(await reached({ order: "order-2" }), [ids[1]]);
  });

  await t.test("they compare as a scan does", async () => {
    assert.deepEqual(await reached({ shop: "north", n: { type: "Double", value: 3 } }), [ids[3]]);
    await refused({ n: "4" }, /No process definition or execution matches/);
    await refused({ shop: "north" }, /at least 20 executions match/);
    const customers = ids.filter((_, n) => n % 100 === 5).sort();
    assert.deepEqual(await reached({ customer: 5 }, { all: true }), customers);
    const caseless = { variables: "order_eq_ORDER-6", variableValuesIgnoreCase: true };
    assert.equal((await camunda.get("/process-instance/count", caseless)).count, 1);
  });

  await t.test("another namespace's value does not count", async () => {
    const other = new Camunda(server.in("other"));
    await other.deploy(waiter("p", PAID));
    await other.start("p", orderOf(8));
    assert.equal((await camunda.get("/process-instance/count", { variables: "order_eq_order-8" })).count, 1);
    assert.deepEqual(await reached({ order: "order-8" }), [ids[8]]);
  });

  await t.test("local keys are found, also after a crash", async () => {
    const locals = await startMany(camunda, "local");
    const byParcel = (n) => reached({}, { localCorrelationKeys: typed({ parcel: `p${n}` }) });
    for (const n of [0, 399]) assert.deepEqual(await byParcel(n), [locals[n]]);
    await server.restart({ crash: true });
    for (const n of [1, 398]) assert.deepEqual(await byParcel(n), [locals[n]]);
  });
});
