// Whether an object is more than its own enumerable fields.
import { isDeepStrictEqual } from "node:util";

const PRIVATE_ACCESS = /[\w$)\]?]\.#[\p{ID_Start}$_]/u;

const verdicts = new WeakMap<object, boolean>();

function declaresPrivate(prototype: object | null): boolean {
  if (prototype === null) return false;
  let verdict = verdicts.get(prototype);
  if (verdict === undefined) {
    const type: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
    const source = typeof type === "function" ? Function.prototype.toString.call(type) : "";
    verdict = PRIVATE_ACCESS.test(source) || declaresPrivate(Object.getPrototypeOf(prototype) as object | null);
    verdicts.set(prototype, verdict);
  }
  return verdict;
}

/** JavaScript has no reflection on #private members, so this reads the source of each class, once. */
export function hasPrivateMembers(value: object): boolean {
  return declaresPrivate(Object.getPrototypeOf(value) as object | null);
}

/** State under a symbol, or in the WeakMap that a compiler makes of #private, shows when a copy's `toJSON` differs. */
export function hasHiddenState(value: object): boolean {
  if (hasPrivateMembers(value)) return true;
  const { toJSON } = value as { toJSON?: unknown };
  if (typeof toJSON !== "function") return false;
  const copy: unknown = Object.setPrototypeOf(
    Object.fromEntries(Object.entries(value)),
    Object.getPrototypeOf(value) as object,
  );
  try {
    return !isDeepStrictEqual(toJSON.call(copy), toJSON.call(value));
  } catch {
    return true;
  }
}
