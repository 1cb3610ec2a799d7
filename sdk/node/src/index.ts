import { VERSION } from "./version";

export { BusinessError, type BusinessErrorOptions } from "./business-error";
export { type Handle, instance, type Run, type Status } from "./client/handle";
export {
  type Firing,
  type Schedule,
  schedule,
  type ScheduleOptions,
  schedules,
  type ScheduleSpec,
  type ScheduleStatus,
} from "./client/schedules";
export { count, filter, type Found, type Scalar, search, type SearchOptions } from "./client/search";
export { configure } from "./client/session";
export type { AcceptedUpdate, QueryOptions, Talks, UpdateOptions } from "./client/talk";
export type { State } from "./connection/protocol";
export type { ClientOptions } from "./connection/settings";
export * as Errors from "./errors";
export { CancelledError } from "./errors";
export {
  type DateTime,
  datetime,
  type Duration,
  duration,
  Job,
  type Step,
  task,
  type TaskThis,
  versioner,
  workflow,
  WorkflowManager,
  type WorkflowThis,
} from "./generator";
export { type Attributes, setAttributes } from "./jobs/attributes";
export { type ScheduleOrigin, TaskContext, taskContext, WorkflowContext, workflowContext } from "./jobs/context";
export { continueAsNew, type HistorySize, historySize } from "./jobs/continuation";
export type { DeclaredSchedule } from "./jobs/declared-schedules";
export { log } from "./jobs/log";
export { Parallel } from "./jobs/parallel";
export type { Breaker, ConcurrencyLimit, Dependency, Rate, RateLimit, TaskPolicy, WorkflowPolicy } from "./jobs/policy";
export type { Routing, TaskStartOptions } from "./jobs/start-options";
export { onQuery, onUpdate } from "./jobs/talk";
export { Task, type TaskClass, type TaskJob } from "./jobs/task";
export type { RetryPolicy, TaskOptions } from "./jobs/task-options";
export { Version, type VersionClass } from "./jobs/version";
export { Wait, type WaitEvent, type WaitJob } from "./jobs/wait";
export { type KeyHandle, type StartOptions, Workflow, type WorkflowClass, type WorkflowJob } from "./jobs/workflow";
export { Client, Client as LastClient, Engine, infos, serializer, sync, taskManager, workflowManager } from "./zenaton";

/** Zenaton kept each of its APIs under a name: the async one, and the generator one of 0.8 and of 0.7. */
export * as async from "./index";
export * as serverless from "./index";
export { serverless as yield } from "./index";

// A process may hold several copies of one release: as `pawl` and as `zenaton`, or beside a global pawl-agent.
// The first to load stands for all, so that there is one registry.
const copies = globalThis as Record<symbol, unknown>;
copies[Symbol.for(`pawl@${VERSION} folder`)] ??= __dirname;
module.exports = copies[Symbol.for(`pawl@${VERSION}`)] ??= module.exports as unknown;
