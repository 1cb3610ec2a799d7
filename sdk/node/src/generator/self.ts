// What `this` is in a task() and in a workflow(). Its own fields are the user's properties.
import { currentSession } from "../client/session";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import type { TaskContext, WorkflowContext } from "../jobs/context";
import { log } from "../jobs/log";
import type { StartOptions } from "../jobs/workflow";
import {
  describeStart,
  type Prefixed,
  type Prefixes,
  refuseConnector,
  runner,
  type Scheduler,
  scheduler,
  type Select,
  selecting,
} from "./calls";
import { Course } from "./course";
import { type ClientCalls, clientCalls } from "./requests";
import type { Step } from "./steps";
import { type Waits, waits } from "./wait";

type TaskCall = readonly [name: string, ...input: unknown[]];

interface StepCalls {
  task<Result = unknown>(name: string, ...input: unknown[]): Step<Result>;
  /** All at once, with their results in order. */
  task<Results extends unknown[] = unknown[]>(...calls: TaskCall[]): Step<Results>;
  /** Yielded, it is a child and gives its result. */
  workflow<Result = unknown>(name: string, ...input: unknown[]): Step<Result>;
}

interface Connecting {
  /** Always throws: hosted connectors were Zenaton's. */
  connector(service: string, id?: string): never;
}

export interface TaskThis extends Readonly<ClientCalls>, Connecting {
  readonly context: TaskContext;
}

export interface WorkflowThis extends Connecting {
  readonly context: WorkflowContext;
  readonly run: Prefixed<StepCalls, StartOptions>;
  readonly select: Select<Step<undefined>>;
  readonly wait: Waits<never>;
  schedule: Scheduler<Step<{ name: string }>>;
  send(name: string, ...data: unknown[]): Step<undefined>;
  pause(): Step<undefined>;
  resume(): Step<undefined>;
  terminate(): Step<undefined>;
  date(): Date;
  random(): number;
  log(...values: unknown[]): void;
}

/** A prototype with members that cannot be assigned, and others that a property may hide. */
function prototypeWith(reserved: object, others: object): object {
  for (const [name, value] of Object.entries(reserved) as [string, unknown][]) {
    const set = () => {
      throw new ExternalZenatonError(`this.${name} is reserved, and cannot be assigned`);
    };
    Object.defineProperty(others, name, { set, get: () => value });
  }
  return others;
}

const contexts = new WeakMap<object, object | undefined>();

const BASE = {
  connector: refuseConnector,
  get context() {
    return contexts.get(this);
  },
  set context(_) {
    throw new ExternalZenatonError("this.context is reserved, and cannot be assigned");
  },
};

export function makeSelf(prototype: object, context: object | undefined): object {
  const self = Object.create(prototype) as object;
  contexts.set(self, context);
  return self;
}

const first = ([result]: unknown[]) => result;

function stepCalls(prefixes: Prefixes<StartOptions>): StepCalls {
  function member(call: unknown, index: number) {
    if (Array.isArray(call)) return describeStart("task", prefixes, call);
    throw new InvalidArgumentError(`Task ${index + 1} of a parallel run.task() must be an array, [name, ...input]`);
  }
  return {
    task: (...call: unknown[]) =>
      Array.isArray(call[0]) || call.length === 0
        ? Course.ofCaller().start(call.map(member), (results) => results)
        : Course.ofCaller().start([describeStart("task", prefixes, call)], first),
    workflow: (...call: unknown[]) => Course.ofCaller().start([describeStart("workflow", prefixes, call)], first),
  } as StepCalls;
}

const select = selecting((order) => Course.ofCaller().select(order));
const itself = ({ context }: WorkflowThis) => select.withId(context.id as string);

const WORKFLOW_METHODS: Omit<WorkflowThis, "context" | "run" | "select" | "wait" | "connector"> &
  ThisType<WorkflowThis> = {
  schedule: scheduler((schedule) => Course.ofCaller().schedule(schedule)),
  send(name, ...data) {
    return itself(this).send(name, ...data);
  },
  pause() {
    return itself(this).pause();
  },
  resume() {
    return itself(this).resume();
  },
  terminate() {
    return itself(this).terminate();
  },
  date: () => new Date(),
  random: () => Math.random(),
  log,
};

export const TASK_PROTOTYPE = prototypeWith(clientCalls(currentSession), Object.create(BASE) as object);

export const WORKFLOW_PROTOTYPE = prototypeWith(
  { run: runner(stepCalls), select, wait: waits(), execute: undefined, dispatch: undefined },
  Object.assign(Object.create(BASE) as object, WORKFLOW_METHODS),
);
