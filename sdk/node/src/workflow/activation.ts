// Runs workflow code, one instance at a time. Whatever a workflow does by promises alone is over before the next
// outcome is delivered, so the order of deliveries is all that a replay needs.
import type { Execution } from "./execution";

/** Yields each time that it has set workflow code going, and is resumed when that code is blocked. */
export type Activation<Result = void> = Generator<undefined, Result, undefined>;

/** The instance whose code may run now. */
export let active: Execution | undefined;

const resolved = Promise.resolve();
let queue: Activation[] = [];
let next = 0;

/** A tick that a microtask queues runs once there are no microtasks left. */
function queueTick(): void {
  process.nextTick(proceed);
}

function proceed(): void {
  for (let activation = queue[next]; activation; activation = queue[++next]) {
    if (!activation.next().done) {
      void resolved.then(queueTick);
      return;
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

/** Runs an activation in its turn, and resolves to what it returns. */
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
