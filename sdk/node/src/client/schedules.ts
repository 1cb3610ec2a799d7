import type { Value } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError, type ZenatonError } from "../errors";
import { type Attributes, encodeAttributes } from "../jobs/attributes";
import { checkName } from "../limits";
import { decodeListing } from "../values/decode";
import { STORED_AS } from "../values/forms";
import { refuseInWorkflow, Run } from "./handle";
import { currentSession, newCommandId, type Session } from "./session";

const PAGE_SIZE = 100;

export interface ScheduleOptions {
  /** Setting a schedule replaces the one of that name. */
  name?: string;
  /** The IANA time zone of the cron line. Default UTC. */
  zone?: string;
  startAt?: Date;
  endAt?: Date;
  /** What becomes of a time while the instance of an earlier one is still open. */
  overlap?: "skip" | "allow" | "queue" | "replace";
  /** Which of the times that passed during downtime are made up for. Default "latest". */
  catchUp?: "latest" | "skip" | "all";
  /** How many times may wait, to catch up or in the queue. Default 100. */
  limit?: number;
  /** Counts only when the schedule is first made. */
  paused?: boolean;
  /** Of each instance, for a workflow. It replaces what `id()` gives. */
  key?: string | number;
  attributes?: Attributes;
  priority?: number;
  queue?: string;
}

/** `cron` is minute, hour, day of the month, month, weekday and perhaps the year. `every` is in seconds. */
export type ScheduleSpec = ScheduleOptions & ({ cron: string; every?: never } | { every: number; cron?: never });

export interface Firing {
  dueAt: Date;
  at: Date;
  cause: "time" | "catch-up" | "manual" | "backfill";
  outcome: "starting" | "started" | "repeated" | "skipped" | "missed" | "refused";
  instance: string | null;
  reason: string | null;
  /** Of times in a row that were skipped or missed alike. */
  count: number;
}

export interface ScheduleStatus {
  name: string;
  workflow: string | null;
  task: string | null;
  input: unknown;
  cron: string | null;
  every: number | null;
  zone: string;
  overlap: NonNullable<ScheduleOptions["overlap"]>;
  catchUp: NonNullable<ScheduleOptions["catchUp"]>;
  source: "api" | "code" | "model";
  state: "active" | "paused" | "finished" | "retired";
  /** Up to five times, while it is active. */
  next: Date[];
  /** How many times wait for an earlier instance to end. */
  waiting: number;
  /** Newest first. In a list, only the newest. */
  firings: Firing[];
}

/** @internal What a schedule starts. */
export type ScheduleTarget = { workflow: string; key: string | null } | { task: string };

function readStatus(answer: unknown): ScheduleStatus {
  const { name, workflow, task, input, cron, every, zone, overlap, catchUp, source, state, waiting, ...lists } =
    answer as ScheduleStatus;
  const next = lists.next.map((time) => new Date(time));
  const firings = lists.firings.map(({ dueAt, at, cause, outcome, instance, reason, count }) => {
    return { dueAt: new Date(dueAt), at: new Date(at), cause, outcome, instance, reason, count };
  });
  return { name, workflow, task, input, cron, every, zone, overlap, catchUp, source, state, waiting, next, firings };
}

/** JSON would turn an invalid date or NaN into null, which stands for "not given". */
function writeMembers(members: object): string {
  for (const [member, value] of Object.entries(members) as [string, unknown][]) {
    if ((value instanceof Date || typeof value === "number") && !Number.isFinite(Number(value)))
      throw new InvalidArgumentError(`${member} of a schedule cannot be ${String(value)}`);
  }
  return JSON.stringify(members);
}

/** @internal A schedule as JSON text. The server checks it. */
export function writeSchedule(target: ScheduleTarget, input: Value, { attributes, ...spec }: ScheduleSpec): string {
  const encoded = Object.entries({ input, attributes: encodeAttributes(attributes) });
  const more = encoded.map(([member, text]) => (text === null ? "" : `,"${member}":${text}`));
  return `${writeMembers({ ...spec, ...target }).slice(0, -1)}${more.join("")}}`;
}

function ask(session: Session, action: string, name: string | null, body: Value = null): Promise<unknown> {
  const commandId = action === "get" || action === "list" ? null : newCommandId();
  return session.call(["schedule", 0, commandId, action, name, body], (answer) => decodeListing(answer as Value));
}

/** Addresses a schedule by its name. */
export class Schedule<Result = unknown> {
  readonly name: string;
  readonly #session: Session | undefined;

  /** @internal */
  constructor(name: string, session?: Session) {
    this.name = name;
    this.#session = session;
  }

  /** How it stands now, or null if there is no such schedule. */
  async status(): Promise<ScheduleStatus | null> {
    try {
      return readStatus(await this.#ask("get"));
    } catch (error) {
      if ((error as ZenatonError).code === "not-found") return null;
      throw error;
    }
  }

  async pause(): Promise<void> {
    await this.#ask("pause");
  }

  async resume(): Promise<void> {
    await this.#ask("resume");
  }

  /** Starts an instance now, also while it is paused. Gives null if that must wait for an earlier one. */
  async run(): Promise<Run<Result> | null> {
    const { firings, waiting } = readStatus(await this.#ask("run"));
    const firing = waiting > 0 ? undefined : firings.find(({ cause }) => cause === "manual");
    if (firing?.outcome === "refused") throw new ExternalZenatonError(firing.reason ?? undefined);
    return firing?.instance ? new Run<Result>(firing.instance, this.#session) : null;
  }

  /** Resolves once the server has taken it on. That then starts an instance for each time from `from` to `to`. */
  async backfill(from: Date, to: Date, options?: { perSecond?: number }): Promise<void> {
    await this.#ask("backfill", writeMembers({ ...options, from, to }));
  }

  async stopBackfill(): Promise<void> {
    await this.#ask("stopBackfill");
  }

  /** The instances that it has started go on. */
  async delete(): Promise<void> {
    await this.#ask("delete");
  }

  /** @internal */
  [STORED_AS](): unknown {
    return { name: this.name };
  }

  #ask(action: string, body?: Value): Promise<unknown> {
    refuseInWorkflow("A schedule's handle", "Use it in a task.");
    return ask(this.#session ?? currentSession(), action, this.name, body);
  }
}

/** @internal */
export async function setSchedule<Result>(text: string, session = currentSession()): Promise<Schedule<Result>> {
  return new Schedule(((await ask(session, "set", null, text)) as ScheduleStatus).name, session);
}

export function schedule<Result = unknown>(name: string): Schedule<Result> {
  return new Schedule(checkName(name, "A schedule's name"));
}

/** All of the namespace's schedules. It reads a page at a time. */
export async function* schedules(): AsyncGenerator<ScheduleStatus, void> {
  refuseInWorkflow("schedules()");
  const session = currentSession();
  let cursor: string | undefined;
  do {
    const answer = await ask(session, "list", null, JSON.stringify({ limit: PAGE_SIZE, cursor }));
    const page = answer as { items: unknown[]; next: string | null };
    yield* page.items.map(readStatus);
    cursor = page.next ?? undefined;
  } while (cursor !== undefined);
}
