// Runs workflow code, one instance at a time. Whatever a workflow does by promises alone is over before the next
// outcome is delivered, so the order of deliveries is all that a replay needs.
import { setImmediate } from "node:timers/promises";
import type { Execution } from "./execution";

/**
 * Yields each time that it has set workflow code going, and is resumed when that code is blocked. Between turns it may
 * yield a promise instead, through `awaited`, and others run until that is fulfilled.
 */
export type Activation<Result = void> = Generator<Promise<void> | undefined, Result, undefined>;

/** The instance whose code may run now. */
export let active: Execution | undefined;

/** How many outcomes are delivered before other work gets its turn. */
const SLICE = 250;

const resolved = Promise.resolve();
let queue: Activation[] = [];
let next = 0;

/** A tick that a microtask queues runs once there are no microtasks left. */
function queueTick(): void {
  process.nextTick(proceed);
}

function proceed(): void {
  for (let activation = queue[next]; activation; activation = queue[++next]) {
    const { done, value } = activation.next();
    if (!done) {
      if (!value) {
        void resolved.then(queueTick);
        return;
      }
      void value.then(activate.bind(undefined, activation));
    }
    active = undefined;
  }
  queue = [];
  next = 0;
}

export function activate(activation: Activation): void {
  if (queue.push(activation) === 1) void resolved.then(queueTick);
}

/** For use within an activation. */
export function enter(execution: Execution): void {
  active = execution;
}

/** An activation's `await`. What is no promise is given at once. */
export function* awaited<T>(value: T | Promise<T>): Activation<T> {
  if (!(value instanceof Promise)) return value;
  const settled: PromiseSettledResult<T>[] = [];
  yield Promise.allSettled([value]).then((results) => void settled.push(...results));
  const result = settled.pop() as PromiseSettledResult<T>;
  if (result.status === "rejected") throw result.reason;
  return result.value;
}

/** Runs an activation, and resolves to what it returns. */
export function activated<Result>(activation: Activation<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    function* run(): Activation {
      try {
        resolve(yield* activation);
      } catch (error) {
        reject(error as Error);
      }
    }
    activate(run());
  });
}

/**
 * Runs an activation without holding up the event loop, and resolves to what it returns. By then Node has reported
 * the rejections that it left unhandled, which it does only once the ticks have run out.
 */
export async function activatedInSlices<Result>(activation: Activation<Result>): Promise<Result> {
  let interrupted: Execution | undefined;
  function* slice(): Activation<IteratorReturnResult<Result> | undefined> {
    active = interrupted;
    for (let count = 0; count < SLICE; count++) {
      const progress = activation.next();
      if (progress.done) return progress;
      yield progress.value;
    }
    interrupted = active;
    return undefined;
  }
  for (;;) {
    const end = await activated(slice()).finally(setImmediate);
    if (end) return end.value;
  }
}
