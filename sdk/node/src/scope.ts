// Who is calling: a workflow's instance, code that really runs here (a task), or neither.
import { AsyncLocalStorage } from "node:async_hooks";
import type { TaskContext, WorkflowContext } from "./jobs/context";
import type { Execution } from "./workflow/execution";

export interface LocalScope {
  readonly durable: false;
  readonly context?: TaskContext | WorkflowContext;
  /** Takes an exception or rejection that nothing caught. */
  uncaught?(error: unknown): void;
}

export const scopes = new AsyncLocalStorage<Execution | LocalScope | undefined>();

/** The instance whose code is calling, whether or not it is that instance's turn. */
export function callingWorkflow(): Execution | undefined {
  const scope = scopes.getStore();
  return scope?.durable ? scope : undefined;
}
