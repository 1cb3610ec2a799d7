// Keeps what is on screen up to date. The server says only that something has changed, and the page asks again.
import { QueryClient, type Query } from "@tanstack/react-query";
import { caller } from "../access/caller";
import { NAMESPACE, withQuery } from "../navigation/location";
import { createStore } from "../store";
import { get, Problem } from "./http";
import { askUntilComplete } from "./missing";

const RECONNECT_MS = 1000;
/** As a query's `meta`. It then rests this many times as long as it took, so that it cannot keep the server busy. */
export const PACED = { restFactor: 4 };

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

/** Of paced queries. `timer` is set while a change waits for the rest to end. */
const paces = new WeakMap<object, { askedAt: number; restsUntil: number; timer?: number }>();

function refetch(query: Query) {
  clearTimeout(paces.get(query)?.timer);
  void queryClient.refetchQueries({ predicate: (other) => other === query, type: "active" }, { cancelRefetch: false });
}

function refetchWhenRested(query: Query) {
  const pace = paces.get(query);
  if (!pace || pace.restsUntil <= performance.now()) refetch(query);
  else pace.timer ??= setTimeout(refetch, pace.restsUntil - performance.now(), query);
}

/** Asks again for all that is on screen, except queries with `meta.once`. No query has two requests in flight. */
export function refresh(ask = refetch) {
  for (const query of queryClient.getQueryCache().findAll({ type: "active" })) {
    if (query.meta?.once) continue;
    if (query.state.fetchStatus === "idle") ask(query);
    else behind.add(query);
  }
}

function notePace(query: Query, action: string) {
  const [now, pace] = [performance.now(), paces.get(query)];
  if (action === "fetch") paces.set(query, { askedAt: now, restsUntil: now });
  if ((action === "success" || action === "error") && pace) {
    pace.restsUntil = now + Number(query.meta!.restFactor) * (now - pace.askedAt);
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
    if (document.hidden || caller.get() === "logged out") return;
    stream = new EventSource(withQuery("/v1/live", { namespace: NAMESPACE }));
    stream.addEventListener("change", () => {
      connection.set("live");
      refresh(refetchWhenRested);
    });
    // EventSource would give up for good after a 503.
    stream.addEventListener("error", () => {
      close();
      connection.set("unreachable");
      // It does not tell a refusal from an outage. A request that gets 401 leads to the login.
      if (caller.get() !== "unknown") get("/v1/whoami").catch(() => {});
      timer = setTimeout(connect, RECONNECT_MS);
    });
  }

  queryClient.getQueryCache().subscribe((event) => {
    const { query } = event;
    if (event.type === "updated" && query.meta?.restFactor) notePace(query, event.action.type);
    if (query.state.fetchStatus === "idle" && behind.delete(query)) setTimeout(refetchWhenRested, 0, query);
  });
  askUntilComplete(queryClient);
  document.addEventListener("visibilitychange", connect);
  connect();
}
