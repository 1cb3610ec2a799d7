// Zenaton's generator API, as a layer over the same runtime.
import { Run } from "../client/handle";
import type { Job as AnyJob } from "../jobs/job";

export { task, workflow, WorkflowManager } from "./define";
export type { TaskThis, WorkflowThis } from "./self";
export type { Step } from "./steps";
export { type DateTime, datetime, type Duration, duration } from "./time";
export { versioner } from "./versions";

export type Job<Result = unknown> = AnyJob<Result>;
/** The class of what a client's `run.task` and `run.workflow` resolve to. */
export const Job = Run;
