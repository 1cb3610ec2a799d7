// Notes the timers that workflow code makes. One that outlasts its turn would fire live, but not in a replay.
import timers from "node:timers";
import promisedTimers from "node:timers/promises";
import { type LocalScope, scopes } from "../scope";
import type { Execution } from "./execution";
import { callers } from "./place";
import { type Method, replace, running } from "./replace";

export interface Timer {
  readonly madeBy: string;
  readonly callers: readonly string[];
  /** Stops the timer if it is pending and ref'd, and says whether it was. */
  stopIfLive(): boolean;
}

interface Options {
  ref?: boolean;
  signal?: AbortSignal;
}

/** Only an unref'd timer gets to fire. Its callback may do I/O, as a logger's does, but may take no step. */
function beside(workflow: Execution, callback: unknown): unknown {
  if (typeof callback !== "function") return callback;
  const { context } = workflow;
  const scope: LocalScope = { durable: false, context, workflow, uncaught: (error) => workflow.uncaught(error) };
  return function (this: unknown, ...args: unknown[]) {
    return scopes.run(scope, () => (callback as Method).apply(this, args));
  };
}

function watchCallbackTimer(owner: object, name: "setTimeout" | "setInterval"): void {
  const original = replace(owner, name, (execution, callback, ...rest) => {
    const timeout = original(beside(execution, callback), ...rest) as NodeJS.Timeout & { _destroyed?: boolean };
    const stopIfLive = () => {
      // Node has no public way to tell that a timer was cleared.
      const isLive = timeout.hasRef() && !timeout._destroyed;
      if (isLive) clearTimeout(timeout);
      return isLive;
    };
    execution.noteTimer({ madeBy: name, callers: callers(), stopIfLive });
    return timeout;
  });
}

/** Gives the options to make the timer with. It has no handle to stop it by, so it must not hold the process. */
function notePromised(execution: Execution | undefined, madeBy: string, given: unknown): unknown {
  const options = (given ?? {}) as Options;
  if (!execution || options.ref === false) return given;
  execution.noteTimer({ madeBy, callers: callers(), stopIfLive: () => !options.signal?.aborted });
  return { ...options, ref: false };
}

function watchPromisedTimers(): void {
  const sleep = replace(promisedTimers, "setTimeout", (execution, delay, value, options) =>
    sleep(delay, value, notePromised(execution, "setTimeout", options)),
  );
  // Its timer starts with the first round.
  const repeat = replace(promisedTimers, "setInterval", async function* (_execution, delay, value, options) {
    yield* repeat(delay, value, notePromised(running(), "setInterval", options)) as AsyncIterable<unknown>;
  });
  replace(Object.getPrototypeOf(promisedTimers.scheduler) as object, "wait", (execution, delay, options) =>
    sleep(delay, undefined, notePromised(execution, "scheduler.wait", options)),
  );
}

export function watchTimers(): void {
  // First, since the others carry these along for util.promisify.
  watchPromisedTimers();
  for (const name of ["setTimeout", "setInterval"] as const) {
    const isShared = globalThis[name] === timers[name];
    watchCallbackTimer(timers, name);
    if (isShared) Reflect.set(globalThis, name, timers[name]);
  }
}
