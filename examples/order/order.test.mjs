// Run it with: PAWL_BIN=build/pawl node --test examples/order/order.test.mjs
import assert from "node:assert/strict";
import { afterEach, beforeEach, test } from "node:test";
import { replay, startKit } from "pawl/testing";
import { BookCarrier, CardDeclined, Charge, Refund } from "./tasks.mjs";
import { Order } from "./workflow.mjs";

const order = { id: "order-1", items: ["kettle"], total: 120, country: "DE" };
const names = (steps) => steps.map((step) => step.name ?? step.kind);

let kit;
beforeEach(async () => (kit = await startKit({ time: "2030-01-01T00:00:00Z" })));
afterEach(() => kit.stop());

test("an order that is shipped on the second day is kept", async () => {
  kit.replace(Charge, ({ total }) => ({ payment: "payment-1", amount: total }));
  const run = await new Order(order).dispatch();
  await kit.sleep({ days: 2 });
  await run.send("Shipped", { carrier: "DHL" });

  assert.deepEqual(await run.result(), { status: "shipped", carrier: "DHL", charged: 120 });
  assert.deepEqual(kit.calls(Refund), []);
});

test("after three days it is refunded, and its history replays", async () => {
  const run = await new Order(order).dispatch();

  assert.equal((await run.result()).status, "cancelled");
  assert.deepEqual(kit.now(), new Date("2030-01-04T00:00:00Z"));
  assert.deepEqual(names(await kit.steps(run)), [
    "ReserveStock",
    "Charge",
    "BookCarrier",
    "wait",
    "Refund",
    "ReleaseStock",
  ]);
  await replay(await kit.save(run));
});

test("a charge is tried again, and a declined card releases the stock", async () => {
  kit
    .timeOut(Charge, { times: 1 })
    .fail(Charge, "Bad gateway", { times: 1 })
    .fail(Charge, new CardDeclined("Declined"));
  const run = await new Order(order).dispatch();

  assert.deepEqual(await run.result(), { status: "cancelled", reason: "Declined" });
  const [, charge, ...rest] = await kit.steps(run);
  assert.equal(charge.attempts, 3);
  assert.deepEqual(names(rest), ["ReleaseStock"]);
});

test("an outage of the carrier is an incident, which a retry ends", async () => {
  kit.fail(BookCarrier, "The carrier is down");
  const run = await new Order(order).dispatch();
  await assert.rejects(run.result(), { code: "stuck", message: /BookCarrier: The carrier is down/ });

  await kit.restore(BookCarrier).retry(run);
  await run.send("Shipped", { carrier: "UPS" });
  assert.equal((await run.result()).status, "shipped");
});
