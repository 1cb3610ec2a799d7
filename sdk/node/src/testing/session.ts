// The test's connection. It tells the sandbox whenever the test has nothing left to do but wait, and that is all that a
// kit does for the clock.
import { clearTimeout, setImmediate, setTimeout } from "node:timers";
import type { Attempt } from "../agent/attempt";
import { Session } from "../client/session";
import { Connection, type Persistence } from "../connection/connection";
import type { Message } from "../connection/protocol";
import type { Settings } from "../connection/settings";
import type { ZenatonError } from "../errors";
import { forever } from "../promises";
import { scopes } from "../scope";

const WAITS = ["result", "updateResult"];
/** A kit that nobody stops lets the process exit once it has been still for this long. */
const LINGER_MS = 2000;
/** An action may be waiting for a promise from before it, which only the passing of time will settle. */
const ACTION_PATIENCE_MS = 5000;

/** By context, which a task shares with those that it executes itself. */
const attempts = new WeakMap<object, { attempt: Attempt; session: KitSession }>();

export function callingTask() {
  const context = scopes.getStore()?.context;
  return context && attempts.get(context);
}

export class KitSession extends Session {
  time = 0;
  /** Gives a promise if agents must be started before anything more is sent. */
  prepare: () => Promise<void> | undefined = () => undefined;
  readonly #connection: Connection;
  readonly #linger = setTimeout(() => undefined, LINGER_MS);
  /** Each task's waits. */
  readonly #resting = new Set<{ attempt: Attempt }>();
  /** The test's actions that are under way, each with the number of pending waits that began during it. */
  readonly #actions = new Set<{ waits: number }>();
  #unanswered = 0;
  #testWaits = 0;
  /** Work under way that the sandbox cannot see. */
  #holds = 0;
  #isReportDue = false;
  #end: ZenatonError | undefined;

  constructor(settings: Settings) {
    const connection = new Connection(settings, {
      letsExit: true,
      opened: () => this.stir(),
      received: (work) => work[0] === "clock" && this.noteTime(work[1]),
    });
    super(settings, connection);
    this.#connection = connection;
  }

  noteTime(time: number): void {
    this.time = Math.max(this.time, time);
  }

  adopt(attempt: Attempt): void {
    attempts.set(attempt.context, { attempt, session: this });
    attempt.context.signal.addEventListener("abort", () => this.stir());
    this.stir();
  }

  override call<T>(message: Message, read: (result: unknown) => T, persistence?: Persistence): Promise<T> {
    const answer = this.#send(message, read, persistence);
    if (!WAITS.includes(message[0])) return answer;
    // A result that the test has lost interest in must not fail it when the kit stops.
    const waiting = this.waitFor(answer);
    waiting.catch(() => undefined);
    return waiting;
  }

  /** One that `drives` lets the clock jump. The test's own never end if the kit stops first. */
  sleep(milliseconds: number, drives = true): Promise<void> {
    if (this.#end) return Promise.reject(this.#end);
    const signal = callingTask()?.attempt.context.signal;
    // An action that only settles, as `steps` does, is still to end before the test wakes.
    const wakesFirst = signal !== undefined || (drives && milliseconds === 0 && this.#actions.size > 0);
    const slept = new Promise<void>((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => reject(signal?.reason as Error);
      signal?.addEventListener("abort", abort);
      this.#send(["sleep", 0, milliseconds, wakesFirst], () => undefined)
        .catch((error: ZenatonError) => (error.code === "stopped" ? forever() : Promise.reject(error)))
        .then(resolve, reject)
        .finally(() => signal?.removeEventListener("abort", abort));
    });
    return drives || signal ? this.waitFor(slept) : this.#excuseActions(slept);
  }

  /** The caller, be it the test or a task, lets time pass until the promise settles. */
  waitFor<T>(promise: Promise<T>): Promise<T> {
    const task = callingTask();
    const rest = task && { attempt: task.attempt };
    if (rest) this.#resting.add(rest);
    else this.#testWaits++;
    this.stir();
    return (rest ? promise : this.#excuseActions(promise)).finally(() => {
      if (rest) this.#resting.delete(rest);
      else this.#testWaits--;
      this.stir();
    });
  }

  /** No time passes while the action runs, unless it waits for some to. */
  async act<T>(action: () => T | PromiseLike<T>): Promise<T> {
    if (callingTask()) return action();
    const running = { waits: 0 };
    const end = () => this.#actions.delete(running) && this.stir();
    const patience = setTimeout(end, ACTION_PATIENCE_MS).unref();
    this.#actions.add(running);
    try {
      return await action();
    } finally {
      clearTimeout(patience);
      end();
    }
  }

  override hold<T>(promise: Promise<T>): Promise<T> {
    this.#holds++;
    this.stir();
    return promise.finally(() => {
      this.#holds--;
      this.stir();
    });
  }

  /** Something has changed. The report waits until the code that this sets going has run. */
  stir(): void {
    if (this.#isReportDue || this.#end) return;
    this.#isReportDue = true;
    this.#linger.refresh();
    setImmediate(() => this.#report());
  }

  checkOpen(): void {
    if (this.#end) throw this.#end;
  }

  close(cause: ZenatonError): void {
    this.#end ??= cause;
    this.#linger.close();
    this.#connection.close(cause);
  }

  #excuseActions<T>(wait: Promise<T>): Promise<T> {
    const actions = [...this.#actions];
    for (const action of actions) action.waits++;
    return wait.finally(() => {
      for (const action of actions) action.waits--;
    });
  }

  #send<T>(message: Message, read: (result: unknown) => T, persistence?: Persistence): Promise<T> {
    const send = () => {
      this.#unanswered++;
      this.stir();
      return super.call(message, read, persistence).finally(() => {
        this.#unanswered--;
        this.stir();
      });
    };
    return (this.#end ? undefined : this.prepare()?.then(send)) ?? send();
  }

  #report(): void {
    this.#isReportDue = false;
    if (this.#end) return;
    const resting = new Set(Array.from(this.#resting, ({ attempt }) => attempt));
    // To the sandbox, work that it cannot see is one more request that is on its way.
    const isBusy =
      this.prepare() !== undefined || this.#holds > 0 || [...this.#actions].some(({ waits }) => waits === 0);
    this.#connection.post([
      "idle",
      this.#unanswered + Number(isBusy),
      this.#testWaits > 0,
      [...resting].filter(({ hasSlot }) => hasSlot).map(({ id, step, number }) => [id, step, number]),
    ]);
  }
}
