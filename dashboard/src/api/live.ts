// Keeps what is on screen up to date. The server says only that something has changed, and the page asks again.
import { QueryClient, type Query } from "@tanstack/react-query";
import { NAMESPACE, withQuery } from "../navigation/location";
import { createStore } from "../store";
import { Problem } from "./http";

const RECONNECT_MS = 1000;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: (failures, error) => error instanceof Problem && error.status === 503 && failures < 2,
      // The server may be on this computer, so the browser's idea of being offline says nothing.
      networkMode: "always",
      refetchOnWindowFocus: false,
      gcTime: 60_000,
    },
    mutations: { networkMode: "always" },
  },
});

export const connection = createStore<"connecting" | "live" | "unreachable">("connecting");

/** Queries whose answer, still on its way, may be from before the latest change. */
const behind = new WeakSet<object>();

function refetch(query: Query) {
  void queryClient.refetchQueries({ predicate: (other) => other === query, type: "active" }, { cancelRefetch: false });
}

/** Asks again for all that is on screen, except queries with `meta.once`. No query has two requests in flight. */
export function refresh() {
  for (const query of queryClient.getQueryCache().findAll({ type: "active" })) {
    if (query.meta?.once) continue;
    if (query.state.fetchStatus === "idle") refetch(query);
    else behind.add(query);
  }
}

export function followServer() {
  let stream: EventSource | undefined;
  let timer: number | undefined;

  function close() {
    clearTimeout(timer);
    stream?.close();
  }

  // A browser has six connections for all its tabs, so a hidden tab gives its own back.
  function connect() {
    close();
    if (document.hidden) return;
    stream = new EventSource(withQuery("/v1/live", { namespace: NAMESPACE }));
    stream.addEventListener("change", () => {
      connection.set("live");
      refresh();
    });
    // EventSource would give up for good after a 503.
    stream.addEventListener("error", () => {
      close();
      connection.set("unreachable");
      timer = setTimeout(connect, RECONNECT_MS);
    });
  }

  queryClient.getQueryCache().subscribe(({ query }) => {
    if (query.state.fetchStatus === "idle" && behind.delete(query)) setTimeout(refetch, 0, query);
  });
  document.addEventListener("visibilitychange", connect);
  connect();
}
