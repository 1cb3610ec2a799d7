// Requests to /v1 and /engine-rest in the page's namespace.
import { caller } from "../access/caller";
import { capitalised } from "../format";
import { NAMESPACE, withQuery, type Query } from "../navigation/location";
import { parseExactly, writeBody, type Body } from "./json";
import { noteMissing } from "./missing";
import type { List } from "./types";

export class Problem extends Error {
  /** `status` is 0 if no answer came. */
  constructor(
    readonly status: number,
    detail: string,
    readonly body: Record<string, unknown> = {},
  ) {
    super(capitalised(detail));
  }

  /** The same request may succeed later, and may have applied already. */
  get isPassing() {
    return this.status === 0 || this.status === 503;
  }
}

/** Only these answers carry users' values, and their own numbers are all small integers. */
const HAS_VALUES = /^\/v1\/(instances|events|schedules)|^\/engine-rest\/.*(variable|form-fields)/;

/** A header is bytes, one for each character. */
const NAMESPACE_HEADER = String.fromCharCode(...new TextEncoder().encode(NAMESPACE));

async function request<Answer>(url: string, init: RequestInit & { headers?: Record<string, string> }): Promise<Answer> {
  let response: Response;
  let text: string;
  try {
    const headers = { ...init.headers, "Pawl-Namespace": NAMESPACE_HEADER };
    response = await fetch(url, { ...init, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Problem(0, "The server cannot be reached.");
  }
  noteMissing(response.headers.get("Pawl-Missing-Partitions"));
  if (response.status === 401) caller.set("logged out");
  if (response.status === 204) return undefined as Answer;
  if (response.ok) return (HAS_VALUES.test(url) ? parseExactly(text) : JSON.parse(text)) as Answer;
  const body = response.headers.get("Content-Type")?.endsWith("json") ? JSON.parse(text) : {};
  throw new Problem(response.status, body.detail ?? body.message ?? `The answer was ${response.status}.`, body);
}

export function get<Answer>(path: string, query: Query = {}, signal?: AbortSignal): Promise<Answer> {
  return request(withQuery(path, query), { signal });
}

/** Follows a list's cursors until it has `limit` items or has ended, since a page can be short. */
export async function getList<Item>(path: string, query: Query, limit: number, signal?: AbortSignal) {
  const list: List<Item> = { items: [], next: null };
  do {
    const paging = { cursor: list.next ?? query.cursor, limit: Math.min(limit - list.items.length, 1000) };
    const page = await get<List<Item>>(path, { ...query, ...paging }, signal);
    list.items.push(...page.items);
    list.next = page.next;
    list.total = page.total;
  } while (list.next !== null && list.items.length < limit);
  return list;
}

/** The Idempotency-Key of each request whose outcome is not known, so that a second click cannot apply it twice. */
const unsettled = new Map<string, string>();
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function post<Answer>(path: string, fields: Body = {}, signal?: AbortSignal): Promise<Answer> {
  const body = writeBody(fields);
  const identity = path + body;
  const key = unsettled.get(identity) ?? newKey();
  unsettled.delete(identity);
  try {
    const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
    return await request(path, { method: "POST", body, headers, signal });
  } catch (error) {
    if (error instanceof Problem && (error.isPassing || error.status === 504)) unsettled.set(identity, key);
    throw error;
  }
}

function write<Answer>(method: string, path: string, fields: Body, signal?: AbortSignal): Promise<Answer> {
  return request(path, { method, body: writeBody(fields), headers: { "Content-Type": "application/json" }, signal });
}

export const put = <Answer>(path: string, fields: Body, signal?: AbortSignal) =>
  write<Answer>("PUT", path, fields, signal);
export const patch = <Answer>(path: string, fields: Body) => write<Answer>("PATCH", path, fields);

/** For what is harmless to repeat: a deletion, or files that are deployed only if they have changed. */
export function send<Answer>(method: "POST" | "DELETE", path: string, body?: FormData, headers = {}): Promise<Answer> {
  return request(path, { method, body, headers: { ...headers, "Idempotency-Key": newKey() } });
}

export const instanceUrl = (id: string, part?: string) =>
  `/v1/instances/${encodeURIComponent(id)}${part ? `/${part}` : ""}`;
