import type { Item, Message } from "./protocol";

/** Fetches every page of an instance's replay items. */
export async function fetchHistory(id: string, request: (message: Message) => Promise<unknown>): Promise<Item[]> {
  const pages = [];
  let cursor: unknown = null;
  do {
    const [items, next = null] = (await request(["history", 0, id, cursor])) as [Item[], unknown];
    pages.push(items);
    cursor = next;
  } while (cursor !== null);
  return pages.flat();
}
