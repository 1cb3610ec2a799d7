import { restoreBusinessError } from "../business-error";
import type { Value } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { Call, describePath, TAG, TYPED_ARRAYS } from "./forms";
import { protectIntegers } from "./integers";

type Fields = Record<string, unknown>;

const ERROR_TYPES = new Map<unknown, new (message: string) => Error>(
  [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].map((type) => [type.name, type]),
);

const BASE64 = /^[\w+/-]*={0,2}$/;
const MOMENT = /^((?:[+-]\d\d)?\d{4}-\d\d-(\d\d))(?:T\d\d:\d\d(?::\d\d(?:\.\d{1,3}(\d*))?)?(?:Z|[+-]\d\d:?\d\d))?$/;

/** The forms that other languages write, and JavaScript has no type for. */
const FOREIGN_FORMS = new Map([
  ["PlainDateTime", "a date and time with no zone. Give it a zone, or send it as a string"],
  ["PlainDate", "a date with no time. Send it as a string"],
  ["PlainTime", "a time of day. Send it as a string"],
  ["Duration", "a duration. Send it as a number of seconds"],
  ["Decimal", "a decimal, which a number would round. Send it as a string"],
]);

/** A part of a value that JavaScript cannot hold. It gathers its path on the way out. */
class Unreadable extends Error {
  readonly path: (string | number)[] = [];
}

/**
 * Turns JSON text back into a value. A tagged form that is unknown or malformed stays the plain object that it is.
 * `what` names the value in the error for a form that JavaScript cannot hold.
 */
export function decode(text: Value | undefined, what = "a value"): unknown {
  try {
    return read(text, true);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    throw new InvalidArgumentError(`Cannot read ${what}: ${describePath(error.path)} is ${error.message}`);
  }
}

/** For lists of others' values, which one of them must not end: what JavaScript cannot hold stays a tagged form. */
export const decodeListing = (text: Value | undefined): unknown => read(text, false);

function read(given: Value | undefined, refuses: boolean): unknown {
  if (given === null || given === undefined) return undefined;
  const text = protectIntegers(given);
  const parsed: unknown = JSON.parse(text);
  return text.includes(TAG) ? new Reviver(refuses).revive(parsed) : parsed;
}

/** Unlike assignment, this keeps `__proto__` as data. */
function setField(target: object, key: string, value: unknown, enumerable = true): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null;
}

function isPairs(value: unknown[]): value is [unknown, unknown][] {
  return value.every((pair) => Array.isArray(pair));
}

function toDate(text: string): Date | undefined {
  const [, date, day, finer = ""] = MOMENT.exec(text) ?? [];
  const moment = new Date(text);
  // Date takes the 30th of February for a day in March.
  if (!date || Number.isNaN(moment.getTime()) || new Date(date).getUTCDate() !== Number(day)) return undefined;
  if (/[1-9]/.test(finer))
    throw new Unreadable("finer than a millisecond, which a Date would drop. Round it, or send it as a string");
  return moment;
}

/** The forms that hold one string. Gives undefined, or throws, for any other. */
function fromText(tag: string, text: string): unknown {
  const bytes = () => {
    if (!BASE64.test(text)) throw new SyntaxError("Not base64");
    return Buffer.from(text, "base64");
  };
  const ownBuffer = () => new Uint8Array(bytes()).buffer;
  switch (tag) {
    case "string":
      return bytes().toString("utf16le");
    case "number":
      return text === "NaN" || (text.trim() && !Number.isNaN(Number(text))) ? Number(text) : undefined;
    case "BigInt":
      return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
    case "Date":
      return toDate(text);
    case "URL":
      return new URL(text);
    case "Buffer":
      return bytes();
    case "ArrayBuffer":
      return ownBuffer();
    default: {
      if (FOREIGN_FORMS.has(tag)) throw new Unreadable(FOREIGN_FORMS.get(tag));
      const View = TYPED_ARRAYS.get(tag);
      return View && new View(ownBuffer());
    }
  }
}

/** Revives a parsed tree in place. A container gets its `id` before its members, which may refer to it. */
class Reviver {
  readonly #shared = new Map<unknown, unknown>();
  readonly #refuses: boolean;

  constructor(refuses: boolean) {
    this.#refuses = refuses;
  }

  revive(node: unknown, id?: unknown): unknown {
    if (!isFields(node)) return this.#name(id, node);
    const tag = node[TAG];
    if (tag === "undefined") return undefined;
    if (typeof tag === "string") {
      try {
        const value = this.#fromForm(tag, node, id);
        if (value !== undefined) return this.#name(id, value);
      } catch (error) {
        // Anyone can send a malformed form over HTTP, and an instance must not be stuck on it for good.
        if (error instanceof Unreadable && this.#refuses) throw error;
      }
    }
    this.#name(id, node);
    for (const key of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      if (isFields(node[key])) node[key] = this.#member(key, node[key]);
    }
    return node;
  }

  #member(step: unknown, node: unknown): unknown {
    try {
      return this.revive(node);
    } catch (error) {
      if (error instanceof Unreadable) error.path.unshift(typeof step === "number" ? step : String(step));
      throw error;
    }
  }

  #name<T>(id: unknown, value: T): T {
    if (id !== undefined) this.#shared.set(id, value);
    return value;
  }

  #fromForm(tag: string, form: Fields, id: unknown): unknown {
    const { value } = form;
    if (tag === "ref" && typeof form.id === "number" && !this.#shared.has(form.id))
      throw new Unreadable("a reference to an object that is not in this value");
    if (tag === "ref") return this.#shared.get(form.id);
    if (tag === "shared") return this.revive(value, form.id);
    if (tag === "call") {
      const [keyword] = Object.keys(form.keywords ?? {});
      if (keyword !== undefined)
        throw new Unreadable(`a call with the keyword argument ${keyword}. Pass it by position, or in an object`);
      const data = this.#member("data", form.data);
      const args = this.#member("arguments", form.arguments);
      return Array.isArray(args) ? new Call(args, data) : undefined;
    }
    if (typeof value === "string") return fromText(tag, value);
    if (Array.isArray(value)) return this.#fromList(tag, value, id);
    if (value === null) return tag === "Date" ? new Date(NaN) : undefined;
    if (!isFields(value)) return undefined;
    if (tag === "BusinessError") return restoreBusinessError(this.revive(value));
    return tag === "Error" ? this.#fromError(value, id) : undefined;
  }

  #fromList(tag: string, list: unknown[], id: unknown): unknown {
    if (tag === "RegExp") return new RegExp(...(this.revive(list) as [string, string]));
    if (tag === "Set") {
      const set = this.#name(id, new Set());
      for (const member of list) set.add(this.#member(set.size, member));
      return set;
    }
    if (tag === "Map" && isPairs(list)) {
      const map = this.#name(id, new Map());
      for (const [key, member] of list) map.set(this.revive(key), this.#member(isFields(key) ? map.size : key, member));
      return map;
    }
    if (tag === "object" && isPairs(list)) {
      const object = this.#name(id, {});
      for (const [key, member] of list)
        setField(object, String(this.revive(key)), this.#member(isFields(key) ? "?" : key, member));
      return object;
    }
    return undefined;
  }

  #fromError(fields: Fields, id: unknown): Error {
    const isAggregate = fields.name === AggregateError.name;
    const error = this.#name(
      id,
      isAggregate ? new AggregateError([]) : new (ERROR_TYPES.get(fields.name) ?? Error)(""),
    );
    const hidden = ["name", "message", "cause", ...(isAggregate ? ["errors"] : [])];
    for (const [key, member] of Object.entries(this.revive(fields) as Fields)) {
      setField(error, key, member, !hidden.includes(key));
    }
    return error;
  }
}
