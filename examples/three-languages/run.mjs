// Bills three customers, stands in for the person who reviews a bill, and prints how each ends.
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Workflow } from "pawl";

const server = process.env.PAWL_URL?.split(",")[0] || "http://127.0.0.1:7295";
const read = (path) => readFile(new URL(path, import.meta.url), "utf8");

async function call(path, options) {
  const response = await fetch(server + path, options);
  if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
  return response.status === 204 ? null : response.json();
}

async function review(id) {
  let task;
  while (!([task] = await call(`/engine-rest/task?processInstanceId=${id}`))[0]) await sleep(50);
  console.log(`A person is asked: ${task.name}`);
  const headers = { "content-type": "application/json" };
  await call(`/engine-rest/task/${task.id}/complete`, { method: "POST", headers, body: "{}" });
}

// A model can call a workflow once an agent has served it.
while (!(await call("/v1/workflows")).items.some(({ name }) => name === "MeterBill")) await sleep(50);

const form = new FormData();
form.set("file", new Blob([await read("billing.bpmn")]), "billing.bpmn");
await call("/v1/deployments", { method: "POST", body: form });

for (const customer of ["ada", "grace", "linus"]) {
  const upload = JSON.parse(await read(`uploads/${customer}.json`));
  const run = await Workflow.remote("billing")(upload).dispatch({ key: customer });
  if (customer === "grace") await review(run.id);
  console.log((await run.result()).outcome);
}
