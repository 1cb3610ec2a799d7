import { restoreBusinessError } from "../business-error";
import type { Value } from "../connection/protocol";
import { Call, TAG, TYPED_ARRAYS } from "./forms";

type Fields = Record<string, unknown>;

const ERROR_TYPES = new Map<unknown, new (message: string) => Error>(
  [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].map((type) => [type.name, type]),
);

/** Turns JSON text back into a value. A tagged form that is unknown or malformed stays the plain object that it is. */
export function decode(text: Value | undefined): unknown {
  if (text === null || text === undefined) return undefined;
  const parsed: unknown = JSON.parse(text);
  return text.includes(`"${TAG}"`) ? new Reviver().revive(parsed) : parsed;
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

/** The forms that hold one string. Gives undefined, or throws, for any other. */
function fromText(tag: string, text: string): unknown {
  const bytes = () => Buffer.from(text, "base64");
  const ownBuffer = () => new Uint8Array(bytes()).buffer;
  switch (tag) {
    case "string":
      return bytes().toString("utf16le");
    case "number":
      return Number(text);
    case "BigInt":
      return BigInt(text);
    case "Date":
      return new Date(text);
    case "URL":
      return new URL(text);
    case "Buffer":
      return bytes();
    case "ArrayBuffer":
      return ownBuffer();
    default: {
      const View = TYPED_ARRAYS.get(tag);
      return View && new View(ownBuffer());
    }
  }
}

/** Revives a parsed tree in place. A container gets its `id` before its members, which may refer to it. */
class Reviver {
  readonly #shared = new Map<unknown, unknown>();

  revive(node: unknown, id?: unknown): unknown {
    if (!isFields(node)) return this.#name(id, node);
    const tag = node[TAG];
    if (tag === "undefined") return undefined;
    if (typeof tag === "string") {
      try {
        const value = this.#fromForm(tag, node, id);
        if (value !== undefined) return this.#name(id, value);
      } catch {
        // Anyone can send JSON over HTTP, and an instance must not be stuck on it for good.
      }
    }
    this.#name(id, node);
    for (const key of Array.isArray(node) ? node.keys() : Object.keys(node)) {
      if (isFields(node[key])) node[key] = this.revive(node[key]);
    }
    return node;
  }

  #name<T>(id: unknown, value: T): T {
    if (id !== undefined) this.#shared.set(id, value);
    return value;
  }

  #fromForm(tag: string, form: Fields, id: unknown): unknown {
    const { value } = form;
    if (tag === "ref") return this.#shared.get(form.id);
    if (tag === "shared") return this.revive(value, form.id);
    if (tag === "call") {
      const data = this.revive(form.data);
      const args = this.revive(form.arguments);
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
      for (const member of list) set.add(this.revive(member));
      return set;
    }
    if (tag === "Map" && isPairs(list)) {
      const map = this.#name(id, new Map());
      for (const [key, member] of list) map.set(this.revive(key), this.revive(member));
      return map;
    }
    if (tag === "object" && isPairs(list)) {
      const object = this.#name(id, {});
      for (const [key, member] of list) setField(object, String(this.revive(key)), this.revive(member));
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
