// One instance of the process "p" in a namespace of its own, and short forms of what a test does with it.
import assert from "node:assert/strict";
import { Camunda, typed } from "../support/camunda.mjs";
import { leaves } from "./flows.mjs";

export async function startScene(server, files, variables) {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(files);
  const started = await camunda.start("p", variables, { withVariablesInReturn: true });
  const { id } = started;
  return {
    camunda,
    id,
    started,
    at: async (...expected) => assert.deepEqual(await leaves(camunda, id), expected),
    complete: (task, given) => camunda.complete(id, task, given),
    message: (messageName) => camunda.post("/message", { messageName }),
    set: (given) => camunda.post(`/process-instance/${id}/variables`, { modifications: typed(given) }),
    variables: () => camunda.variables(id),
    list: (path, query) => camunda.get(path, { processInstanceId: id, ...query }),
    state: async () => (await camunda.get(`/history/process-instance/${id}`)).state,
  };
}
