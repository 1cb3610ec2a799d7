import { type Connection, ignore } from "../connection/connection";
import type { AbortMessage, Message, Outcome, TaskMessage, Value } from "../connection/protocol";
import { explain } from "../workflow/failure";
import { Attempt, type Reporter, type StandIn } from "./attempt";
import type { Credit } from "./credit";
import { Line } from "./line";
import { say } from "./output";

/** Runs the attempts that the server hands out, and holds each until its report is answered. */
export class TaskRunner implements Reporter {
  /** The server's clock minus this process's. */
  clockOffset = 0;
  /** Set by the sandbox, whose clock stands still between jumps. */
  virtualTime: number | undefined;
  /** How many slots are taken. */
  running = 0;
  readonly held = new Line<Attempt>();
  readonly #connection: Connection;
  readonly #credit: Credit;
  readonly #onOutcome: (id: string, outcome: Outcome) => void;

  constructor(connection: Connection, credit: Credit, onOutcome: (id: string, outcome: Outcome) => void) {
    this.#connection = connection;
    this.#credit = credit;
    this.#onOutcome = onOutcome;
  }

  run(message: TaskMessage, standIn?: StandIn): void {
    this.#accept(message).run(message[5], standIn);
  }

  /** Hands a task back without starting it. */
  release(message: TaskMessage): void {
    const attempt = this.#accept(message);
    this.#report(attempt, ["release", 0, attempt.id, attempt.step, attempt.number]);
  }

  /** Frees the slot at once, since the handler may never heed its signal. But a cancellation waits for the report. */
  abort([, id, step, number, reason]: AbortMessage): void {
    for (const attempt of this.held) {
      if (attempt.step !== step || attempt.number !== number || attempt.id !== id || !attempt.hasSlot) continue;
      if (reason !== "cancelling") {
        this.held.delete(attempt);
        this.#freeSlot(attempt);
      }
      attempt.abort(reason);
    }
  }

  limited({ id, step, number }: Attempt, milliseconds: number): void {
    this.#connection.request(["limit", 0, id, step, number, milliseconds], "endless", ignore);
  }

  produced(attempt: Attempt, status: "value" | "error", value: Value): void {
    const { id, step, number, hasSlot } = attempt;
    this.#report(attempt, [status === "value" ? "complete" : "reject", 0, id, step, number, value]);
    const time = this.virtualTime ?? Date.now() + this.clockOffset;
    // Whether the result of an aborted attempt still counts is for the server to say.
    if (hasSlot) this.#onOutcome(id, ["outcome", step, status, time, value, null, number]);
  }

  failed(attempt: Attempt, error: unknown, retry: number | false | null): void {
    // The server has dealt with an aborted attempt already.
    if (!attempt.hasSlot) return;
    const { id, step, number, name } = attempt;
    const [message, stack] = explain(error);
    if (!attempt.isCancelling) say(`task ${name} of ${id} failed on attempt ${number}: ${stack ?? message}`);
    this.#report(attempt, ["fail", 0, id, step, number, message, stack, retry]);
  }

  #accept(message: TaskMessage): Attempt {
    const attempt = new Attempt(message, this);
    this.held.add(attempt);
    this.running++;
    return attempt;
  }

  #freeSlot(attempt: Attempt): void {
    if (!attempt.hasSlot) return;
    attempt.hasSlot = false;
    this.running--;
    this.#credit.give(1, 0);
  }

  #report(attempt: Attempt, request: Message): void {
    this.#freeSlot(attempt);
    this.#connection.request(request, "endless", (error) => {
      const isValueRefused = error?.status === 400 || error?.status === 413;
      if (!isValueRefused || request[0] === "fail") this.held.delete(attempt);
      else this.#report(attempt, ["fail", 0, attempt.id, attempt.step, attempt.number, error.message, null, false]);
    });
  }
}
