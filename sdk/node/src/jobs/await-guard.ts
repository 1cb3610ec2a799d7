// Catches `await job` in a workflow, which would go on at once and run nothing.
import { promiseHooks } from "node:v8";
import { ExternalZenatonError } from "../errors";
import { callingWorkflow } from "../scope";
import { callers } from "../workflow/place";

/**
 * Awaiting a job reads its `then`, but so does returning one from an async function, which is no mistake. They differ in
 * what comes next: only an await, or Promise.all and its like, chains a promise at that very place in the code.
 */
function noticeThen(this: { name?: string }): undefined {
  const workflow = callingWorkflow();
  const place = workflow && callers()[0];
  if (!place) return;
  const stop = promiseHooks.createHook({
    init: (_promise, parent: Promise<unknown> | undefined) => {
      stop();
      if (!parent || callers()[0] !== place) return;
      const job = this.name === "_Wait" ? "a Wait" : (this.name ?? "a Parallel");
      const error = new ExternalZenatonError(
        `Workflow ${workflow.definition.name} awaits ${job}, which does not run it. Call .execute() or .dispatch() on it.`,
      );
      error.stack = `${String(error)}\n${place}`;
      workflow.uncaught(error);
    },
    after: () => stop(),
  }) as () => void;
}

/** Instances stay what they were: not thenable. */
export function guardAgainstAwait(prototype: object): void {
  Object.defineProperty(prototype, "then", { get: noticeThen, configurable: true });
}
