import { restoreBusinessError } from "../business-error";
import type { Action, State, Summary, Target } from "../connection/protocol";
import { CancelledError, ExternalZenatonError, InvalidArgumentError, KilledError, type ZenatonError } from "../errors";
import { checkName, checkReason } from "../limits";
import { rejecting } from "../promises";
import { callingWorkflow } from "../scope";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { STORED_AS } from "../values/forms";
import { currentSession, newCommandId, type Session } from "./session";
import {
  AcceptedUpdate,
  type ArgumentsOf,
  query,
  type QueryOptions,
  type ResultOf,
  startUpdate,
  type Table,
  type Talks,
  type UpdateOptions,
} from "./talk";

export interface Status {
  id: string;
  workflow: string;
  version: string | null;
  key: string | null;
  state: State;
}

const nothing = () => undefined;

/** @internal Refuses a call whose answer the history would not hold. */
export function refuseInWorkflow(call: string, instead = "Call it in a task."): void {
  if (callingWorkflow())
    throw new ExternalZenatonError(`${call} is not durable, so a workflow cannot use it. ${instead}`);
}

function readResult(summary: unknown): unknown {
  const [id, workflow, , , state, result] = summary as Summary;
  if (state === "killed") throw new KilledError(`${workflow} ${id} was killed`);
  if (state === "cancelled") throw CancelledError.of(`${workflow} ${id}`, result);
  if (state === "failed") throw restoreBusinessError(decode(result, `the error of ${workflow}`));
  return decode(result, `the result of ${workflow}`);
}

/** Addresses an instance. Inside a workflow, `send`, `pause`, `resume`, `cancel` and `kill` are recorded steps. */
export class Handle<Result = unknown, T = Talks> {
  readonly #target: Target;
  readonly #session: Session | undefined;

  /** @internal */
  constructor(target: Target, session?: Session) {
    this.#target = target;
    this.#session = session;
  }

  /** Resolves once the event is stored. */
  send(name: string, data: unknown = {}): Promise<void> {
    return rejecting(() => {
      const [workflow, key] = this.#target;
      const value = encode(data, `the data of event ${checkName(name, "An event's name")}`);
      return (
        callingWorkflow()?.emit(["send", name, key, value, workflow]) ??
        this.session.call(["send", 0, newCommandId(), workflow, key, name, value], nothing)
      );
    });
  }

  /** Begins an instance whose start was delayed, now. */
  async begin(): Promise<void> {
    refuseInWorkflow("begin()");
    await this.session.call(["control", 0, newCommandId(), ...this.#target, "begin"], nothing);
  }

  pause(): Promise<void> {
    return this.#control("pause");
  }

  resume(): Promise<void> {
    return this.#control("resume");
  }

  /** Asks it to clean up and end. Resolves once the request is stored: `result()` waits for the end. */
  async cancel(reason?: string): Promise<void> {
    return this.#control("cancel", checkReason(reason));
  }

  /** Also reaches the instance's children and running tasks. */
  kill(): Promise<void> {
    return this.#control("kill");
  }

  /** The instance's state now, or null if there is no such instance. */
  async status(): Promise<Status | null> {
    refuseInWorkflow("status()");
    try {
      const [id, workflow, version, key, state] = await this.#get();
      return { id, workflow, version, key, state };
    } catch (error) {
      if ((error as ZenatonError).code === "not-found") return null;
      throw error;
    }
  }

  /**
   * Waits for the instance to finish, through incidents, server restarts and continuations.
   * Rejects with its BusinessError if it failed, and otherwise with a CancelledError or a KilledError.
   */
  result(): Promise<Result> {
    return rejecting(() => {
      refuseInWorkflow("result()", "Use execute() to wait for a task or a child.");
      const { session } = this;
      const byId = (id: string) => session.call(["result", 0, id], readResult, "endless");
      const [workflow, key] = this.#target;
      return workflow === null ? byId(key) : this.#get().then(([id]) => byId(id));
    }) as Promise<Result>;
  }

  /** Asks the instance's code, which has seen all that was acknowledged before. Nothing is recorded. */
  async query<Name extends keyof Table<T, "queries"> & string>(
    name: Name,
    ...[input, options]: ArgumentsOf<Table<T, "queries">[Name], QueryOptions>
  ): Promise<ResultOf<Table<T, "queries">[Name]>> {
    refuseInWorkflow("query()");
    return query(this.session, this.#target, name, input, options) as Promise<never>;
  }

  /** Gives what the update's handler returns. If its check refuses, the error's `code` is "refused". */
  async update<Name extends keyof Table<T, "updates"> & string>(
    name: Name,
    ...rest: ArgumentsOf<Table<T, "updates">[Name], UpdateOptions>
  ): Promise<ResultOf<Table<T, "updates">[Name]>> {
    return (await this.startUpdate(name, ...rest)).result();
  }

  /** Resolves once the update is accepted and stored. */
  async startUpdate<Name extends keyof Table<T, "updates"> & string>(
    name: Name,
    ...[input, options]: ArgumentsOf<Table<T, "updates">[Name], UpdateOptions>
  ): Promise<AcceptedUpdate<ResultOf<Table<T, "updates">[Name]>>> {
    refuseInWorkflow("update()");
    return startUpdate(this.session, this.#target, name, input, options) as Promise<never>;
  }

  /** Waits for the result of the update with that id, whoever has sent it. */
  async updateResult<UpdateResult = unknown>(id: string): Promise<UpdateResult> {
    refuseInWorkflow("updateResult()");
    return new AcceptedUpdate<UpdateResult>(checkName(id, "An update's id"), this.session, this.#target).result();
  }

  /** @internal */
  protected get session(): Session {
    return this.#session ?? currentSession();
  }

  #get(): Promise<Summary> {
    return this.session.call(["get", 0, ...this.#target], (summary) => summary as Summary);
  }

  /** Finding nothing open is no error, unless the id is unknown. */
  async #control(action: Action, reason: string | null = null): Promise<void> {
    const [workflow, key] = this.#target;
    const kind = action === "cancel" ? "requestCancel" : action;
    try {
      await (callingWorkflow()?.emit([kind, null, key, reason && JSON.stringify(reason), workflow]) ??
        this.session.call(["control", 0, newCommandId(), workflow, key, action, reason], nothing));
    } catch (error) {
      const { code } = error as ZenatonError;
      if (code !== "finished" && (code !== "not-found" || workflow === null)) throw error;
    }
  }
}

/** One instance of a workflow, or one task that runs on its own. */
export class Run<Result = unknown, T = Talks> extends Handle<Result, T> {
  readonly id: string;

  /** @internal */
  constructor(id: string, session?: Session) {
    super([null, id], session);
    this.id = id;
  }

  /** @internal */
  [STORED_AS](): unknown {
    return Object.fromEntries(Object.entries(this));
  }
}

/** @internal */
export const isInstanceId = (id: unknown) => typeof id === "string" && /^[0-9a-f]{32}-\d{1,15}$/.test(id);

/** Addresses an instance by the id that the server gave it. */
export function instance<Result = unknown, T extends Talks = Talks>(id: string): Run<Result, T> {
  if (!isInstanceId(id)) {
    throw new InvalidArgumentError("An instance's id is 32 hexadecimal digits, a dash and a number");
  }
  return new Run(id);
}
