import { useQuery } from "@tanstack/react-query";
import { get, instanceUrl } from "../api/http";
import type { Entry, HistoryPage } from "../api/types";
import { Timeline } from "./timeline";

/** The first page fills the screen at once. The others are small enough to be folded within a frame. */
const FIRST_PAGE = 300;
const LATER_PAGES = 2000;

/** The timeline grows in place. A new one of these tells React that it has. */
export interface Progress {
  timeline: Timeline;
  isComplete: boolean;
}

/** Loads a history page by page, and from then on only what is new. */
export function useTimeline(id: string) {
  return useQuery({
    queryKey: [instanceUrl(id, "history")],
    structuralSharing: false,
    gcTime: 0,
    async queryFn({ client, queryKey, signal }): Promise<Progress> {
      const timeline = client.getQueryData<Progress>(queryKey)?.timeline ?? new Timeline();
      for (;;) {
        const before = client.getQueryData<Progress>(queryKey);
        const { cursor } = timeline;
        const query = { brief: true, tokens: true, cursor, limit: cursor ? LATER_PAGES : FIRST_PAGE };
        const page = await get<HistoryPage>(instanceUrl(id, "history"), query, signal);
        signal.throwIfAborted();
        for (const entry of page.items) timeline.add(entry);
        timeline.cursor = page.next ?? page.resume;
        if (page.next === null)
          return page.items.length === 0 && before?.isComplete ? before : { timeline, isComplete: true };
        client.setQueryData<Progress>(queryKey, { timeline, isComplete: false });
      }
    },
  });
}

/** An entry's value, which is fetched if it was too large for its page. */
export function useWholeValue(id: string, entry: Entry) {
  const { cursor } = entry;
  return useQuery({
    queryKey: [instanceUrl(id, "history"), cursor],
    queryFn: async () => (await get<HistoryPage>(instanceUrl(id, "history"), { cursor, limit: 1 })).items[0]!,
    enabled: cursor !== undefined,
    structuralSharing: false,
    gcTime: 0,
    meta: { once: true },
  });
}
