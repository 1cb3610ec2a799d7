// Short forms of what the tests of the server do again and again.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

export const MIB = 2 ** 20;
export const UNKNOWN_ID = `${"0".repeat(32)}-1`;

export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const pluck = (items, name) => items.map((item) => item[name]);

/** A namespace that no other test uses. */
export const freshSpace = (server) => server.in(randomUUID());

/** JSON text of exactly this many bytes. */
export const jsonOfSize = (bytes) => `"${"x".repeat(bytes - 2)}"`;

/** Asserts that a request is refused with problem details, and resolves to them. */
export async function refused(request, status, code, detail = /./) {
  const response = await request;
  assert.deepEqual([response.status, response.body?.code], [status, code], response.text.slice(0, 500));
  assert.equal(response.headers["content-type"], "application/problem+json");
  assert.equal(response.body.status, status);
  assert.equal(response.headers["retry-after"], status === 429 || status === 503 ? "1" : undefined);
  assert.match(response.body.detail, detail);
  return response.body;
}

export const tryPost = (api, path, body, headers) => api.request("POST", path, { body, headers });
export const tryGet = (api, path, headers) => api.request("GET", path, { headers });

export const start = (api, workflow, fields) => api.post("/v1/instances", { workflow, ...fields });
export const show = (api, id) => api.get(`/v1/instances/${id}`);
export const steer = (api, id, action) => api.post(`/v1/instances/${id}/${action}`);

/** Waits for a task with this name, and leases it. */
export async function claim(api, name, options) {
  const { items } = await api.post("/v1/tasks/poll", { names: [name], wait: 60, ...options });
  assert.equal(items.length, 1);
  return items[0];
}

/** Makes a task with a `TaskFailed` incident, and resolves to its instance's id. */
export async function failedTask(api, name, message) {
  await api.post("/v1/tasks", { name });
  const task = await claim(api, name);
  await api.post(`/v1/tasks/${task.id}/fail`, { message });
  return task.instance;
}

/** The entries of one type in an instance's history. */
export async function entries(api, id, type) {
  return (await api.history(id)).filter((entry) => entry.type === type);
}

/** A workflow's counts by state, without those that are zero. */
export async function countsOf(api, workflow) {
  const { counts } = (await api.list("/v1/workflows")).find(({ name }) => name === workflow) ?? { counts: {} };
  return Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
}
