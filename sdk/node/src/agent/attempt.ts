import { BusinessError } from "../business-error";
import type { TaskMessage, Trace, Value } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError, OnFailureRetryDelayRetrievalError } from "../errors";
import { TaskContext } from "../jobs/context";
import { Definition, type Handler } from "../jobs/definition";
import { tasks } from "../jobs/registry";
import { toMilliseconds } from "../jobs/task-options";
import { isThenable } from "../promises";
import { type LocalScope, scopes } from "../scope";
import { withinTrace } from "../tracing";
import { encode, storableError } from "../values/encode";
import { explain } from "../workflow/failure";
import { say } from "./output";

/** Where an attempt says what became of it. Exactly one of `produced` and `failed` is called, if it ever ends. */
export interface Reporter {
  limited(attempt: Attempt, milliseconds: number): void;
  produced(attempt: Attempt, status: "value" | "error", value: Value): void;
  /** `retry` is a pause, false for an incident, or null to follow the task's policy. */
  failed(attempt: Attempt, error: unknown, retry: number | false | null): void;
}

/** Gives a function to run in place of the task's handler, if there is one. */
export type StandIn = (attempt: Attempt, args: unknown[]) => Handler | undefined;

/** One run of a task's handler. */
export class Attempt implements LocalScope {
  readonly durable = false;
  readonly id: string;
  readonly step: number;
  readonly number: number;
  readonly name: string;
  readonly context: TaskContext;
  /** Whether it takes up one of the agent's slots. */
  hasSlot = true;
  /** Its workflow is being cancelled, so it is expected to throw. */
  isCancelling = false;
  /** Among those that the agent holds. */
  previous: Attempt | undefined;
  next: Attempt | undefined;
  readonly #reporter: Reporter;
  readonly #definition: Definition | undefined;
  readonly #trace: Trace | undefined;
  #self: unknown;
  #hasEnded = false;

  constructor([, id, step, attempt, name, , failures, given, schedule]: TaskMessage, reporter: Reporter) {
    const trace = given ?? undefined;
    this.id = id;
    this.step = step;
    this.number = attempt;
    this.name = name;
    this.context = new TaskContext({ id: `${id}.${step}`, retryIndex: (failures ?? 0) + 1, attempt, trace, schedule });
    this.#trace = trace;
    this.#reporter = reporter;
    this.#definition = tasks.get(name)?.definition;
  }

  run(input: Value | undefined, standIn?: StandIn): void {
    try {
      const result = this.#within(() => this.#handle(input, standIn));
      if (!isThenable(result)) this.#returned(result);
      else {
        // A lazy thenable, such as a query builder, does its work in `then`, which must know that it is in a task.
        const promise = result instanceof Promise ? result : this.#within(() => Promise.resolve(result));
        promise.then(
          (value) => this.#returned(value),
          (error: unknown) => this.#threw(error),
        );
      }
    } catch (error) {
      this.#threw(error);
    }
  }

  abort(reason: string): void {
    this.isCancelling = reason === "cancelling";
    const type = reason === "timeout" ? "TimeoutError" : "AbortError";
    scopes.run(this, () => this.context.abort(new DOMException(`Task ${this.name} was aborted: ${reason}`, type)));
  }

  uncaught(error: unknown): void {
    if (!this.#hasEnded) this.#threw(error);
    else say(`task ${this.name} left an error behind after it had ended: ${explain(error).findLast(Boolean) ?? ""}`);
  }

  #within<Result>(code: () => Result): Result {
    return withinTrace(this.#trace, () => scopes.run(this, code));
  }

  #handle(input: Value | undefined, standIn: StandIn | undefined): unknown {
    const definition = this.#definition ?? (standIn && new Definition(this.name, {}, []));
    if (!definition) throw new ExternalZenatonError(`Task ${this.name} is not defined in this process`);
    const { args, data } = definition.decodeInput(input);
    const self = (this.#self = definition.bind(data, this.context));
    const seconds = definition.hooks.maxProcessingTime?.call(self);
    if (seconds) this.#reporter.limited(this, toMilliseconds(seconds, "What maxProcessingTime() returns", 0.001));
    return (standIn?.(this, args) ?? definition.hooks.handle)?.apply(self, args);
  }

  #returned(result: unknown): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#produce("value", result);
  }

  #threw(error: unknown): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    if (error instanceof BusinessError) this.#produce("error", storableError(error));
    // Another attempt would be given the same input.
    else if (this.#self === undefined && error instanceof InvalidArgumentError)
      this.#reporter.failed(this, error, false);
    else void this.#fail(error);
  }

  #produce(status: "value" | "error", value: unknown): void {
    let text;
    try {
      text = encode(value, `the ${status === "value" ? "result" : "error"} of ${this.name}`);
    } catch (error) {
      // Another attempt would repeat the task's effects and end in the same way.
      this.#reporter.failed(this, error, false);
      return;
    }
    this.#reporter.produced(this, status, text);
  }

  async #fail(error: unknown): Promise<void> {
    const hook = this.hasSlot && !this.isCancelling ? this.#definition?.hooks.onErrorRetryDelay : undefined;
    let retry: number | false | null = null;
    try {
      const seconds = hook && (await scopes.run(this, () => hook.call(this.#self, error)));
      if (seconds === false) retry = false;
      else if (seconds !== undefined && seconds !== null) retry = toMilliseconds(seconds, "Its answer");
    } catch (cause) {
      const message = `${explain(error)[0]} (then onErrorRetryDelay failed: ${explain(cause)[0]})`;
      error = new OnFailureRetryDelayRetrievalError(message, { cause });
      retry = false;
    }
    this.#reporter.failed(this, error, retry);
  }
}
