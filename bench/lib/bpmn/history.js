// Checks what an engine's history says of the instances that a workload ran.
import { check } from "../load.js";

export async function checkFinished(rest, processDefinitionKey, expected) {
  const count = await rest.count("/history/process-instance", { processDefinitionKey, finished: true });
  check(`the count of finished ${processDefinitionKey} instances`, count, expected);
}

/** The last values that an instance's variables of that name had, in any scope. */
export async function valuesOf(rest, processInstanceId, variableName) {
  return (await rest.get("/history/variable-instance", { processInstanceId, variableName })).map(({ value }) => value);
}

/** The ids of the activities that an instance has been through, in order and with spaces between. */
export async function pathOf(rest, processInstanceId) {
  const query = { processInstanceId, sortBy: "occurrence", sortOrder: "asc" };
  return (await rest.get("/history/activity-instance", query)).map(({ activityId }) => activityId).join(" ");
}
