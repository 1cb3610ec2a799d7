// `run`, `select` and `schedule` on a client and in a task, where each call is a request.
import { randomUUID } from "node:crypto";
import { refuseInWorkflow, Run } from "../client/handle";
import { type Schedule, setSchedule } from "../client/schedules";
import { newCommandId, type Session } from "../client/session";
import type { Message } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { START_NAMES, startOptions } from "../jobs/start-options";
import { OPTION_NAMES, type StartOptions } from "../jobs/workflow";
import {
  describeStart,
  type Kind,
  type Prefixed,
  runner,
  type Scheduler,
  scheduler,
  type Select,
  selecting,
  type Start,
  tagged,
} from "./calls";
import { carryOut } from "./selection";
import { Sequence } from "./sequence";

/** Zenaton 0.8 gave a promise, and 0.7 an object that had one. This is both. */
export type Requested<Result> = Promise<Result> & { readonly promise: Promise<Result> };

export type Started<Result> = Requested<Run<Result>> & {
  /** For `withId`. Read before the server has answered, it is a key that the workflow is started with. */
  readonly id: string;
};

export interface ClientCalls {
  run: Prefixed<Record<Kind, <Result = unknown>(name: string, ...input: unknown[]) => Started<Result>>, StartOptions>;
  /** An action resolves to the number of instances that it has reached. */
  select: Select<Requested<number>>;
  schedule: Scheduler<Requested<Schedule>>;
}

const sequences = new WeakMap<Session, Sequence>();

function sequenceOf(session: Session): Sequence {
  if (!sequences.has(session)) sequences.set(session, new Sequence());
  return sequences.get(session) as Sequence;
}

function requested<Result>(promise: Promise<Result>): Requested<Result> {
  return Object.defineProperty(promise, "promise", { value: promise }) as Requested<Result>;
}

function start<Result>(session: Session, { kind, name, input, tag, options }: Start): Started<Result> {
  const wire = startOptions(tagged(options, tag), kind === "task" ? START_NAMES : OPTION_NAMES);
  let key = options.key as string | undefined;
  let hasLeft = false;
  let run: Run<Result> | undefined;
  const promise = sequenceOf(session).start(tag, key, () => {
    hasLeft = true;
    const request: Message =
      kind === "task"
        ? ["startTask", 0, newCommandId(), name, input, null, wire]
        : ["start", 0, newCommandId(), name, key ?? null, input, wire];
    return session.call(request, (id) => (run = new Run<Result>(id as string, session)));
  });
  const get = () => {
    if (!hasLeft && kind === "workflow") key ??= randomUUID();
    const id = key ?? run?.id;
    if (id === undefined) throw new ExternalZenatonError(`The id of this ${name} is not known yet. Await its start`);
    return id;
  };
  return Object.defineProperty(requested(promise), "id", { get }) as Started<Result>;
}

export function clientCalls(sessionOf: () => Session): ClientCalls {
  function session(call: string): Session {
    refuseInWorkflow(`A client's ${call}`, `Use this.${call}.`);
    return sessionOf();
  }
  return {
    run: runner((prefixes) => ({
      task(...call: unknown[]) {
        if (Array.isArray(call[0])) throw new InvalidArgumentError("Only a workflow can run tasks in parallel");
        return start(session("run"), describeStart("task", prefixes, call));
      },
      workflow: (...call: unknown[]) => start(session("run"), describeStart("workflow", prefixes, call)),
    })),
    select: selecting((order) => {
      const own = session("select");
      return requested(sequenceOf(own).select(order, () => carryOut(own, order)));
    }),
    schedule: scheduler((schedule) => requested(setSchedule(schedule, session("schedule")))),
  };
}
