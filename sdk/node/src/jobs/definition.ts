import { isDeepStrictEqual } from "node:util";
import type { Value, WireTaskOptions } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { Call } from "../values/forms";
import type { DeclaredSchedule } from "./declared-schedules";
import { attach, dataOf, holdsData, Overlay } from "./self";
import type { Declared } from "./talk";

export type Handler = (this: unknown, ...args: unknown[]) => unknown;

/**
 * True only if the source proves that a function cannot see its arguments. `length` does not: it is 0 for a wrapper,
 * and for rest and default parameters. The source of a bound function or a proxy is "[native code]".
 */
function ignoresArguments(handler: Handler): boolean {
  const source = Function.prototype.toString.call(handler);
  return /^[\w$\s]*\(\s*\)/.test(source) && !/\b(arguments|eval|native code)\b/.test(source);
}

function isEmptyObject(value: unknown): boolean {
  return value instanceof Object && value.constructor === Object && Object.keys(value).length === 0;
}

/** A user's task or workflow, and the rules by which its arguments become `this`, its input, and arguments again. */
export class Definition {
  /** The reserved members. A job that is served elsewhere has none. */
  readonly hooks: Partial<Record<string, Handler>> = {};
  readonly options: WireTaskOptions | null;
  /** The stack frames of the code that defined a workflow. */
  definedAt: readonly string[] = [];
  /** These can be read from `this`, unless the data has fields of their names. */
  fallbacks: [string, unknown][] = [];
  schedules: readonly DeclaredSchedule[] = [];
  /** A workflow's queries and updates. */
  declared: Declared | undefined;
  readonly #methods: [string, unknown][] = [];
  readonly #inputLabel: string;
  /** What `init` was given need not be storable, unless the handler may read it too. */
  readonly #storesArguments: boolean;

  constructor(
    readonly name: string,
    members: Record<string, unknown>,
    reserved: readonly string[],
    options: WireTaskOptions | null = null,
  ) {
    for (const [key, member] of Object.entries(members)) {
      if (!reserved.includes(key)) {
        // A class's field that is only declared is left for `init` to set.
        if (member !== undefined) this.#methods.push([key, member]);
      } else if (typeof member === "function") this.hooks[key] = member as Handler;
      else throw new InvalidArgumentError(`"${key}" of ${name} must be a function`);
    }
    this.options = options;
    this.#inputLabel = `the input of ${name}`;
    this.#storesArguments = !this.hooks.handle || !ignoresArguments(this.hooks.handle);
  }

  get isRemote(): boolean {
    return this.hooks.handle === undefined;
  }

  /** The data of a job that is made with these arguments. */
  construct(args: unknown[]): unknown {
    const { init } = this.hooks;
    const data = init ? this.withMethods({}) : dataOf(args[0]) || {};
    init?.apply(data, args);
    for (const [name, method] of this.#methods) {
      const isReplaced = init && !isDeepStrictEqual((data as Record<string, unknown>)[name], method);
      if (isReplaced || holdsData(data, name)) {
        throw new InvalidArgumentError(`"${name}" of ${this.name} is both a method and a property`);
      }
    }
    return data;
  }

  /** A job's arguments now. Without `init` the first of them is its data, which may have been changed or replaced. */
  argumentsFor(args: unknown[], data: unknown): unknown[] {
    if (this.hooks.init || data === args[0]) return args;
    const standsForFalsy = !args[0] && isEmptyObject(data);
    return standsForFalsy ? args : [data, ...args.slice(1)];
  }

  encodeInput(args: unknown[], data: unknown): Value {
    let input = args.length > 1 ? new Call(args) : args[0];
    if (this.hooks.init) input = new Call(this.#storesArguments ? args : [], data);
    return encode(input, this.#inputLabel, this.isRemote ? "copy" : "keep");
  }

  /** Gives the arguments and data of an input. `init` runs only if whoever made the input has not run it. */
  decodeInput(text: Value | undefined): Call {
    const input = decode(text, this.#inputLabel);
    const call = input instanceof Call ? input : new Call(input === undefined ? [] : [input]);
    call.data ??= this.construct(call.args);
    return call;
  }

  /** What `this` is in the user's functions: the data, with the other methods and the context. */
  bind(data: unknown, context?: object): unknown {
    const { init, handle } = this.hooks;
    const boxed = Object(data || {}) as object;
    if (Overlay.fits(boxed) && (!init || holdsData(boxed, "context") || !Object.isExtensible(boxed))) {
      const members = this.#methods.length + this.fallbacks.length > 0 ? this.#withMembers({}, boxed) : undefined;
      return new Overlay(this.name, members, context, !init && Boolean(handle?.length)).over(boxed);
    }
    const self = this.#withMembers(Object.isExtensible(boxed) ? boxed : { ...boxed }, boxed);
    if (context && !holdsData(self, "context")) attach(self, "context", context);
    return self;
  }

  /** Whether it has a member of that name that is not a function. */
  hasProperty(name: string): boolean {
    return this.#methods.some(([key, member]) => key === name && typeof member !== "function");
  }

  #withMembers<Self extends object>(self: Self, data: object): Self {
    for (const [name, value] of this.fallbacks) if (!holdsData(data, name)) attach(self, name, value);
    return this.withMethods(self);
  }

  protected withMethods<Self extends object>(self: Self): Self {
    for (const [name, member] of this.#methods) {
      // A workflow may have members that are not functions. Shared, they would carry state between instances.
      attach(self, name, typeof member === "function" ? member : decode(encode(member, `"${name}" of ${this.name}`)));
    }
    return self;
  }
}
