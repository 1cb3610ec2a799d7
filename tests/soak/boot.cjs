// The code that the soak's agents serve.
const { setFlagsFromString } = require("node:v8");
const { runInNewContext } = require("node:vm");
const { BusinessError, Parallel, Task, Wait, Workflow, setAttributes, taskContext } = require("pawl");

const Double = Task("Double", (n) => 2 * n);
const Flaky = Task("Flaky", {
  retry: { attempts: 5, backoff: 0.05 },
  handle(n) {
    if (taskContext().attempt === 1) throw new Error(`The first attempt at ${n} fails`);
    return n + 1;
  },
});
const Decline = Task("Decline", (n) => {
  throw new BusinessError(`${n} is declined`);
});
const Broken = Task("Broken", (n) => {
  if (taskContext().attempt === 1) throw new Error(`${n} needs an operator`);
  return n;
});
const Child = Workflow("Child", (n) => new Double(n).execute());

exports.Steps = Workflow("Steps", async (n) => {
  const [doubled, ofChild] = await Parallel(new Double(n), new Child(n)).execute();
  await new Wait().seconds(1).execute();
  return new Double(doubled + ofChild).execute();
});
exports.Retried = Workflow("Retried", (n) => new Flaky(n).execute());
exports.Declined = Workflow("Declined", (n) => new Decline(n).execute());
exports.Stuck = Workflow("Stuck", (n) => new Broken(n).execute());
exports.Echo = Workflow("Echo", (value) => value);
exports.Cart = Workflow("Cart", {
  init(n) {
    this.total = n;
  },
  queries: {
    total() {
      return this.total;
    },
  },
  updates: {
    add(n) {
      return (this.total += n);
    },
  },
  async handle() {
    setAttributes({ stage: "open" });
    const { data } = await new Wait("Paid").days(1).execute();
    return this.total + data;
  },
});

// The agent that is measured answers SIGUSR2 with the bytes that it holds after a full collection.
if (process.env.SOAK_REPORTS_HEAP) {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  process.on("SIGUSR2", () => {
    collect();
    const { heapUsed, external } = process.memoryUsage();
    console.log(`heap ${heapUsed + external}`);
  });
}
