// The client's side of queries and updates.
import { restoreBusinessError } from "../business-error";
import type { Target, Value } from "../connection/protocol";
import { AbandonedError, CancelledError, InvalidArgumentError } from "../errors";
import { checkName, checkOptionNames } from "../limits";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { newCommandId, type Session } from "./session";

export interface QueryOptions {
  /** Seconds to wait for an agent to answer a query, or to accept an update. The default is 10. */
  timeout?: number;
}

export interface UpdateOptions extends QueryOptions {
  /** Under one id an update is applied once, and each repeat gets the same result. */
  id?: string;
}

/** A workflow's queries and updates, each as a function from its input to its result. */
export interface Talks {
  queries?: object;
  updates?: object;
}

/** Of a workflow that declares none in its definition, any name may be asked for. */
export type Table<T, Kind extends keyof Talks> = T extends { [K in Kind]: infer Members }
  ? unknown extends Members
    ? Record<string, unknown>
    : Members
  : Record<string, unknown>;

type HandlerOf<Member> = Member extends { handle: infer Handle } ? Handle : Member;

export type ResultOf<Member> = HandlerOf<Member> extends (...args: never) => infer Result ? Awaited<Result> : unknown;

export type ArgumentsOf<Member, Options> =
  HandlerOf<Member> extends (...args: infer Args) => unknown
    ? Args extends [infer Input, ...unknown[]]
      ? [input: Input, options?: Options]
      : [input?: Args[number] | undefined, options?: Options]
    : [input?: unknown, options?: Options];

type Standing = [instance: string, state: "pending" | "completed" | "failed" | "abandoned", value?: Value];

function timeoutOf(options: QueryOptions | undefined): number | null {
  const seconds: unknown = options?.timeout;
  if (seconds === undefined) return null;
  if (typeof seconds === "number" && seconds > 0) return seconds * 1000;
  throw new InvalidArgumentError("A timeout must be a positive number of seconds");
}

/** A business error has no `reason`. */
function restoreError(stored: unknown): Error {
  const { reason, message } = stored as { reason?: string | null; message: string };
  return reason === undefined
    ? restoreBusinessError(stored)
    : Object.assign(new CancelledError("", reason), { message });
}

/** An update that an instance has accepted. */
export class AcceptedUpdate<Result = unknown> {
  readonly #session: Session;
  readonly #target: Target;
  readonly #known: Standing | undefined;

  /** @internal */
  constructor(
    readonly id: string,
    session: Session,
    target: Target,
    known?: Standing,
  ) {
    this.#session = session;
    this.#target = target;
    this.#known = known;
  }

  /** Waits for its handler. Rejects with its BusinessError or CancelledError, or with an AbandonedError if the instance ends first. */
  async result(): Promise<Result> {
    let standing = this.#known;
    while (!standing || standing[1] === "pending") {
      const request = ["updateResult", 0, this.id, ...this.#target] as const;
      standing = await this.#session.call([...request], (reply) => reply as Standing, "endless");
    }
    const [instance, state, value] = standing;
    if (state === "abandoned") throw new AbandonedError(`${instance} ended before it had answered update ${this.id}`);
    if (state === "failed") throw restoreError(decode(value, "the error of an update"));
    return decode(value, "the result of an update") as Result;
  }
}

/** @internal */
export function query(session: Session, target: Target, name: string, input: unknown, options?: QueryOptions) {
  checkOptionNames(options, ["timeout"]);
  const value = encode(input, `the input of query ${checkName(name, "A query's name")}`);
  return session.call(["query", 0, ...target, name, value, timeoutOf(options)], (result) =>
    decode(result as Value, `the answer to ${name}`),
  );
}

/** @internal */
export function startUpdate(session: Session, target: Target, name: string, input: unknown, options?: UpdateOptions) {
  checkOptionNames(options, ["id", "timeout"]);
  const value = encode(input, `the input of update ${checkName(name, "An update's name")}`);
  const id = options?.id === undefined ? newCommandId() : checkName(options.id, "An update's id");
  return session.call(["update", 0, id, ...target, name, value, timeoutOf(options)], (reply) => {
    const standing = reply as Standing;
    return new AcceptedUpdate(id, session, [null, standing[0]], standing);
  });
}
