import type { Selector } from "./calls";

/** The lane of selections that may match anything. */
const ALL = Symbol("all");

const nothing = () => undefined;

/**
 * Programs of this API seldom await their calls, and a selection is a search and then requests. This keeps a client's
 * calls in order where that can matter, and lets those about different tags overlap.
 */
export class Sequence {
  /** Settled once all starts so far are. */
  #starts: Promise<unknown> | undefined;
  /** The latest selection under way for each tag or id. */
  readonly #lanes = new Map<string | symbol, Promise<unknown>>();
  /** Settled once all selections so far by a tag, or by an id, are. One of each kind may mean the same instance. */
  readonly #kinds: Partial<Record<"tag" | "id", Promise<unknown>>> = {};

  /** The request leaves no sooner than the caller's code has run on. */
  start<Result>(tag: string | undefined, key: string | undefined, request: () => Promise<Result>): Promise<Result> {
    const rivals = [tag, key, ALL].map((lane) => this.#lanes.get(lane ?? ALL));
    const [outcome, settled] = after(rivals, request);
    const earlier = this.#starts;
    this.#starts = settled.then(() => earlier);
    return outcome;
  }

  select<Result>({ tag, id }: Selector, request: () => Promise<Result>): Promise<Result> {
    const lane = tag ?? id ?? ALL;
    const rivals = lane === ALL ? [...this.#lanes.values()] : [this.#lanes.get(lane), this.#lanes.get(ALL)];
    const [kind, otherKind] = tag === undefined ? (["id", "tag"] as const) : (["tag", "id"] as const);
    const [outcome, settled] = after([this.#starts, this.#kinds[otherKind], ...rivals], request);
    const earlier = this.#kinds[kind];
    this.#kinds[kind] = settled.then(() => earlier);
    if (lane === ALL) this.#lanes.clear();
    this.#lanes.set(lane, settled);
    void settled.then(() => this.#lanes.get(lane) === settled && this.#lanes.delete(lane));
    return outcome;
  }
}

/** The first promise is the caller's own, so a failure that the caller ignores is still an unhandled rejection. */
function after<Result>(earlier: unknown[], request: () => Promise<Result>): [Promise<Result>, Promise<undefined>] {
  const outcome = Promise.all(earlier).then(request);
  return [outcome.then(), outcome.then(nothing, nothing)];
}
