import { MIB } from "../limits";
import { weigh } from "./frames";
import type { Item, Message } from "./protocol";

/** Sends a request, and resolves to its result. */
export type Ask = (request: Message) => Promise<unknown>;

/** Pages of this weight together stay in memory. The rest are fetched each time that they are read. */
const KEPT_WEIGHT = 4 * MIB;

/** An instance's replay items as they were when first fetched, to be read any number of times. */
export interface Pages {
  readonly count: number;
  read(page: number): readonly Item[] | Promise<readonly Item[]>;
}

export interface Page {
  readonly items: Item[];
  readonly next: unknown;
  readonly weight: number;
}

export async function fetchPage(id: string, cursor: unknown, ask: Ask): Promise<Page> {
  const [items, next = null] = (await ask(["history", 0, id, cursor])) as [Item[], unknown];
  return { items, next, weight: weigh(items) };
}

export const onePage = (items: readonly Item[]): Pages => ({ count: 1, read: () => items });

/** Goes through the pages from `first` on, and shows each to `visit`. */
export async function walkPages(id: string, first: Page, ask: Ask, visit: (items: Item[]) => void): Promise<Pages> {
  const pages: { cursor: unknown; length: number; items: Item[] | undefined }[] = [];
  let total = 0;
  for (let page = first, cursor: unknown = null; ; page = await fetchPage(id, cursor, ask)) {
    const { items, next, weight } = page;
    visit(items);
    total += weight;
    pages.push({ cursor, length: items.length, items: page === first || total <= KEPT_WEIGHT ? items : undefined });
    cursor = next;
    if (cursor === null) break;
  }
  return {
    count: pages.length,
    read(page) {
      const { cursor, length, items } = pages[page] as (typeof pages)[number];
      // The last page may have grown since.
      return items ?? fetchPage(id, cursor, ask).then((again) => again.items.slice(0, length));
    },
  };
}
