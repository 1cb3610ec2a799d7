// An agent serves every task and workflow that this file defines or loads.
const { Task, Wait, Workflow } = require("pawl");

// A task does the real work, and can be retried if it throws.
const Charge = Task("Charge", async (order) => `receipt for ${order.total}`);

// A workflow decides what comes next. Each step is recorded, so it goes on after any restart.
const Order = Workflow("Order", async (order) => {
  const receipt = await new Charge(order).execute();
  const shipped = await new Wait("Shipped").days(3).execute(); // null after three days
  return { receipt, late: shipped === null };
});

module.exports = { Charge, Order };
