import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { get } from "../connection/http";
import { retryAfterMs } from "../connection/refusal";
import type { Settings } from "../connection/settings";
import { UntrustedError } from "../connection/trust";
import { ExternalZenatonError, InternalZenatonError, InvalidArgumentError, ZenatonError } from "../errors";
import type { Attributes } from "../jobs/attributes";
import { decodeListing } from "../values/decode";
import { refuseInWorkflow, type Status } from "./handle";
import { currentSession, held } from "./session";

const PAGE_SIZE = 1000;
const PATIENCE_SECONDS = 10;
const PAUSE_MS = 250;

export type Scalar = string | number | bigint | boolean | Date | null;

/** An instance as a search found it. An input or a result of over 64 KiB is `{ $pawl: "omitted", bytes }`. */
export interface Found<Input = unknown, Result = unknown> extends Status {
  input: Input;
  /** Null until it has completed. */
  result: Result | null;
  attributes: Attributes;
  startedAt: Date;
  finishedAt: Date | null;
}

export interface SearchOptions {
  /** A field, with a `-` before it for the greatest first. The default is `-startedAt`. */
  sort?: string;
  /** The default is all of them. */
  limit?: number;
}

type Item = Omit<Found, "startedAt" | "finishedAt"> & { startedAt: string; finishedAt: string | null };

interface Answer {
  items: Item[];
  next: string | null;
  total: number;
  missing?: { partitions: string };
}

type Reader = (text: string) => unknown;

function literal(value: unknown): string {
  if (Array.isArray(value)) return `(${value.map(literal).join(", ")})`;
  if (typeof value === "string") return JSON.stringify(value);
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  if (value === null || typeof value === "boolean" || typeof value === "bigint" || Number.isFinite(value))
    return String(value as number);
  throw new InvalidArgumentError("A filter takes strings, finite numbers, booleans, dates, null and arrays of them");
}

/** Puts values into a filter so that none can change its meaning: `` filter`key in ${keys} and startedAt > ${date}` ``. */
export function filter(parts: TemplateStringsArray, ...values: (Scalar | readonly Scalar[])[]): string {
  return String.raw(parts, ...values.map((value) => ` ${literal(value)} `));
}

async function askOne(url: string, settings: Settings, target: string, read: Reader): Promise<Answer> {
  const body = read(await get(url, settings, target)) as Answer;
  if (body.missing) throw new InternalZenatonError(`The partitions ${body.missing.partitions} cannot be reached`);
  return body;
}

/** Takes the addresses in turn until one gives a whole answer or a refusal. */
async function ask(
  settings: Settings,
  path: string,
  query: Record<string, string>,
  read: Reader = decodeListing,
): Promise<Answer> {
  const { urls, timeout = PATIENCE_SECONDS } = settings;
  const deadline = performance.now() + timeout * 1000;
  let failures: unknown[] = [];
  for (let place = randomInt(urls.length); ; place++) {
    const url = urls[place % urls.length] as string;
    try {
      return await held(askOne(url, settings, `${path}?${new URLSearchParams(query).toString()}`, read));
    } catch (cause) {
      if (cause instanceof ExternalZenatonError) throw cause;
      if (failures.push(cause) < urls.length) continue;
      const wait = Math.max(...failures.map(retryAfterMs));
      if (performance.now() + wait >= deadline || failures.every((failure) => failure instanceof UntrustedError))
        throw cause instanceof ZenatonError ? cause : new InternalZenatonError(`No answer from ${url}`, { cause });
      failures = [];
      await sleep(Math.max(wait, PAUSE_MS));
    }
  }
}

function checkFilter(call: string, q: unknown): void {
  refuseInWorkflow(call);
  if (typeof q !== "string") throw new InvalidArgumentError(`${call} needs a filter, as a string`);
}

/** The instances that match a filter, newest first. It reads a page at a time. */
export async function* search<Input = unknown, Result = unknown>(
  q: string,
  { sort = "-startedAt", limit = Infinity }: SearchOptions = {},
): AsyncGenerator<Found<Input, Result>, void> {
  checkFilter("search()", q);
  const { settings } = currentSession();
  const query: Record<string, string> = { q, sort };
  for (let left = limit; left > 0;) {
    const page = await ask(settings, "/v1/instances", { ...query, limit: String(Math.min(left, PAGE_SIZE)) });
    for (const { id, workflow, version, key, state, input, result, attributes, startedAt, finishedAt } of page.items) {
      const times = { startedAt: new Date(startedAt), finishedAt: finishedAt === null ? null : new Date(finishedAt) };
      yield { id, workflow, version, key, state, input, result, attributes, ...times } as Found<Input, Result>;
    }
    if (page.next === null) return;
    left -= page.items.length;
    query.cursor = page.next;
  }
}

/** @internal Pages of the matches, oldest first. They come from the store, which has all that was acknowledged. */
export async function* storedMatches(settings: Settings, q: string): AsyncGenerator<Status[], void> {
  const query: Record<string, string> = { q, sort: "startedAt", source: "store", limit: String(PAGE_SIZE) };
  for (;;) {
    const { items, next } = await ask(settings, "/v1/instances", query, JSON.parse);
    yield items;
    if (next === null) return;
    query.cursor = next;
  }
}

/** How many instances match a filter. */
export async function count(q: string): Promise<number> {
  checkFilter("count()", q);
  return (await ask(currentSession().settings, "/v1/search/counts", { q })).total;
}
