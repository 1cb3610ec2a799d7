// Makes the clock, randomness and the promise combinators replay, and catches timers and fetch.
// Outside a workflow they are as they were.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { forever } from "../promises";
import { EventPromise } from "./event-promise";
import { callsNotDurable } from "./failure";
import { LooseEnds } from "./loose-ends";
import { callers } from "./place";
import { replace, running } from "./replace";
import { watchTimers } from "./timers";

function replaceDate(): void {
  const RealDate = Date;
  replace(RealDate, "now", ({ clock }) => clock);
  const proxy: DateConstructor = new Proxy(RealDate, {
    apply: () => new proxy().toString(),
    construct(_target, args, newTarget) {
      const execution = args.length === 0 ? running() : undefined;
      const type = newTarget === proxy ? RealDate : newTarget;
      return Reflect.construct(RealDate, execution ? [execution.clock] : args, type) as object;
    },
  });
  globalThis.Date = RealDate.prototype.constructor = proxy;
}

/** Given no date, a formatter reads the clock without going through `Date`. */
function replaceFormatters(): void {
  const { prototype } = Intl.DateTimeFormat;
  type Format = (this: unknown, date?: Date | number) => unknown;
  const withClock = (format: Format): Format =>
    function (date = running()?.clock) {
      return format.call(this, date);
    };
  const boundFormat = (Object.getOwnPropertyDescriptor(prototype, "format") as { get: (this: unknown) => Format }).get;
  Object.defineProperties(prototype, {
    format: {
      get() {
        return withClock(boundFormat.call(this));
      },
    },
    formatToParts: { value: withClock(Reflect.get(prototype, "formatToParts") as Format) },
  });
}

/** These count from an arbitrary origin. In a workflow that is 1970, which is the same for every process. */
function replaceStopwatches(): void {
  const prototype = Object.getPrototypeOf(performance) as object;
  const { timeOrigin } = performance;
  replace(prototype, "now", ({ clock }) => clock);
  Object.defineProperty(prototype, "timeOrigin", { get: () => (running() ? 0 : timeOrigin) });
  replace(process, "uptime", ({ clock }) => clock / 1000);
  replace(process.hrtime, "bigint", ({ clock }) => BigInt(clock) * 1_000_000n);
  replace(process, "hrtime", ({ clock }, since) => {
    const [seconds, nanoseconds] = (since ?? [0, 0]) as [number, number];
    const elapsed = clock - seconds * 1000 - nanoseconds / 1e6;
    return [Math.floor(elapsed / 1000), Math.round((elapsed % 1000) * 1e6)];
  });
}

function replaceCombinator(name: "race" | "any" | "all" | "allSettled"): void {
  const original = (Promise[name] as (members: unknown) => Promise<unknown>).bind(Promise);
  const isRace = name === "race" || name === "any";
  replace(Promise, name, (execution, given) => {
    if (!(Symbol.iterator in Object(given))) return original(given);
    const members = Array.from(given as unknown[], execution.adaptMember ?? ((member) => member));
    if (isRace) (execution.looseEnds ??= new LooseEnds()).raced(members);
    return EventPromise.combine(members, original);
  });
}

/** No request is made, since each replay would make it again. */
function refuseFetch(): void {
  if (!("fetch" in globalThis)) return;
  replace(globalThis, "fetch", (execution) => {
    execution.fail(callsNotDurable(execution.definition.name, "fetch", callers()));
    return forever();
  });
}

export function replaceGlobals(): void {
  replaceDate();
  replaceFormatters();
  replaceStopwatches();
  replace(Math, "random", ({ random }) => random.fraction());
  replace(crypto, "randomUUID", ({ random }) => random.uuid());
  replace(Object.getPrototypeOf(crypto.webcrypto) as object, "randomUUID", ({ random }) => random.uuid());
  watchTimers();
  refuseFetch();
  syncBuiltinESMExports();
  for (const name of ["race", "any", "all", "allSettled"] as const) replaceCombinator(name);
}
