// What a workflow has started, or has been thrown, and then never looked at.
import { EventPromise } from "./event-promise";

const STEP = Symbol("step");

/** Marks a promise as one step's own, as opposed to one that more code stands behind. */
export function ofStep<Marked extends Promise<unknown>>(promise: Marked, step: number): Marked {
  (promise as { [STEP]?: number })[STEP] = step;
  return promise;
}

const owners = new WeakMap<Promise<unknown>, LooseEnds>();

export class LooseEnds {
  /** Steps' errors, and business errors, that nothing has handled so far. */
  readonly rejections = new Map<Promise<unknown>, Error>();
  /** Of the latest turn. */
  readonly #racedSteps = new Set<number>();
  /** Members of races that may yet ask for steps. Which steps are theirs cannot be told. */
  #racingBranches = 0;

  static handled(promise: Promise<unknown>): void {
    owners.get(promise)?.rejections.delete(promise);
  }

  unhandled(promise: Promise<unknown>, error: Error): void {
    owners.set(promise, this);
    this.rejections.set(promise, error);
  }

  beginTurn(): void {
    if (this.#racedSteps.size > 0) this.#racedSteps.clear();
  }

  raced(members: readonly unknown[]): void {
    const ended = () => void this.#racingBranches--;
    for (const member of members) {
      if (!(member instanceof Promise)) continue;
      const step = (member as { [STEP]?: number })[STEP];
      if (step !== undefined) this.#racedSteps.add(step);
      else {
        this.#racingBranches++;
        (member instanceof EventPromise ? (member.native as Promise<unknown>) : member).then(ended, ended);
      }
    }
  }

  /** For a step of the latest turn. */
  mayHaveLostRace(step: number): boolean {
    return this.#racingBranches > 0 || this.#racedSteps.has(step);
  }
}
