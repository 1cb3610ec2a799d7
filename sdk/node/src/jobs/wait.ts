import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { checkName } from "../limits";
import { rejecting } from "../promises";
import { callingWorkflow } from "../scope";
import type { Execution } from "../workflow/execution";
import { Job } from "./job";
import { optionalNew } from "./optional-new";

export interface WaitEvent<Data = unknown, Name extends string = string> {
  name: Name;
  data: Data;
}

const ZONELESS = new Set(["seconds", "minutes", "hours", "timestamp"]);
const TIME_OF_DAY = /^([01]?\d|2[0-3])(:[0-5]?\d){0,2}$/;

type Calendar = "timestamp" | "at" | "weekday" | "dayOfMonth";

let zone: string | undefined;

function processZone(): string {
  const name = Intl.DateTimeFormat().resolvedOptions().timeZone as string | undefined;
  return name && /^[A-Z]/.test(name) && name !== "Etc/Unknown" ? name : "UTC";
}

/** Zenaton took numbers in strings too, as they come from the environment. */
function checkAmount(method: string, amount: unknown): number {
  const number = typeof amount === "string" && amount.trim() !== "" ? Number(amount) : amount;
  if (typeof number === "number" && Number.isFinite(number)) return number;
  throw new InvalidArgumentError(`The argument of ${method}() must be a finite number`);
}

/** @internal */
export function checkZone(name: string): string {
  try {
    if (!/^[a-z]/i.test(checkName(name, "A time zone"))) throw new RangeError();
    return Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    throw new InvalidArgumentError(`"${name}" is not an IANA time zone, such as Europe/Paris`);
  }
}

/** @internal */
export function checkTimeOfDay(time: unknown): string {
  if (typeof time === "string" && TIME_OF_DAY.test(time)) return time;
  throw new InvalidArgumentError('The argument of at() must be a time of day, such as "8", "8:30" or "08:30:15"');
}

/** @internal One name, or a list of them. */
export function checkEvents(events: unknown): string[] {
  const names: readonly unknown[] = Array.isArray(events) ? events : [events];
  if (names.length === 0) throw new InvalidArgumentError("A wait's list of events must not be empty");
  return [...new Set(names.map((name) => checkName(name, "An event's name")))];
}

/** @internal */
export function checkCount(method: string, amount: unknown, most = Infinity): number {
  const count = checkAmount(method, amount);
  if (Number.isInteger(count) && count >= 1 && count <= most) return count;
  const range = most === Infinity ? "of at least 1" : `from 1 to ${most}`;
  throw new InvalidArgumentError(`The argument of ${method}() must be a whole number ${range}`);
}

/**
 * Describes a wait; the server works out when it ends. Time methods apply in the order in which they are called.
 * `Outcome` gains null, for "time ran out", with the first of them.
 */
export class WaitJob<Outcome = WaitEvent | null> extends Job<Outcome> {
  readonly name = "_Wait";
  readonly #events: string[] | undefined;
  #time: [method: string, argument: number | string][] | undefined;
  readonly #calendar: Calendar[] = [];
  #conflict: string | undefined;
  #condition: (() => unknown) | undefined;

  constructor(events?: string | readonly string[] | null) {
    super();
    if (events !== undefined && events !== null) this.#events = checkEvents(events);
  }

  /** Sets the IANA time zone of all waits in this process. By default it is the process's own. */
  static timezone(name: string): void {
    zone = checkZone(name);
  }

  seconds(n = 1) {
    return this.#duration("seconds", n);
  }

  minutes(n = 1) {
    return this.#duration("minutes", n);
  }

  hours(n = 1) {
    return this.#duration("hours", n);
  }

  days(n = 1) {
    return this.#duration("days", n);
  }

  weeks(n = 1) {
    return this.#duration("weeks", n);
  }

  months(n = 1) {
    return this.#duration("months", n);
  }

  years(n = 1) {
    return this.#duration("years", n);
  }

  /** Until that Unix time, in seconds. */
  timestamp(seconds: number) {
    return this.#date("timestamp", "timestamp", checkAmount("timestamp", seconds));
  }

  /** Until that time of day, "H[:M[:S]]". */
  at(time: string) {
    return this.#date("at", "at", checkTimeOfDay(time));
  }

  dayOfMonth(day: number) {
    return this.#date("dayOfMonth", "dayOfMonth", checkCount("dayOfMonth", day, 31));
  }

  /** Until the n-th Monday, counting today. */
  monday(n = 1) {
    return this.#weekday("monday", n);
  }

  tuesday(n = 1) {
    return this.#weekday("tuesday", n);
  }

  wednesday(n = 1) {
    return this.#weekday("wednesday", n);
  }

  thursday(n = 1) {
    return this.#weekday("thursday", n);
  }

  friday(n = 1) {
    return this.#weekday("friday", n);
  }

  saturday(n = 1) {
    return this.#weekday("saturday", n);
  }

  sunday(n = 1) {
    return this.#weekday("sunday", n);
  }

  /** Until the function returns true. It is asked again whenever the workflow's code has run, and must only read. */
  until(condition: () => unknown): WaitJob<true | null> {
    if (typeof condition !== "function") throw new InvalidArgumentError("The argument of until() must be a function");
    if (this.#events || this.#condition) this.#conflict ??= "A wait with until() cannot have events, or until() again";
    this.#condition = condition;
    return this as WaitJob<unknown> as WaitJob<true | null>;
  }

  /** Gives the event, or null when the time has run out. */
  execute(): Promise<Outcome> {
    return rejecting(() => {
      const workflow = this.#workflow();
      const description = JSON.stringify({ events: this.#events, time: this.#time });
      const options = this.#time?.some(([method]) => !ZONELESS.has(method)) ? { zone: (zone ??= processZone()) } : null;
      if (this.#condition) return workflow.talk.until(this.#condition, description, options);
      if (this.#events) return workflow.waitForEvent(description, options);
      return workflow.perform(["wait", null, null, description, null, options]);
    }) as Promise<Outcome>;
  }

  /** A wait that nobody waits for has no effect. */
  dispatch(): Promise<void> {
    return rejecting(() => {
      this.#workflow();
      return Promise.resolve();
    });
  }

  #workflow(): Execution {
    if (this.#conflict) throw new ExternalZenatonError(this.#conflict);
    const workflow = callingWorkflow();
    if (workflow) return workflow;
    throw new ExternalZenatonError("A Wait works only in a workflow that an agent runs. Start it with dispatch().");
  }

  #add(method: string, argument: number | string): WaitJob<Outcome | null> {
    (this.#time ??= []).push([method, argument]);
    return this;
  }

  #duration(method: string, amount: unknown) {
    return this.#add(method, checkAmount(method, amount));
  }

  #weekday(method: string, count: unknown) {
    return this.#date("weekday", method, checkCount(method, count));
  }

  #date(kind: Calendar, method: string, argument: number | string) {
    const earlier = this.#calendar.find((other) => other === kind || other === "timestamp" || kind === "timestamp");
    if (earlier) {
      this.#conflict ??= `A wait cannot have ${method}() after ${earlier === "weekday" ? "a weekday" : `${earlier}()`}`;
    }
    this.#calendar.push(kind);
    return this.#add(method, argument);
  }
}

export interface WaitFactory {
  new (events?: null): WaitJob<null>;
  new <Data = unknown, Name extends string = string>(events: Name | readonly Name[]): WaitJob<WaitEvent<Data, Name>>;
  (events?: null): WaitJob<null>;
  <Data = unknown, Name extends string = string>(events: Name | readonly Name[]): WaitJob<WaitEvent<Data, Name>>;
  timezone(name: string): void;
}

/** Waits for an event, for any of several, for a time, or for whichever comes first. */
export const Wait = optionalNew("Wait", WaitJob) as WaitFactory;
