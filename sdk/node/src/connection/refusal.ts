import type { IncomingMessage } from "node:http";
import { ExternalZenatonError, InternalZenatonError, type ZenatonError } from "../errors";
import type { Settings } from "./settings";

const LONGEST_RETRY_AFTER_MS = 300_000;
/** A shorter token is a placeholder, and hiding it would garble words. */
const SHORTEST_SECRET = 8;

const waits = new WeakMap<object, number>();

/** For how long the server that gave this error wants to be left alone. */
export function retryAfterMs(error: unknown): number {
  return (error instanceof Error && waits.get(error)) || 0;
}

/** The error for an HTTP answer. An ExternalZenatonError means that trying again will not help. */
export function refusal(response: IncomingMessage, body: string, { token }: Settings, preface = ""): ZenatonError {
  const status = response.statusCode ?? 500;
  let problem: { detail?: unknown; code?: string } | null = null;
  try {
    problem = JSON.parse(body) as { detail?: unknown; code?: string } | null;
  } catch {
    // A proxy, or another program on that port, answers in its own way.
  }
  const detail = typeof problem?.detail === "string" ? problem.detail : body;
  const advice = status === 401 ? ` (${token ? "check" : "set"} PAWL_TOKEN)` : "";
  const Type = status < 500 && status !== 408 && status !== 429 ? ExternalZenatonError : InternalZenatonError;
  const error = new Type(
    preface + (token && token.length >= SHORTEST_SECRET ? detail.replaceAll(token, "[token]") : detail) + advice,
  );
  const after = response.headers["retry-after"] ?? "0";
  const wait = /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
  if (wait > 0) waits.set(error, Math.min(wait, LONGEST_RETRY_AFTER_MS));
  return Object.assign(error, { status, code: problem?.code });
}
