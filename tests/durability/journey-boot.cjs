// A workflow with every kind of step. Each run of a task leaves a line in the file $JOURNEY_LOG.
const { randomUUID } = require("node:crypto");
const { appendFileSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Parallel, Task, Wait, Workflow } = require("pawl");

// A step of a later stage starts only after all steps of the earlier ones are recorded.
const Step = Task("Step", async function ({ journey, stage, value }) {
  const { idempotencyKey, attempt } = this.context;
  const mark = randomUUID();
  appendFileSync(process.env.JOURNEY_LOG, `${JSON.stringify({ journey, stage, idempotencyKey, attempt, mark })}\n`);
  if (journey % 4 === 0) await sleep(journey % 30);
  return { value: value + stage, mark };
});

const Leg = Workflow("Leg", async ({ journey, value }) => new Step({ journey, stage: 3, value }).execute());

exports.Journey = Workflow("Journey", async (journey) => {
  const first = await new Step({ journey, stage: 1, value: journey }).execute();
  const pair = await Parallel(
    [1, 2].map((factor) => new Step({ journey, stage: 2, value: first.value * factor })),
  ).execute();
  await new Wait().seconds((journey % 5) / 20).execute();
  const event = await new Wait("Go").execute();
  const leg = await new Leg({ journey, value: pair[0].value + pair[1].value + event.data }).execute();
  const last = await new Step({ journey, stage: 4, value: leg.value }).execute();
  return { value: last.value, marks: [first, ...pair, leg, last].map(({ mark }) => mark) };
});
