// Does what a test file does, and prints the milliseconds of each part as JSON.
const began = performance.now();
const { startKit } = require("pawl/testing");
const { Task, Wait, Workflow } = require("pawl");
const loading = performance.now() - began;

const DAYS = 30;
const Step = Task("step", async (value) => value + 1);
const Month = Workflow("month", async () => {
  let value = 0;
  while (value < DAYS) {
    await new Wait().days(1).execute();
    value = await new Step(value).execute();
  }
  return value;
});

async function oneTest() {
  const first = performance.now();
  const kit = await startKit();
  const ready = performance.now();
  const start = kit.now();
  await (await new Month().dispatch()).result();
  const done = performance.now();
  const days = (kit.now() - start) / 86_400_000;
  await kit.stop();
  return { start: ready - first, run: done - ready, days };
}

(async () => console.log(JSON.stringify({ loading, first: await oneTest(), next: await oneTest() })))();
