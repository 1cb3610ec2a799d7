// What an operator does and looks at, for the tests' workflow "W".
import assert from "node:assert/strict";
import { until } from "../support/index.mjs";
import { countsOf } from "../support/shortcuts.mjs";

export const switchWorkflow = (api, action) => api.post(`/v1/workflows/${action}`, { workflow: "W" });

export const workflowOf = async (api, workflow) =>
  (await api.list("/v1/workflows")).find(({ name }) => name === workflow);

export const isPaused = async (api, workflow) => (await workflowOf(api, workflow)).paused;

/** Resolves once `read` gives `expected`. */
export function untilEqual(read, expected) {
  return until(async () => (assert.deepEqual(await read(), expected), true), { what: JSON.stringify(expected) });
}

export const untilCounts = (api, counts) => untilEqual(() => countsOf(api, "W"), counts);

export const untilJobsEnd = (api) => until(async () => (await api.list("/v1/jobs")).every((job) => job.finishedAt));
