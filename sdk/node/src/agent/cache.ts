import { Line, type Linked } from "./line";

/** What is kept after a trim. Evicting in batches keeps the search for victims cheap. */
const KEPT_SHARE = 0.9;

/** Instances by id. Those in use are all kept; of the idle ones, at most `size`, least recently used out first. */
export class Cache<Entry extends Linked<Entry> & { readonly id: string; readonly weight: number }> {
  readonly #entries = new Map<string, Entry>();
  readonly #idle = new Line<Entry>();
  readonly #size: number;
  readonly #neededSoon: () => Set<string>;

  /** The instances that `neededSoon` names are the last to go. */
  constructor(size: number, neededSoon: () => Set<string>) {
    this.#size = size;
    this.#neededSoon = neededSoon;
  }

  get inUse(): number {
    return this.#entries.size - this.#idle.size;
  }

  get(id: string): Entry | undefined {
    return this.#entries.get(id);
  }

  add(entry: Entry): Entry {
    this.#entries.set(entry.id, entry);
    return entry;
  }

  use(entry: Entry): void {
    this.#idle.delete(entry);
  }

  rest(entry: Entry): void {
    this.#idle.add(entry);
    if (this.#idle.size > this.#size) this.#trim();
  }

  delete(entry: Entry): void {
    this.#entries.delete(entry.id);
    this.#idle.delete(entry);
  }

  clear(): void {
    this.#entries.clear();
    this.#idle.clear();
  }

  /** Drops the heavier half of the idle entries. A weight only ranks them: what code keeps cannot be measured. */
  shed(): void {
    const neededSoon = this.#neededSoon();
    const isNeeded = ({ id }: Entry) => Number(neededSoon.has(id));
    const ranked = [...this.#idle].sort((a, b) => isNeeded(a) - isNeeded(b) || b.weight - a.weight);
    for (const entry of ranked.slice(0, Math.floor(ranked.length / 2))) this.delete(entry);
  }

  #trim(): void {
    const neededSoon = this.#neededSoon();
    const kept = Math.ceil(this.#size * KEPT_SHARE);
    for (const spare of [true, false]) {
      for (const entry of this.#idle) {
        if (this.#idle.size <= kept) return;
        if (!spare || !neededSoon.has(entry.id)) this.delete(entry);
      }
    }
  }
}
