// The kit runs the real engine on a clock that skips waits.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { startKit } = require("pawl/testing");
const { Order } = require("./boot");

test("an order that is never shipped is late", async (t) => {
  const kit = await startKit();
  t.after(() => kit.stop());

  const run = await new Order({ total: 120 }).dispatch();
  assert.deepEqual(await run.result(), { receipt: "receipt for 120", late: true });
});
