// What the pages read of search. Any of it can make the server read every instance.
import { hashKey, useQuery } from "@tanstack/react-query";
import { may, seesAllNamespaces } from "../access/caller";
import type { Query } from "../navigation/location";
import { get, getList, Problem } from "./http";
import type { InstanceSummary, List } from "./types";

/** So that a page left open keeps the server scanning for at most a twentieth of the time with each query. */
const SCAN = { restFactor: 20 };
const PAGE_SIZE = 50;
const FEED_MS = 2000;

export interface Group {
  field: string;
  items: { value: unknown; literal: string; count: number }[];
  more: boolean;
}

export interface Histogram {
  interval: number;
  items: { time: string; count: number }[];
}

export interface SearchCounts {
  total: number;
  groups: Group[];
  histogram?: Histogram | null;
}

export interface SearchField {
  name: string;
  types: string[];
  examples: string[];
}

export interface Feed {
  url: string;
  index: string;
  state: "current" | "behind" | "down";
  lag: number | null;
  error: string | null;
  rebuild: { done: number; total: number } | null;
}

/** A refused question would be refused again. */
const isWorthAsking = ({ state: { error } }: { state: { error: Error | null } }) =>
  !(error instanceof Problem && error.status === 400);

export function useInstances(query: Query) {
  return useQuery({
    queryKey: ["/v1/instances", query],
    queryFn: ({ signal }) => getList<InstanceSummary>("/v1/instances", query, PAGE_SIZE, signal),
    enabled: isWorthAsking,
    meta: query.q || query.sort ? SCAN : undefined,
  });
}

/** `shortcut` is a filter that takes the same instances as the query's for now, and spares the server a scan. */
export function useCounts(query: Query, isWanted: boolean, shortcut?: string) {
  return useQuery({
    queryKey: ["/v1/search/counts", query, shortcut],
    queryFn: ({ signal }) => get<SearchCounts>("/v1/search/counts", { ...query, q: shortcut ?? query.q }, signal),
    placeholderData: (data, last) => (last && hashKey([last.queryKey[1]]) === hashKey([query]) ? data : undefined),
    enabled: (self) => isWanted && isWorthAsking(self),
    meta: SCAN,
  });
}

/** Resolves to the fields as the server spells them, or rejects with what is wrong. It reads no instance. */
export async function checkFields(by: string): Promise<string[]> {
  const { groups } = await get<SearchCounts>("/v1/search/counts", { q: 'key = "-" and key = "+"', by });
  return groups.map(({ field }) => field);
}

export function useFields(workflow: string | undefined, isWanted = true): SearchField[] | undefined {
  return useQuery({
    queryKey: ["/v1/search/fields", workflow],
    queryFn: ({ signal }) => get<List<SearchField>>("/v1/search/fields", { workflow }, signal),
    enabled: isWanted,
    meta: { once: true },
  }).data?.items;
}

/** Undefined without `--search`. Its changes are not those of records, so it asks by the clock. */
export function useFeed(): Feed | undefined {
  const { data } = useQuery({
    queryKey: ["/v1/search"],
    queryFn: ({ signal }) => get<Feed | { url: null }>("/v1/search", {}, signal),
    enabled: may("admin") && seesAllNamespaces(),
    refetchInterval: ({ state }) => state.data?.url !== null && FEED_MS,
    meta: { once: true },
  });
  return data?.url == null ? undefined : data;
}
