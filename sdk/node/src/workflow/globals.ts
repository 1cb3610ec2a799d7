// Makes the clock, randomness and the promise combinators replay. Outside a workflow they are as they were.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { scopes } from "../scope";
import { active } from "./activation";
import { EventPromise } from "./event-promise";
import type { Execution } from "./execution";

type Method = (this: unknown, ...args: unknown[]) => unknown;

function running(): Execution | undefined {
  return active && scopes.getStore() === active ? active : undefined;
}

function replace(
  owner: object,
  name: string,
  inWorkflow: (execution: Execution, ...call: Parameters<Method>) => unknown,
) {
  const methods = owner as Record<string, Method>;
  const original = methods[name] as Method;
  const replacement: Method = function (...args) {
    const execution = running();
    return execution ? inWorkflow(execution, ...args) : original.apply(this, args);
  };
  methods[name] = Object.defineProperty(replacement, "name", { value: name });
}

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

function replaceCombinator(name: "race" | "any" | "all" | "allSettled"): void {
  const original = (Promise[name] as (members: unknown) => Promise<unknown>).bind(Promise);
  replace(Promise, name, (_execution, members) =>
    Symbol.iterator in Object(members)
      ? EventPromise.combine([...(members as unknown[])], original)
      : original(members),
  );
}

export function replaceGlobals(): void {
  replaceDate();
  replace(Math, "random", ({ random }) => random.fraction());
  replace(crypto, "randomUUID", ({ random }) => random.uuid());
  replace(Object.getPrototypeOf(crypto.webcrypto) as object, "randomUUID", ({ random }) => random.uuid());
  syncBuiltinESMExports();
  for (const name of ["race", "any", "all", "allSettled"] as const) replaceCombinator(name);
}
