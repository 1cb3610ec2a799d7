// The little of the HTTP API that the story needs.
import { setTimeout as sleep } from "node:timers/promises";
import { WORKFLOW } from "./leads.js";

export const SERVER = process.env.PAWL_URL?.split(",")[0] || "http://127.0.0.1:7295";

/** A GET, or with a body a POST. */
export async function call(path, body) {
  const headers = { "Pawl-Namespace": process.env.PAWL_NAMESPACE || "default" };
  const request = { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) };
  const response = await fetch(new URL(path, SERVER), request).catch((cause) => {
    throw new Error(`No server answered at ${SERVER}. Start one with "pawl serve", or set PAWL_URL.`, { cause });
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

export async function until(isDone) {
  while (!(await isDone())) await sleep(50);
}

export async function countOf(state) {
  const { items } = await call("/v1/workflows");
  return items.find(({ name }) => name === WORKFLOW)?.counts[state] ?? 0;
}

export function untilWaiting(id) {
  return until(async () => (await call(`/v1/instances/${id}`)).waitingFor.some(({ type }) => type === "event"));
}
