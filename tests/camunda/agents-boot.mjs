// What agents.test.mjs has a Node agent serve.
import { BusinessError, Task, taskContext, Wait, Workflow } from "pawl";

Task("double", async ({ n }) => ({ n: n * 2 }));
Task("com.example.Greeter", async ({ greeting, name }) => ({ text: `${greeting}, ${name}` }));
Task("archiver", async ({ text }) => ({ archived: text.length }));
Task("http-connector", async ({ url }) => ({ response: `got ${url}`, statusCode: 200 }));
Task("prices.of", async ({ arguments: [item, count] }) => item.length * count);
Task("rules.allow", async ({ arguments: [price] }) => price < 100);
Task("com.example.Audit", async ({ trail, mark }) => ({ trail: trail + mark }));

Task("types", async (variables) => ({
  seen: [variables.date instanceof Date, Buffer.from(variables.bytes).toString(), variables.json.a, variables.list],
  date: new Date(variables.date.getTime() + 1000),
  bytes: Buffer.from("out"),
  long: 2n ** 62n,
}));

Task("work", async ({ failures }) => {
  if (failures === undefined) throw new BusinessError("Not today", { code: "refused" });
  const { attempt } = taskContext();
  if (attempt <= failures) throw new Error(`Attempt ${attempt} failed`);
  return { attempt };
});

const Outside = Task.remote("outside");

Workflow("Quote", async ({ amount }) => {
  if (amount < 0) throw new BusinessError("No debts", { code: "refused" });
  if (amount === 0) await new Wait("Never").execute();
  return { quote: (await new Outside({ amount }).execute()).total };
});

const Approval = Workflow.remote("approval");

Workflow("Purchase", async ({ key, ...variables }) => {
  const outcome = new Approval(variables).execute({ key });
  await Approval.whereId(key).send("Approved", { by: "boss" });
  return outcome.catch((error) => ({ failed: error.code ?? error.name }));
});

Task("names", async (variables) => ({ names: Object.keys(variables).sort().join(" ") }));

Task("quote", async ({ text }) => {
  throw new Error(text);
});
