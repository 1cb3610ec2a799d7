const { BusinessError, Task, Wait, Workflow } = require("pawl");

const failed = new Set();
const FailOnce = Task("FailOnce", async (message) => {
  if (!failed.has(message)) {
    failed.add(message);
    throw new Error(message);
  }
  return "mended";
});

Workflow("Echo", async (input) => input);
Workflow("Listen", async () => (await new Wait("Go").execute()).data);
Workflow("Stumble", async (message) => new FailOnce(message).execute());
Workflow("Decline", async () => {
  throw new BusinessError("card declined");
});
