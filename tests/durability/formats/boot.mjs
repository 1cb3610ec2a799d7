// The code that the stores in this folder were made with. It must not change.
import { Task, taskContext, Wait, Workflow } from "pawl";

const Double = Task("Double", async (value) => value * 2);
const FailOnce = Task("FailOnce", async () => {
  if (taskContext().attempt === 1) throw Object.assign(new Error("Attempt 1 failed"), { stack: "no stack" });
  return "mended";
});

export const Waiting = Workflow("Waiting", async ({ steps, padding = "" }) => {
  let sum = padding.length;
  for (let i = 1; i <= steps; i++) sum += await Double(i).execute();
  return sum + (await Wait("Go").years(500).execute()).data;
});

export const Parent = Workflow("Parent", async () => Waiting({ steps: 1 }).execute({ key: "child" }));
export const Stuck = Workflow("Stuck", async () => FailOnce().execute());
