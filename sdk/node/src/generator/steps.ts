// A step blocks if the workflow yields it, and runs in the background if not. That is known only after the call that
// makes it has returned, so its command is given a moment later.
import { ExternalZenatonError } from "../errors";
import { EventPromise } from "../workflow/event-promise";
import { calledFrom, here } from "../workflow/place";

const resolved = Promise.resolve();

/** Two microtasks from now. `await` and `Promise.all` have called a step's `then` after one. */
const soon = () => resolved.then();

/** `yield` it for its result. `yield*` does the same, and lets TypeScript see the type. */
export interface Step<Result = unknown> extends PromiseLike<Result> {
  [Symbol.iterator](): Generator<unknown, Result, unknown>;
}

function* delegate<Result>(this: Step<Result>): Generator<unknown, Result, unknown> {
  return (yield this) as Result;
}

/** Users read this name in the error for a step that they have passed on in place of its result. */
class UnyieldedStep<Result> implements Step<Result> {
  readonly [Symbol.iterator] = delegate<Result>;
  readonly #outcome: Promise<Result>;
  #blocks: boolean | undefined;

  constructor(begin: (blocks: boolean, site: Error) => Promise<Result>) {
    const site = here();
    this.#outcome = soon().then(() => begin((this.#blocks ??= false), site));
  }

  then<A = Result, B = never>(
    onValue?: ((value: Result) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    if ((this.#blocks ??= true)) return this.#outcome.then(onValue, onError);
    throw new ExternalZenatonError(
      "This step has gone to the background, since it was not yielded at once. Yield several steps together, in an array",
    );
  }
}

/** `site` is where the workflow has asked for it. */
export function step<Result>(begin: (blocks: boolean, site: Error) => Promise<Result>): Step<Result> {
  return new UnyieldedStep(begin);
}

/** A wait begins when it is yielded, if ever. Like the async API's, one for an event is cancelled if it loses a race. */
export function waitStep<Result>(begin: () => Promise<unknown>, read: (outcome: unknown) => Result): Step<Result> {
  const site = here();
  let wait: Promise<unknown> | undefined;
  let settle: (outcome: Promise<unknown>) => void;
  const eventWait = () => (wait instanceof EventPromise ? (wait as EventPromise) : undefined);
  const hold = () => {
    if (!wait) {
      wait = calledFrom(site, begin);
      settle(eventWait()?.native ?? wait);
    }
    eventWait()?.hold();
  };
  const outcome = new Promise((resolve) => (settle = resolve)).then(read);
  const promise = new EventPromise(outcome, [{ hold, release: () => eventWait()?.release() }]);
  // It counts as wanted from the start, until it has been taken up and let go.
  promise.hold();
  promise.release();
  return Object.assign(promise, { [Symbol.iterator]: delegate<Result> });
}

function isGenerator(value: unknown): value is Generator {
  const { next, throw: raise, [Symbol.iterator]: iterator } = Object(value) as Partial<Generator>;
  return [next, raise, iterator].every((member) => typeof member === "function");
}

const isStep = (value: unknown) => value instanceof UnyieldedStep || value instanceof EventPromise;

function isRecordOfSteps(value: unknown): value is object {
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return false;
  return Object.values(value).some((member) => isStep(member) || isGenerator(member));
}

async function outcomesOf(record: object): Promise<object> {
  const names = Object.keys(record);
  const outcomes = await Promise.all(Object.values(record).map(outcomeOf));
  return Object.fromEntries(names.map((name, index) => [name, outcomes[index]]));
}

function outcomeOf(yielded: unknown): unknown {
  // The steps that were asked for before a wait go first.
  if (yielded instanceof EventPromise) return soon().then(() => yielded);
  if (Array.isArray(yielded)) return Promise.all(yielded.map(outcomeOf));
  return isRecordOfSteps(yielded) ? outcomesOf(yielded) : drive(yielded);
}

async function run(generator: Generator): Promise<unknown> {
  let progress = generator.next();
  while (!progress.done) {
    let outcome;
    try {
      outcome = await outcomeOf(progress.value);
    } catch (error) {
      progress = generator.throw(error);
      continue;
    }
    progress = generator.next(outcome);
  }
  const result: unknown = progress.value;
  // To return a step is not to yield it.
  return isStep(result) ? undefined : drive(result);
}

/** Runs a generator to its end, and gives anything else back as it is. */
export function drive(value: unknown): unknown {
  return isGenerator(value) ? run(value) : value;
}
