// Adds 1 to `value`, on Camunda's JavaScript client.
import { Client, Variables } from "camunda-external-task-client-js";

const baseUrl = `${process.env.PAWL_URL}/engine-rest`;
const client = new Client({ baseUrl, maxTasks: 100, asyncResponseTimeout: 30_000, interval: 0 });

client.subscribe("outside", ({ task, taskService }) =>
  taskService.complete(task, new Variables().set("value", task.variables.get("value") + 1)),
);
