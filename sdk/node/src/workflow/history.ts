// Opens histories for replay. Memory is bounded however long they are, and however many are wanted at once.
import { type Ask, fetchPage, onePage, type Page, type Pages, walkPages } from "../connection/history";
import type { Item } from "../connection/protocol";
import { HEAP_LIMIT } from "../heap";
import { MIB } from "../limits";
import { Semaphore } from "../semaphore";
import { Outline } from "./outline";

export interface History {
  readonly outline: Outline;
  readonly pages: Pages;
}

/** Any number of histories up to this weight may be open at once. */
const LIGHT_WEIGHT = MIB / 16;
const HEAP_FOR_EACH_HEAVY = 128 * MIB;
const heavyHistories = new Semaphore(Math.min(Math.max(Math.floor(HEAP_LIMIT / HEAP_FOR_EACH_HEAVY), 2), 16));

/** For a history that has come whole. */
export function historyOf(items: readonly Item[]): History {
  const outline = new Outline(items);
  outline.add(items);
  return { outline, pages: onePage(items) };
}

const isLight = ({ next, weight }: Page) => next === null && weight <= LIGHT_WEIGHT;

/** Fetches a history for `use`, which must have read what it needs by the time that it settles. */
export async function withHistory<T>(id: string, ask: Ask, use: (history: History) => Promise<T>): Promise<T> {
  // A heavy page that finds no place is dropped, rather than held while it waits for one.
  let first = await fetchPage(id, null, ask).then((page) => (isLight(page) || heavyHistories.tryEnter() ? page : null));
  if (first && isLight(first)) return use(historyOf(first.items));
  if (!first) await heavyHistories.enter();
  try {
    first ??= await fetchPage(id, null, ask);
    const outline = new Outline(first.items);
    return await use({ outline, pages: await walkPages(id, first, ask, (items) => outline.add(items)) });
  } finally {
    heavyHistories.leave();
  }
}
