// The agent's boot file. The driver loads it too, to start the workflows.
const { BusinessError, onQuery, onUpdate, Task, taskContext, Wait, Workflow } = require("pawl");

// Code gives it a number. A model gives it the variables, and takes those that have changed.
const Step = Task("step", async (input) => (typeof input === "number" ? input + 1 : { value: input.value + 1 }));

exports.remote = Workflow.remote;

async function chain({ value, steps }) {
  for (let i = 0; i < steps; i++) value = await new Step(value).execute();
  return value;
}

exports.chain = Workflow("chain", chain);

// It stays open after its steps, so that there is a history to check.
exports.held = Workflow("held", async (input) => (await chain(input)) + (await new Wait("event").execute()).data);

exports.fanout = Workflow("fanout", async ({ value, steps }) => {
  const results = await Promise.all(Array.from({ length: steps }, (_, i) => new Step(value + i).execute()));
  return results.reduce((a, b) => a + b, 0);
});

// With a time limit, as most real waits have, so each parked instance also has a timer.
exports.wait = Workflow("wait", async ({ value }) => value + (await new Wait("event").days(30).execute()).data);

exports.timer = Workflow("timer", async ({ at }) => new Wait().timestamp(at).execute());

exports.counter = Workflow("counter", {
  handle: () => new Wait("event").execute(),
  queries: {
    value() {
      return this.value;
    },
  },
  updates: {
    add: {
      check: (amount) => amount > 0,
      handle(amount) {
        return (this.value += amount);
      },
    },
    async step() {
      return (this.value = await new Step(this.value).execute());
    },
  },
});

exports.closure = Workflow("closure", async ({ value }) => {
  onQuery("value", () => value);
  onUpdate("add", { check: (amount) => amount > 0, handle: (amount) => (value += amount) });
  await new Wait("event").execute();
});

const FailOnce = Task("failOnce", async (value) => {
  if (taskContext().attempt === 1) throw new Error(`Request ${value} failed`);
  return value;
});

exports.flaky = Workflow("flaky", async (value) => new Step(await new FailOnce(value).execute()).execute());

// These two are given policies by the workloads of distribution.js. A call answers with when it began.
exports.call = Task("call", async ({ ms }) => {
  const began = performance.timeOrigin + performance.now();
  await new Promise((resolve) => setTimeout(resolve, ms));
  return began;
});
exports.quick = Task("quick", async () => null);

// The rest give the dashboard something to show: incidents of tasks and of code, and instances that failed.
const Refuse = Task("refuse", async (value) => {
  throw new Error(`The ${["bank", "carrier", "warehouse", "mail server"][value % 4]} refused request ${value}`);
});

exports.outage = Workflow("outage", async ({ value }) => new Refuse(await new Step(value).execute()).execute());

exports.bug = Workflow("bug", async ({ value }) => {
  throw new TypeError(`Cannot handle ${await new Step(value).execute()}`);
});

exports.declined = Workflow("declined", async () => {
  throw new BusinessError("Declined");
});
