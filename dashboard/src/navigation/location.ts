// The address bar holds the view and all its filters. Users' names go in the query, where "/" and ".." mean nothing.
import { createStore, useStore } from "../store";

export type Query = Record<string, string | number | boolean | null | undefined>;

const DEFAULT_NAMESPACE = "default";
const current = createStore(new URL(location.href));
addEventListener("popstate", () => current.set(new URL(location.href)));

/** Fixed for the life of the document, so that no answer from one namespace can show up in another. */
export const NAMESPACE = current.get().searchParams.get("namespace") || DEFAULT_NAMESPACE;

/** Leaves out what is empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

export function href(path: string, query: Query = {}, namespace = NAMESPACE): string {
  return withQuery(path, { ...query, namespace: namespace === DEFAULT_NAMESPACE ? null : namespace });
}

/** The present address with some parameters changed. */
export function hrefWith(changes: Query): string {
  const { pathname, searchParams } = current.get();
  return href(pathname, { ...Object.fromEntries(searchParams), ...changes });
}

export const instanceHref = (id: string, step?: number | null) => href(`/instances/${id}`, { step });
export const workflowHref = (name: string) => href("/workflows", { name });
export const groupHref = (group: string) => href("/errors", { group });

export function navigate(address: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  current.set(new URL(location.href));
}

/** Changes a filter, which also leads back to the list's first page. */
export const filterBy = (changes: Query) => navigate(hrefWith({ cursor: null, ...changes }));

export const usePath = () => useStore(current).pathname;
export const useParameter = (name: string) => useStore(current).searchParams.get(name) || undefined;
