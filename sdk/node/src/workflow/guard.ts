// Readies a process to run workflow code.
import { promiseHooks } from "node:v8";
import { BusinessError } from "../business-error";
import { KilledError } from "../errors";
import { callingWorkflow, scopes } from "../scope";
import { active } from "./activation";
import { replaceGlobals } from "./globals";

let isPrepared = false;

/** Call it before users' modules load, since they may keep references to the functions that it replaces. */
export function prepareProcess(): void {
  if (isPrepared) return;
  isPrepared = true;
  replaceGlobals();
  // The storage sets its own hooks on first use, and they must run before this one.
  scopes.run({ durable: false }, () => undefined);
  promiseHooks.onBefore(() => {
    const workflow = callingWorkflow();
    if (workflow && workflow !== active) workflow.strayed();
  });
}

/** Gives an exception to the instance or task that it came from. False if it came from neither. */
export function claimException(error: unknown): boolean {
  const scope = scopes.getStore();
  scope?.uncaught?.(error);
  return scope?.uncaught !== undefined;
}

/** The same for a rejection. A step's own error is no fault: the workflow may await that step in a later turn. */
export function claimRejection(reason: unknown): boolean {
  const isOutcome = reason instanceof BusinessError || reason instanceof KilledError;
  return (isOutcome && callingWorkflow() !== undefined) || claimException(reason);
}
