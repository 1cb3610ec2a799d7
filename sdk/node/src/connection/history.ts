import type { Item, Message } from "./protocol";

/** Sends a request, and resolves to its result. */
export type Ask = (request: Message) => Promise<unknown>;

/** Fetches every page of an instance's replay items. */
export async function fetchHistory(id: string, ask: Ask): Promise<Item[]> {
  const pages = [];
  let cursor: unknown = null;
  do {
    const [items, next = null] = (await ask(["history", 0, id, cursor])) as [Item[], unknown];
    pages.push(items);
    cursor = next;
  } while (cursor !== null);
  return pages.flat();
}
