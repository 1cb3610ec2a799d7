import { condition, defineSignal, proxyActivities, setHandler } from "@temporalio/workflow";

const { step } = proxyActivities({ startToCloseTimeout: "5 minutes" });

export async function chain({ value, steps }) {
  for (let i = 0; i < steps; i++) value = await step(value);
  return value;
}

export async function fanout({ value, steps }) {
  const results = await Promise.all(Array.from({ length: steps }, (_, i) => step(value + i)));
  return results.reduce((a, b) => a + b, 0);
}

export async function wait({ value }) {
  let event;
  setHandler(defineSignal("event"), (received) => void (event = received));
  await condition(() => event !== undefined);
  return value + event;
}
