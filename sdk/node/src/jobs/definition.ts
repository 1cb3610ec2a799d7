import { isDeepStrictEqual } from "node:util";
import type { Value, WireTaskOptions } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { Call } from "../values/forms";

export type Handler = (this: unknown, ...args: unknown[]) => unknown;

/** Gives a definition's members, whether it is one function or an object with `handle`. */
export function membersOf(label: string, definition: unknown): Record<string, unknown> {
  const members = (typeof definition === "function" ? { handle: definition } : definition) as Record<string, unknown>;
  if (typeof members !== "object" || (members as unknown) === null) {
    throw new InvalidArgumentError(`${label} must be defined by a function or an object`);
  }
  if (typeof members.handle !== "function") throw new InvalidArgumentError(`${label} needs a handle function`);
  return members;
}

/** Hidden members are not data: they are neither stored nor listed. */
function attach(self: object, name: string, value: unknown): void {
  Object.defineProperty(self, name, { value, writable: true, configurable: true });
}

const holdsData = (self: unknown, name: string) => Object.prototype.propertyIsEnumerable.call(self, name);

/** A user's task or workflow, and the rules by which its arguments become `this`, its input, and arguments again. */
export class Definition {
  /** The reserved members. A job that is served elsewhere has none. */
  readonly hooks: Partial<Record<string, Handler>> = {};
  readonly options: WireTaskOptions | null;
  /** The stack frames of the code that defined a workflow. */
  definedAt: readonly string[] = [];
  readonly #methods: [string, unknown][] = [];
  readonly #inputLabel: string;
  /** A handler that never says `this` gets its argument untouched. */
  readonly #usesThis: boolean;
  /** What `init` was given need not be storable, unless the handler has parameters too. */
  readonly #storesArguments: boolean;

  constructor(
    readonly name: string,
    members: Record<string, unknown>,
    reserved: readonly string[],
    options: WireTaskOptions | null = null,
  ) {
    for (const [key, member] of Object.entries(members)) {
      if (!reserved.includes(key)) this.#methods.push([key, member]);
      else if (typeof member === "function") this.hooks[key] = member as Handler;
      else throw new InvalidArgumentError(`"${key}" of ${name} must be a function`);
    }
    this.options = options;
    this.#inputLabel = `the input of ${name}`;
    this.#usesThis = Object.values(this.hooks).some((hook) => /\bthis\b/.test(String(hook)));
    this.#storesArguments = !/^[^(=]*\(\s*\)/.test(String(this.hooks.handle));
  }

  get isRemote(): boolean {
    return this.hooks.handle === undefined;
  }

  /** The data of a job that is made with these arguments. */
  construct(args: unknown[]): unknown {
    const { init } = this.hooks;
    const data = init ? this.#withMethods({}) : args[0] || {};
    init?.apply(data, args);
    for (const [name, method] of this.#methods) {
      const isReplaced = init && !isDeepStrictEqual((data as Record<string, unknown>)[name], method);
      if (isReplaced || holdsData(data, name)) {
        throw new InvalidArgumentError(`"${name}" of ${this.name} is both a method and a property`);
      }
    }
    return data;
  }

  encodeInput(args: unknown[], data: unknown): Value {
    let input = args.length > 1 ? new Call(args) : args[0];
    if (this.hooks.init) input = new Call(this.#storesArguments ? args : [], data);
    return encode(input, this.#inputLabel, this.isRemote ? "copy" : "keep");
  }

  /** Gives the arguments and data of an input. `init` runs only if whoever made the input has not run it. */
  decodeInput(text: Value | undefined): Call {
    const input = decode(text);
    const call = input instanceof Call ? input : new Call(input === undefined ? [] : [input]);
    call.data ??= this.construct(call.args);
    return call;
  }

  /** What `this` is in the user's functions: the data, with the other methods and the context. */
  bind(data: unknown, context?: object): unknown {
    if (!this.#usesThis) return data;
    const boxed = Object(data) as object;
    const self = this.#withMethods(Object.isExtensible(boxed) ? boxed : { ...boxed });
    if (context && !holdsData(self, "context")) attach(self, "context", context);
    return self;
  }

  #withMethods(self: object): object {
    for (const [name, member] of this.#methods) {
      // A workflow may have members that are not functions. Shared, they would carry state between instances.
      attach(self, name, typeof member === "function" ? member : decode(encode(member, `"${name}" of ${this.name}`)));
    }
    return self;
  }
}
