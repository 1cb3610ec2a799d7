import { EventEmitter } from "node:events";
import { types } from "node:util";
import { BusinessError, reduceCause, storeBusinessError, type StoredBusinessError } from "../business-error";
import type { Value } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { isLongerThan, MAX_VALUE_BYTES, MAX_VALUE_DEPTH, MIB } from "../limits";
import { Call, describePath, STORED_AS, TAG, TYPED_ARRAYS } from "./forms";
import { hasHiddenState } from "./hidden-state";

/** Whether an object that occurs twice stays one object, or is written twice for readers of plain JSON. */
export type Sharing = "keep" | "copy";

/** Turns a value into JSON text. `what` names it in the error for something that cannot be stored. */
export function encode(given: unknown, what: string, sharing: Sharing = "keep"): Value {
  return toText(given, what, sharing, storableError);
}

/** @internal A business error's stored form. An answer must not turn into an incident over its cause. */
export function storableError(error: BusinessError, sharing: Sharing = "keep"): StoredBusinessError {
  const stored = storeBusinessError(error);
  try {
    // Errors within the cause are tried as they are, since they may lead back to this one.
    toText(stored.cause, "a cause", sharing, storeBusinessError);
  } catch {
    stored.cause = reduceCause(stored.cause);
  }
  return stored;
}

type StoreError = (error: BusinessError, sharing: Sharing) => object;

function toText(given: unknown, what: string, sharing: Sharing, storeError: StoreError): Value {
  const value = storedAs(given);
  if (value === undefined) return null;
  const text = JSON.stringify(
    isPlain(value, undefined, 0) ? value : new Packer(what, sharing, storeError).packAll(value),
  );
  if (isLongerThan(text, MAX_VALUE_BYTES)) throw tooLarge(what);
  return text;
}

function storedAs(value: unknown): unknown {
  return typeof value === "object" && value && STORED_AS in value ? (value[STORED_AS] as () => unknown)() : value;
}

function tooLarge(what: string): Error {
  return new InvalidArgumentError(`Cannot store ${what}: it is larger than ${MAX_VALUE_BYTES / MIB} MiB of JSON`);
}

export const isTooLarge = (error: unknown) =>
  error instanceof InvalidArgumentError && error.message.endsWith(" MiB of JSON");

/** For a container inside `depth` others. Its members count as one more level. */
const isTooDeep = (depth: number) => depth + 2 > MAX_VALUE_DEPTH;
const isPlainKey = (key: string) => key !== TAG && !key.includes("\0") && key.isWellFormed();
const isPlainNumber = (value: number) => Number.isFinite(value) && !Object.is(value, -0);

/** The fast path: whether JSON.stringify alone loses nothing. `seen` is made only for nested objects. */
function isPlain(value: unknown, seen: Set<object> | undefined, depth: number): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "number") return isPlainNumber(value);
  if (typeof value !== "object") return typeof value === "boolean";
  if (value === null) return true;
  if (isTooDeep(depth) || seen?.has(value) || STORED_AS in value) return false;
  seen?.add(value);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) {
    for (const member of value as unknown[]) {
      if (typeof member === "object") seen ??= new Set([value]);
      if (!isPlain(member, seen, depth + 1)) return false;
    }
    return true;
  }
  if (prototype !== Object.prototype) return false;
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    if (typeof member === "object") seen ??= new Set([value]);
    if (!isPlainKey(key) || !isPlain(member, seen, depth + 1)) return false;
  }
  return true;
}

function base64(view: ArrayBufferView): string {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("base64");
}

/** Yields the packing of each member, and is given its result. Plain recursion would overflow the stack. */
type Packing = Generator<Packing, unknown, unknown>;

function finish(root: Packing): unknown {
  const stack = [root];
  let result: unknown;
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const step = top.next(result);
    if (step.done) {
      result = step.value;
      stack.pop();
    } else stack.push(step.value);
  }
  return result;
}

/** Builds the tree of plain and tagged forms for one value. `depth` counts the JSON containers around a form. */
class Packer {
  readonly #what: string;
  readonly #sharing: Sharing;
  readonly #storeError: StoreError;
  readonly #path: (string | number | undefined)[] = [];
  readonly #seen = new Set<object>();
  readonly #repeated = new Map<object, number>();
  #forms = 0;

  constructor(what: string, sharing: Sharing, storeError: StoreError) {
    this.#storeError = storeError;
    this.#what = what;
    this.#sharing = sharing;
  }

  packAll(value: unknown): unknown {
    const packed = finish(this.#pack(value, 0));
    if (this.#repeated.size === 0) return packed;
    // Only now is it known which objects need an id where they first occur.
    this.#seen.clear();
    this.#forms = 0;
    return finish(this.#pack(value, 0));
  }

  *#pack(given: unknown, depth: number, step?: string | number): Packing {
    const value = storedAs(given);
    if (++this.#forms > MAX_VALUE_BYTES / 2) throw tooLarge(this.#what);
    this.#path.push(step);
    let packed;
    if (typeof value !== "object" || value === null) packed = this.#packPrimitive(value, depth);
    else if (this.#seen.has(value)) packed = this.#packRepeat(value, depth);
    else {
      this.#seen.add(value);
      const id = this.#repeated.get(value);
      packed = yield* this.#packObject(value, id === undefined ? depth : depth + 1);
      if (id !== undefined) packed = this.#tag("shared", depth, { id, value: packed });
      else if (this.#sharing === "copy") this.#seen.delete(value);
    }
    this.#path.pop();
    return packed;
  }

  #packPrimitive(value: unknown, depth: number): unknown {
    switch (typeof value) {
      case "string":
        if (value.isWellFormed()) return value;
        return this.#tag("string", depth, { value: Buffer.from(value, "utf16le").toString("base64") });
      case "number":
        return isPlainNumber(value) ? value : this.#tag("number", depth, { value: value === 0 ? "-0" : String(value) });
      case "bigint":
        return this.#tag("BigInt", depth, { value: String(value) });
      case "undefined":
        return this.#tag("undefined", depth, {});
      case "function":
      case "symbol":
        throw this.#refuse(`a ${typeof value}`);
      default:
        return value;
    }
  }

  #packRepeat(value: object, depth: number): object {
    if (!this.#repeated.has(value)) this.#repeated.set(value, this.#repeated.size + 1);
    return this.#tag("ref", depth, { id: this.#repeated.get(value) });
  }

  *#packObject(value: object, depth: number): Packing {
    if (Array.isArray(value)) return yield* this.#packList(value, depth);
    const prototype: unknown = Object.getPrototypeOf(value);
    if (prototype === Object.prototype || prototype === null) return yield* this.#packFields(value, depth);
    if (value instanceof Call) {
      const data = value.data === undefined ? {} : { data: yield this.#pack(value.data, depth + 1, "data") };
      return this.#tag("call", depth, { ...data, arguments: yield this.#pack(value.args, depth + 1, "arguments") });
    }
    if (types.isBoxedPrimitive(value)) return yield this.#pack(value.valueOf(), depth);
    return (yield* this.#packBuiltIn(value, depth)) ?? (yield* this.#packFields(this.#checkInstance(value), depth));
  }

  *#packBuiltIn(value: object, depth: number): Packing {
    if (types.isDate(value)) return this.#tag("Date", depth, { value: value.toJSON() });
    if (Buffer.isBuffer(value)) return this.#tag("Buffer", depth, { value: base64(value) });
    if (types.isArrayBuffer(value)) return this.#tag("ArrayBuffer", depth, { value: base64(new Uint8Array(value)) });
    if (ArrayBuffer.isView(value)) {
      const type = (value as Uint8Array)[Symbol.toStringTag];
      return TYPED_ARRAYS.has(type) ? this.#tag(type, depth, { value: base64(value) }) : undefined;
    }
    if (types.isMap(value)) return this.#tag("Map", depth, { value: yield* this.#packList([...value], depth + 1) });
    if (types.isSet(value)) return this.#tag("Set", depth, { value: yield* this.#packList([...value], depth + 1) });
    if (types.isRegExp(value)) {
      return this.#tag("RegExp", depth, { value: yield* this.#packList([value.source, value.flags], depth + 1) });
    }
    if (value instanceof URL) return this.#tag("URL", depth, { value: value.href });
    if (value instanceof BusinessError) {
      return this.#tag("BusinessError", depth, {
        value: yield* this.#packFields(this.#storeError(value, this.#sharing), depth + 1),
      });
    }
    if (value instanceof Error) {
      // No stack: it changes with every release, and replay compares inputs.
      const fields: Record<string, unknown> = { ...(value as object), name: value.name, message: value.message };
      if (Object.hasOwn(value, "cause")) fields.cause = value.cause;
      if (value instanceof AggregateError) fields.errors = value.errors;
      return this.#tag("Error", depth, { value: yield* this.#packFields(fields, depth + 1) });
    }
    return undefined;
  }

  /** A class's instance is stored as its own fields, unless its state is plainly somewhere else. */
  #checkInstance(value: object): object {
    const isOrdinary = Object.prototype.toString.call(value) === "[object Object]" && !(value instanceof EventEmitter);
    const isHidden = isOrdinary && hasHiddenState(value);
    const { constructor } = value as { constructor?: { name?: string } };
    // Under Jest, the plain objects that Node itself makes have another realm's Object.
    if (isOrdinary && !isHidden && (Object.keys(value).length > 0 || constructor?.name === "Object")) return value;
    const reason = isHidden ? ", which has private state. Convert it to plain data" : "";
    throw this.#refuse(`an instance of ${constructor?.name || "a class"}${reason}`);
  }

  *#packList(members: unknown[], depth: number): Packing {
    this.#checkDepth(depth);
    const packed = [];
    for (let index = 0; index < members.length; index++)
      packed.push(yield this.#pack(members[index], depth + 1, index));
    return packed;
  }

  *#packFields(value: object, depth: number): Packing {
    const keys = Object.keys(value);
    if (!keys.every(isPlainKey)) return yield* this.#packEntries(value, depth);
    this.#checkDepth(depth);
    const packed = Object.create(null) as Record<string, unknown>;
    for (const key of keys) packed[key] = yield this.#pack((value as Record<string, unknown>)[key], depth + 1, key);
    return packed;
  }

  *#packEntries(value: object, depth: number): Packing {
    this.#checkDepth(depth + 2);
    const pairs = [];
    for (const [key, member] of Object.entries(value)) {
      pairs.push([this.#packPrimitive(key, depth + 3), yield this.#pack(member, depth + 3, key)]);
    }
    return this.#tag("object", depth, { value: pairs });
  }

  #tag(name: string, depth: number, fields: object): object {
    this.#checkDepth(depth);
    return { [TAG]: name, ...fields };
  }

  #checkDepth(depth: number): void {
    if (!isTooDeep(depth)) return;
    throw new InvalidArgumentError(`Cannot store ${this.#what}: it is nested more than ${MAX_VALUE_DEPTH} deep`);
  }

  #refuse(type: string): Error {
    const path = describePath(this.#path.filter((step) => step !== undefined));
    return new InvalidArgumentError(`Cannot store ${this.#what}: ${path} is ${type}`);
  }
}
