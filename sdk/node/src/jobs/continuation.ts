import { ExternalZenatonError } from "../errors";
import { MIB } from "../limits";
import { callingWorkflow } from "../scope";
import type { Execution } from "../workflow/execution";
import { workflows } from "./registry";

const LONG_STEPS = 2000;
const LONG_BYTES = 4 * MIB;

export interface HistorySize {
  /** The steps that this run has asked for, and the events that its `onEvent` has seen. */
  steps: number;
  /** About the size of its input, and of the results and events that it has been given. */
  bytes: number;
  /** Whether it is time to continue as new: from 2,000 steps or 4 MiB, and never before the first step. */
  isLong: boolean;
}

function caller(call: string): Execution {
  const execution = callingWorkflow();
  if (execution) return execution;
  throw new ExternalZenatonError(`${call} can be called only inside a workflow that has been dispatched`);
}

/** How long this run's history is so far. A replay gets the same answer. */
export function historySize(): HistorySize {
  const { nextStep, eventsSeen, weight: bytes } = caller("historySize()");
  const steps = nextStep - 1 + eventsSeen;
  return { steps, bytes, isLong: steps >= LONG_STEPS || (steps > 0 && bytes >= LONG_BYTES) };
}

/** The version that a new run takes. */
function latestVersion({ definition }: Execution) {
  for (const { versions } of workflows.values()) {
    if (versions.length > 1 && versions.includes(definition)) return versions.at(-1) ?? definition;
  }
  return definition;
}

/**
 * Goes on as a fresh run, as if the workflow were made with these arguments. Return or await it in `handle`: the run
 * ends there, once the calls of `onEvent` that are under way have finished, and the arguments are read then.
 */
export function continueAsNew(...args: unknown[]): Promise<never> {
  const execution = caller("continueAsNew()");
  const next = latestVersion(execution);
  const stop = execution.continueWith(() => {
    const data = next.construct(args);
    return next.encodeInput(next.argumentsFor(args, data), data);
  });
  // No native promise, since `await` would not call `then` on one. So `return` runs its `finally` blocks first.
  return Object.setPrototypeOf(
    { then: () => (stop(), new Promise(() => undefined)) },
    Promise.prototype,
  ) as Promise<never>;
}
