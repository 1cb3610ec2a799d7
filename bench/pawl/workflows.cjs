// The agent's boot file. The driver loads it too, to start the workflows.
const { Task, Wait, Workflow } = require("pawl");

const Step = Task("step", async (value) => value + 1);

exports.chain = Workflow("chain", async ({ value, steps }) => {
  for (let i = 0; i < steps; i++) value = await new Step(value).execute();
  return value;
});

exports.fanout = Workflow("fanout", async ({ value, steps }) => {
  const results = await Promise.all(Array.from({ length: steps }, (_, i) => new Step(value + i).execute()));
  return results.reduce((a, b) => a + b, 0);
});

// With a time limit, as most real waits have, so each parked instance also has a timer.
exports.wait = Workflow("wait", async ({ value }) => value + (await new Wait("event").days(30).execute()).data);
