import { randomUUID } from "node:crypto";
import type { Run } from "../client/handle";
import type { ScheduleTarget } from "../client/schedules";
import { newCommandId } from "../client/session";
import type { Command } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { checkName } from "../limits";
import { rejecting } from "../promises";
import { callingWorkflow, scopes } from "../scope";
import { TaskContext } from "./context";
import { type ScheduleMember, takeSchedules } from "./declared-schedules";
import { Definition } from "./definition";
import { detachedRun } from "./detached-run";
import { DefinedJob, type Defining } from "./job";
import { membersOf } from "./members";
import { type OptionalNew, optionalNew } from "./optional-new";
import { type PolicyMembers, takeTaskPolicy, type TaskPolicy } from "./policy";
import { tasks } from "./registry";
import { type Routing, START_NAMES, startOptions, type TaskStartOptions } from "./start-options";
import { splitTaskOptions, type TaskOptions } from "./task-options";

/** @internal */
export const RESERVED = ["init", "handle", "maxProcessingTime", "onErrorRetryDelay", "onFailureRetryDelay"];

export class TaskJob<Result = unknown> extends DefinedJob<Result, TaskContext> {
  execute(routing?: Routing): Promise<Result> {
    return rejecting(() => {
      const workflow = callingWorkflow();
      if (!workflow) return this.runHere(localContext(), () => this.dispatch(routing));
      return workflow.perform(this.#command("task", routing));
    }) as Promise<Result>;
  }

  /** Resolves once the task is stored. In a workflow it is a step that does not block, and its run cannot be used. */
  dispatch(start?: TaskStartOptions): Promise<Run<Result>> {
    const { options } = this.definition;
    return rejecting<unknown>(() => {
      const workflow = callingWorkflow();
      if (workflow && start?.attributes)
        throw new InvalidArgumentError("A task that a workflow dispatches cannot have attributes");
      return (
        detachedRun(this.name, workflow?.emit(this.#command("dispatch", start))) ??
        this.start(["startTask", 0, newCommandId(), this.name, this.input(), options, startOptions(start, START_NAMES)])
      );
    }) as Promise<Run<Result>>;
  }

  /** @internal */
  scheduleTarget(): ScheduleTarget {
    return { task: this.name };
  }

  /** @internal */
  protected emptyContext(): TaskContext {
    return new TaskContext();
  }

  #command(kind: "task" | "dispatch", start: TaskStartOptions | undefined): Command {
    const { options } = this.definition;
    if (!start) return [kind, this.name, null, this.input(), null, options];
    return [kind, this.name, null, this.input(), null, options, startOptions(start, START_NAMES)];
  }
}

/** A task that another task executes is part of that task's attempt. */
function localContext(): TaskContext {
  const outer = scopes.getStore()?.context;
  return outer instanceof TaskContext ? outer : new TaskContext({ id: randomUUID(), retryIndex: 1 });
}

export type TaskClass<Args extends unknown[] = unknown[], Result = unknown> = OptionalNew<Args, TaskJob<Result>>;

export interface TaskMembers<Args extends unknown[], Result>
  extends TaskOptions, PolicyMembers<TaskPolicy>, ScheduleMember<Args[0]> {
  /** Runs where the job is made. What it puts on `this` is stored. */
  init?(...args: Args): void;
  handle(...args: Args): Result;
  /** Seconds that this attempt may take, in place of `timeout`. */
  maxProcessingTime?(): number | null | undefined;
  /** Seconds until the next attempt, or false for an incident. Without an answer, `retry` applies. */
  onErrorRetryDelay?(error: unknown): RetryDelay | Promise<RetryDelay>;
}

type RetryDelay = number | false | null | undefined;

export interface TaskFactory {
  <Args extends unknown[], Result>(
    name: string,
    definition: Defining<Args, Result, TaskContext, TaskMembers<Args, Result>>,
  ): TaskClass<Args, Awaited<Result>>;
  /** Looks a task up. */
  (name: string): TaskClass | undefined;
  /** A task that is served elsewhere, such as by a worker over HTTP. */
  remote<Args extends unknown[] = unknown[], Result = unknown>(
    name: string,
    options?: TaskOptions,
  ): TaskClass<Args, Result>;
}

/** @internal */
export function taskClass(definition: Definition): TaskClass {
  class Defined extends TaskJob {
    constructor(...args: unknown[]) {
      super(definition, args);
    }
  }
  return optionalNew(definition.name, Defined) as TaskClass;
}

function defineTask(name: string, ...rest: [definition?: unknown]): TaskClass | undefined {
  checkName(name, "A task's name");
  if (rest.length === 0) return tasks.get(name)?.jobClass as TaskClass | undefined;
  const members = membersOf(`Task ${name}`, rest[0]);
  const policy = takeTaskPolicy(members);
  const schedules = takeSchedules(name, members);
  const { functions, options } = splitTaskOptions(name, members);
  const definition = new Definition(name, functions, RESERVED, options);
  definition.schedules = schedules;
  const jobClass = taskClass(definition);
  tasks.add(name, { jobClass, definition, policy });
  return jobClass;
}

function remote(name: string, given: TaskOptions = {}): TaskClass {
  const { functions, options } = splitTaskOptions(checkName(name, "A task's name"), given);
  if (Object.keys(functions).length > 0) throw new InvalidArgumentError(`Remote task ${name} takes only options`);
  return taskClass(new Definition(name, {}, RESERVED, options));
}

/** Defines a task: a step that may do anything, and whose result is recorded. */
export const Task = Object.assign(defineTask, { remote }) as TaskFactory;
