import { Task, Workflow } from "pawl";

const Double = Task("Double", async (value) => value * 2);
export const Child = Workflow("Child", async (value) => Double(value).execute());

export const Family = Workflow("Family", async (children) => {
  let sum = 0;
  for (let i = 1; i <= children; i++) sum += await Child(i).execute();
  return sum;
});
