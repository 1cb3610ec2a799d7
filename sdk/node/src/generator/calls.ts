// What `run`, `select` and `schedule` have in common on a client, in a task and in a workflow: their arguments.
import { createHash } from "node:crypto";
import { type ScheduleOptions, writeSchedule } from "../client/schedules";
import type { Value } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { OPTION_NAMES, type StartOptions } from "../jobs/workflow";
import { checkKey, checkName } from "../limits";
import { encode } from "../values/encode";
import { Call } from "../values/forms";

const MAX_TAG_LENGTH = 255;
const SCHEDULE_NAMES = "name zone startAt endAt overlap catchUp limit paused key attributes priority queue".split(" ");

export type Tag = string | number;
export type Kind = "task" | "workflow";
export type Action = "send" | "pause" | "resume" | "kill";

export interface Prefixes<Options> {
  tag?: string;
  options?: Options;
}

export interface Start {
  readonly kind: Kind;
  readonly name: string;
  readonly input: Value;
  readonly tag: string | undefined;
  /** Without the tag. */
  readonly options: StartOptions;
}

export interface Selector {
  workflow?: string;
  tag?: string;
  id?: string;
}

/** What to do to each match. */
export interface Order extends Selector {
  action: Action;
  event?: string;
  /** As JSON text. */
  data?: Value;
}

export function refuseConnector(service: unknown): never {
  throw new ExternalZenatonError(
    `The connector "${String(service)}" ran on Zenaton's servers, and Pawl has no hosted connectors. Call the service from a task`,
  );
}

/** One argument is stored as it is, so that other APIs and languages can read it. */
function encodeArguments(args: unknown[], what: string): Value {
  return encode(args.length > 1 ? new Call(args) : args[0], what, "copy");
}

export function argumentsIn(value: unknown): unknown[] {
  return value instanceof Call ? value.args : value === undefined ? [] : [value];
}

function checkTag(method: string, tag: unknown): string {
  if (typeof tag !== "string" && !Number.isInteger(tag))
    throw new InvalidArgumentError(`The argument of ${method}() must be a string or an integer, not ${typeof tag}`);
  if (String(tag).length > MAX_TAG_LENGTH)
    throw new InvalidArgumentError(`The argument of ${method}() must have at most ${MAX_TAG_LENGTH} characters`);
  return String(tag);
}

/** Zenaton took any object and used none of it, so what Pawl does not know is passed over. */
function knownOptions<Options>(options: unknown, names: string[]): Options {
  if (typeof options !== "object") throw new InvalidArgumentError("The argument of withOptions() must be an object");
  return Object.fromEntries(Object.entries(options ?? {}).filter(([name]) => names.includes(name))) as Options;
}

export function tagged<Options extends Pick<StartOptions, "attributes">>(options: Options, tag?: string): Options {
  return tag === undefined ? options : { ...options, attributes: { ...options.attributes, tag } };
}

export function describeStart(kind: Kind, { tag, options = {} }: Prefixes<StartOptions>, call: unknown[]): Start {
  const name = checkName(call[0], `A ${kind}'s name`);
  if (options.key !== undefined) options = { ...options, key: checkKey(options.key, "A key") };
  return { kind, name, input: encodeArguments(call.slice(1), `the input of ${name}`), tag, options };
}

export type Prefixed<Calls, Options> = Calls & {
  /** A label to select instances by. Any number of them may have the same. */
  withTag(tag: Tag): Prefixed<Calls, Options>;
  withOptions(options?: Options & Record<string, unknown>): Prefixed<Calls, Options>;
};

function prefixed<Calls, Options>(
  make: (prefixes: Prefixes<Options>) => Calls,
  optionNames: string[],
  prefixes: Prefixes<Options> = {},
): Prefixed<Calls, Options> {
  const more = (added: Prefixes<Options>) => prefixed(make, optionNames, { ...prefixes, ...added });
  return {
    ...make(prefixes),
    withTag: (tag) => more({ tag: checkTag("withTag", tag) }),
    withOptions: (options = {} as never) => more({ options: knownOptions(options, optionNames) }),
  };
}

export function runner<Calls>(make: (prefixes: Prefixes<StartOptions>) => Calls): Prefixed<Calls, StartOptions> {
  return prefixed(make, OPTION_NAMES);
}

export type Scheduler<Outcome> = (
  cron: string,
) => Prefixed<Record<Kind, (name: string, ...input: unknown[]) => Outcome>, ScheduleOptions>;

/** `set` gets the schedule as JSON text. */
export function scheduler<Outcome>(set: (schedule: string) => Outcome): Scheduler<Outcome> {
  return (cron: unknown) => {
    if (typeof cron !== "string" || cron === "") throw new InvalidArgumentError("schedule() takes a cron line");
    const make = ({ tag, options }: Prefixes<ScheduleOptions>) => {
      const of =
        (kind: Kind) =>
        (...call: unknown[]) => {
          const { name, input } = describeStart(kind, {}, call);
          const { key, ...rest } = options ?? {};
          const spec = { overlap: "allow" as const, ...tagged(rest, tag), cron };
          // The name that the server derives does not tell tags apart.
          if (tag !== undefined) spec.name ??= scheduleName(name, [kind, name, input, cron, spec.zone, key, tag]);
          const target =
            kind === "task"
              ? { task: name }
              : { workflow: name, key: key === undefined ? null : checkKey(key, "A key") };
          return set(writeSchedule(target, input, spec));
        };
      return { task: of("task"), workflow: of("workflow") };
    };
    return prefixed(make, SCHEDULE_NAMES);
  };
}

function scheduleName(job: string, identity: unknown[]): string {
  const digest = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
  return `${job.replace(/\W/g, "_").slice(0, 100)}-${digest.slice(0, 16)}`;
}

export interface Select<Outcome> {
  /** With no name, instances of any workflow. */
  workflow(name?: string | null): Selection<Outcome>;
  withTag(tag: Tag): Selection<Outcome>;
  withId(id: Tag): Selection<Outcome>;
}

/** Each action reaches every open instance that matches, and there may be none. */
export interface Selection<Outcome> extends Select<Outcome> {
  send(name: string, ...data: unknown[]): Outcome;
  pause(): Outcome;
  resume(): Outcome;
  terminate(): Outcome;
}

export function selecting<Outcome>(carryOut: (order: Order) => Outcome, selector: Selector = {}): Select<Outcome> {
  const narrowed = (more: Selector) => selection(carryOut, { ...selector, ...more });
  return {
    workflow: (name) => narrowed({ workflow: name ? checkName(name, "A workflow's name") : undefined }),
    withTag: (tag) => narrowed({ tag: checkTag("withTag", tag) }),
    withId: (id) => narrowed({ id: checkTag("withId", id) }),
  };
}

function selection<Outcome>(carryOut: (order: Order) => Outcome, selector: Selector): Selection<Outcome> {
  return {
    ...selecting(carryOut, selector),
    send(name, ...args) {
      const data = encodeArguments(args, `the data of event ${checkName(name, "An event's name")}`);
      return carryOut({ ...selector, action: "send", event: name, data });
    },
    pause: () => carryOut({ ...selector, action: "pause" }),
    resume: () => carryOut({ ...selector, action: "resume" }),
    terminate: () => carryOut({ ...selector, action: "kill" }),
  };
}
