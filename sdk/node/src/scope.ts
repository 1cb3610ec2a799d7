// Who is calling: a workflow's instance, code that really runs here (a task), or neither.
import { AsyncLocalStorage } from "node:async_hooks";
import type { TaskContext, WorkflowContext } from "./jobs/context";
import type { Execution } from "./workflow/execution";

export interface LocalScope {
  readonly durable: false;
  readonly context?: TaskContext | WorkflowContext;
  /** The instance whose timer this is. The code may do I/O, but a step that it asks for is that instance's fault. */
  readonly workflow?: Execution;
  /** Takes an exception or rejection that nothing caught. */
  uncaught?(error: unknown): void;
}

export const scopes = new AsyncLocalStorage<Execution | LocalScope | undefined>();

/** The instance whose code is calling, whether or not it is that instance's turn. */
export function callingWorkflow(): Execution | undefined {
  const scope = scopes.getStore();
  return scope?.durable ? scope : scope?.workflow;
}
