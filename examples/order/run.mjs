import { Order } from "./workflow.mjs";

async function place(order, afterwards) {
  const run = await new Order(order).dispatch({ key: order.id });
  await afterwards?.(Order.whereId(order.id));
  console.log(`${order.id} ->`, await run.result());
}

// The event may well arrive before the workflow waits for it. It is kept until then.
await place({ id: "order-1", items: ["kettle", "teapot"], total: 120, country: "DE" }, (order) =>
  order.send("Shipped", { carrier: "DHL" }),
);
await place({ id: "order-2", items: ["piano"], total: 9000, country: "FR" });
await place({ id: "order-3", items: ["parka"], total: 300, country: "AQ" });
