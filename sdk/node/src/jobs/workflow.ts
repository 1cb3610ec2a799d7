import { Handle, refuseInWorkflow, Run } from "../client/handle";
import type { ScheduleOptions, ScheduleTarget } from "../client/schedules";
import { currentSession, newCommandId } from "../client/session";
import type { Talks } from "../client/talk";
import { ExternalZenatonError } from "../errors";
import { checkKey, checkName } from "../limits";
import { rejecting } from "../promises";
import { callingWorkflow } from "../scope";
import { encode } from "../values/encode";
import { callers } from "../workflow/place";
import { WorkflowContext } from "./context";
import { type ScheduleMember, takeSchedules } from "./declared-schedules";
import { Definition } from "./definition";
import { detachedRun } from "./detached-run";
import { DefinedJob, type Defining, type Self } from "./job";
import { membersOf, readsFromThis } from "./members";
import { type OptionalNew, optionalNew } from "./optional-new";
import { type PolicyMembers, takeWorkflowPolicy, type WorkflowPolicy } from "./policy";
import { workflows } from "./registry";
import { dataOf } from "./self";
import { START_NAMES, startOptions, type TaskStartOptions } from "./start-options";
import { takeDeclared } from "./talk";

const HOOKS = ["init", "handle", "id", "onEvent"];
const RESERVED = [...HOOKS, "onStart", "onSuccess", "onFailure", "onTimeout", "onFailureRetryDelay"];
/** @internal */
export const OPTION_NAMES = ["key", ...START_NAMES];
const MAX_ID_LENGTH = 255;

export interface StartOptions extends TaskStartOptions {
  /** At most one instance of a workflow is open under a key. It replaces what `id()` gives. */
  key?: string | number;
}

export class WorkflowJob<Result = unknown, T = Talks> extends DefinedJob<Result, WorkflowContext> {
  /** @internal The name that the server knows it by: for one version of a workflow, the name of the whole. */
  workflow = this.name;

  /** In a workflow, starts a child and gives its result. Elsewhere, runs the handler in this process. */
  execute(options?: StartOptions): Promise<Result> {
    return rejecting(() => {
      const key = this.#key(options);
      const parent = callingWorkflow();
      if (!parent) return this.runHere(new WorkflowContext({ key }), () => this.dispatch(options));
      return parent.perform(["child", this.workflow, key, this.input(), null, startOptions(options, OPTION_NAMES)]);
    }) as Promise<Result>;
  }

  /** Resolves once the instance is stored. In a workflow it is a step that does not block, and its run cannot be used. */
  dispatch(options?: StartOptions): Promise<Run<Result, T>> {
    return rejecting<unknown>(() => {
      const key = this.#key(options);
      const extras = startOptions(options, OPTION_NAMES);
      return (
        detachedRun(this.name, callingWorkflow()?.emit(["spawn", this.workflow, key, this.input(), null, extras])) ??
        this.start(["start", 0, newCommandId(), this.workflow, key, this.input(), extras])
      );
    }) as Promise<Run<Result, T>>;
  }

  /** Sends an event to the open instance with this job's key. If there is none, starts one in the same commit. */
  async startOrSend(name: string, data: unknown = {}, options?: StartOptions): Promise<Run<Result, T> & Started> {
    refuseInWorkflow("startOrSend()");
    const key = this.#key(options);
    if (key === null)
      throw new ExternalZenatonError(`startOrSend() needs a key: pass one, or give ${this.name} an id()`);
    const value = encode(data, `the data of event ${checkName(name, "An event's name")}`);
    const session = currentSession();
    const start = [this.input(), startOptions(options, OPTION_NAMES)];
    return session.call(["send", 0, newCommandId(), this.workflow, key, name, value, start], (reply) => {
      const [status, id] = reply as [string, string];
      return Object.assign(new Run<Result, T>(id, session), { started: status === "started" });
    });
  }

  /** @internal */
  scheduleTarget({ key }: ScheduleOptions): ScheduleTarget {
    return { workflow: this.workflow, key: this.#key({ key }) };
  }

  /** @internal */
  protected emptyContext(): WorkflowContext {
    return new WorkflowContext();
  }

  #key(options: StartOptions | undefined): string | null {
    if (options?.key !== undefined) return checkKey(options.key, "A key");
    const { id } = this.definition.hooks;
    if (!id) return null;
    const key = checkKey(id.apply(this.definition.bind(this.data), this.args), `What id() of ${this.name} returns`);
    if (key.length <= MAX_ID_LENGTH) return key;
    throw new ExternalZenatonError(`What id() of ${this.name} returns must have at most ${MAX_ID_LENGTH} characters`);
  }
}

interface Started {
  /** False if an open instance took the event. */
  started: boolean;
}

/** The open instance with a key or, for `result`, `status` and `find`, the latest one. */
export class KeyHandle<Result = unknown, T = Talks> extends Handle<Result, T> {
  /**
   * Gives the job with the instance's current properties as its `data`, or null if the key was never used.
   * It replays the history in this process, and runs no task.
   */
  async find(): Promise<WorkflowJob<Result, T> | null> {
    refuseInWorkflow("find()");
    const { session } = this;
    const status = await this.status();
    if (!status) return null;
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- It is loaded late, and Jest refuses import().
    const { inspect } = require("../client/inspect") as typeof import("../client/inspect");
    const { definition, args, self, context } = await inspect(session, status);
    const job = new WorkflowJob<Result, T>(definition, args, dataOf(self));
    const { prototype } = workflows.get(definition.name)?.jobClass as { prototype: object };
    return Object.assign(Object.setPrototypeOf(job, prototype) as typeof job, { workflow: status.workflow, context });
  }
}

export interface WorkflowClass<Args extends unknown[] = unknown[], Result = unknown, T = Talks> extends OptionalNew<
  Args,
  WorkflowJob<Result, T>
> {
  whereId(key: string | number): KeyHandle<Result, T>;
}

export interface WorkflowMembers<Args extends unknown[], Result, Queries = unknown, Updates = unknown>
  extends PolicyMembers<WorkflowPolicy>, ScheduleMember<Args[0]> {
  /** Runs where the job is made. What it puts on `this` is stored. */
  init?(...args: Args): void;
  handle(...args: Args): Result;
  /** The instance's key. */
  id?(...args: Args): string | number;
  /** Runs for every event, beside `handle`, and may take steps of its own. */
  onEvent?(name: string, data: unknown): unknown;
  /** Functions that read the instance's state, by name. */
  queries?: Queries & ThisType<Self<WorkflowContext>>;
  /** Handlers that may change it and take steps, by name. Each is a function, or `{ check, handle }`. */
  updates?: Updates & ThisType<Self<WorkflowContext>>;
}

export interface WorkflowFactory {
  <Args extends unknown[], Result, Queries = unknown, Updates = unknown>(
    name: string,
    definition: Defining<Args, Result, WorkflowContext, WorkflowMembers<Args, Result, Queries, Updates>>,
  ): WorkflowClass<Args, Awaited<Result>, { queries: Queries; updates: Updates }>;
  /** Looks a workflow up. */
  (name: string): WorkflowClass | undefined;
  /** A workflow that is served elsewhere. */
  remote<Args extends unknown[] = unknown[], Result = unknown, T extends Talks = Talks>(
    name: string,
  ): WorkflowClass<Args, Result, T>;
}

/** @internal The static members of a workflow's class. */
export function selectors(workflow: string) {
  return { whereId: (key: unknown) => new KeyHandle([workflow, checkKey(key, "The argument of whereId()")]) };
}

/** @internal */
export function workflowClass(definition: Definition): WorkflowClass {
  class Defined extends WorkflowJob {
    constructor(...args: unknown[]) {
      super(definition, args);
    }
  }
  return optionalNew(definition.name, Object.assign(Defined, selectors(definition.name))) as WorkflowClass;
}

function defineWorkflow(name: string, ...rest: [definition?: unknown]): WorkflowClass | undefined {
  checkName(name, "A workflow's name");
  if (rest.length === 0) return workflows.get(name)?.jobClass as WorkflowClass | undefined;
  const members = membersOf(`Workflow ${name}`, rest[0]);
  const declared = takeDeclared(members);
  const policy = takeWorkflowPolicy(members);
  // A workflow may have a property of that name, as in Zenaton.
  const schedules =
    members.schedule === undefined || readsFromThis(members, "schedule") ? [] : takeSchedules(name, members);
  const definition = new Definition(name, members, RESERVED);
  definition.fallbacks = Object.entries(policy);
  definition.schedules = schedules;
  definition.declared = declared;
  definition.definedAt = callers();
  const jobClass = workflowClass(definition);
  workflows.add(name, { jobClass, versions: [definition], policy });
  return jobClass;
}

function remote(name: string): WorkflowClass {
  return workflowClass(new Definition(checkName(name, "A workflow's name"), {}, RESERVED));
}

/** Defines a workflow: a function that decides which steps to take, and is replayed from their recorded results. */
export const Workflow = Object.assign(defineWorkflow, { remote }) as WorkflowFactory;
