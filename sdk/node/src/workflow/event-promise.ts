/** Something that is told when code begins and ceases to wait for it. */
export interface Wanted {
  hold(): void;
  release(): void;
}

type Callback<From, To> = ((value: From) => To | PromiseLike<To>) | null | undefined;

/**
 * A promise that depends on event waits, and knows whether anything still waits for it. A wait that nothing waits for,
 * such as the loser of a race, must be cancelled, or it would swallow the next event.
 *
 * It is no native promise, since `await` would not call `then` on one. It takes over one hold on each of its sources,
 * and counts as wanted from when it is made until all that took it up have let go.
 */
export class EventPromise<T = unknown> implements Wanted {
  declare catch: Promise<T>["catch"];
  declare finally: Promise<T>["finally"];
  declare readonly [Symbol.toStringTag]: string;
  #sources: Wanted[];
  #holds = 1;
  #isTakenUp = false;

  constructor(
    public native: Promise<T>,
    sources: Wanted[],
  ) {
    this.#sources = sources;
  }

  /** Applies Promise.race or one of its kin to `members`, and lets go of them once the result is settled. */
  static combine(members: unknown[], combinator: (members: unknown[]) => Promise<unknown>): Promise<unknown> {
    const sources = members.filter((member) => member instanceof EventPromise);
    if (sources.length === 0) return combinator(members);
    for (const source of sources) source.hold();
    const native = combinator(members.map((member) => (member instanceof EventPromise ? member.native : member)));
    const combined: EventPromise = new EventPromise(
      native.finally(() => combined.#dependOn([])),
      sources,
    );
    return combined;
  }

  hold(): void {
    if (!this.#isTakenUp) this.#isTakenUp = true;
    else if (this.#holds++ === 0) for (const source of this.#sources) source.hold();
  }

  release(): void {
    if (--this.#holds === 0) for (const source of this.#sources) source.release();
  }

  then<A = T, B = never>(onValue?: Callback<T, A>, onError?: Callback<unknown, B>): Promise<A | B> {
    // A callback that returns another event wait hands the dependency on to that one.
    const following = <From, To>(callback: Callback<From, To>) =>
      typeof callback !== "function"
        ? undefined
        : (value: From): To | PromiseLike<To> => {
            const result = callback(value);
            if (!(result instanceof EventPromise)) return result;
            result.hold();
            derived.#dependOn([result]);
            return result.native as Promise<To>;
          };
    this.hold();
    const derived: EventPromise<A | B> = new EventPromise(this.native.then(following(onValue), following(onError)), [
      this,
    ]);
    return derived;
  }

  #dependOn(sources: Wanted[]): void {
    for (const source of this.#holds > 0 ? this.#sources : sources) source.release();
    this.#sources = sources;
  }
}

// This gives `catch`, `finally` and `instanceof Promise`.
Object.setPrototypeOf(EventPromise.prototype, Promise.prototype);
