import { restoreBusinessError } from "../business-error";
import {
  CANCELLATION,
  type Command,
  type Outcome,
  type StartItem,
  type Value,
  type WaitOptions,
} from "../connection/protocol";
import { CancelledError, KilledError } from "../errors";
import { type Attributes, encodeAttributes } from "../jobs/attributes";
import { WorkflowContext } from "../jobs/context";
import type { Definition } from "../jobs/definition";
import { forever } from "../promises";
import { scopes } from "../scope";
import { decode } from "../values/decode";
import { type Activation, active, enter } from "./activation";
import { throwAtSteps } from "./cancellation";
import { Ending } from "./ending";
import { EventPromise } from "./event-promise";
import { callsNotDurable, type Failure, isSameCommand, modified, notDurable, thrown } from "./failure";
import { type LooseEnds, ofStep } from "./loose-ends";
import { callers } from "./place";
import { Random } from "./random";
import { Talk } from "./talk";
import type { Timer } from "./timers";

/** What one turn did. */
export interface Turn {
  readonly delivered: (number | unknown[])[];
  readonly commands: Command[];
  logs: string[] | undefined;
  /** Changes, also those of the turns that were replayed before it. */
  attributes?: Value;
}

interface OpenStep {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  readonly isWait?: boolean;
}

const NO_TURN: Turn = { delivered: [], commands: [], logs: undefined };

function deliveryOf(outcome: Outcome): Turn["delivered"][number] {
  if (outcome[2] === "update") return outcome[1] === 0 ? [outcome[6], outcome[5], outcome[4]] : outcome[1];
  return outcome[6] === undefined ? outcome[1] : [outcome[1], outcome[6]];
}

/** One instance's live function. It does no I/O: outcomes go in and commands come out, live or in a replay. */
export class Execution {
  readonly durable = true;
  readonly context: WorkflowContext;
  /** The time that the code sees. */
  clock: number;
  /** What the user's functions have as `this` and as arguments, from the first turn on. */
  self: unknown;
  args: unknown[] = [];
  failure: Failure | undefined;
  isFinished = false;
  /** Told of a failure, which may come at any time. */
  onFailure: (() => void) | undefined;
  /** The number of the next command. A restart leaves a gap. */
  nextStep = 1;
  /** The step whose caller a ModifiedDecider names, if it has no caller of its own. */
  tracedStep = 0;
  /** The size of the input and outcomes that the code has been given, any of which it may still hold. */
  weight: number;
  eventsSeen = 0;
  /** Told of each command, from the code that gives it. */
  onCommand: ((command: Command) => void) | undefined;
  /** Gives what Promise.all and its kin take in place of a member. */
  adaptMember: ((member: unknown) => unknown) | undefined;
  /** Made by the first race or unhandled rejection. */
  looseEnds: LooseEnds | undefined;
  /** Those made in this turn. */
  #timers: Timer[] | undefined;
  #trace: string[] | undefined;
  /** Kept until the first turn. */
  #start: StartItem | undefined;
  readonly #seed: string;
  #random: Random | undefined;
  #talk: Talk | undefined;
  readonly #open = new Map<number, OpenStep>();
  #lastEvent = 0;
  readonly #ending = new Ending(this);
  #turn = NO_TURN;
  /** The commands that this turn must give, if it is a replay. */
  #recorded: readonly Command[] | undefined;
  #lacksPlace = false;
  #attributes: Attributes | undefined;

  constructor(
    readonly definition: Definition,
    id: string,
    start: StartItem,
  ) {
    this.context = new WorkflowContext({ id, key: start[3], schedule: start[5] });
    this.clock = start[1];
    this.#seed = start[4];
    this.#start = start;
    this.weight = start[2]?.length ?? 0;
  }

  get listens(): boolean {
    // The events that come once it has decided to continue are for the next run.
    return this.definition.hooks.onEvent !== undefined && this.#ending.kind !== "continue";
  }

  get random(): Random {
    return (this.#random ??= new Random(this.#seed));
  }

  get talk(): Talk {
    return (this.#talk ??= new Talk(this));
  }

  get hasBegun(): boolean {
    return this.#start === undefined;
  }

  get isCancelled(): boolean {
    return this.#ending.cancellation !== undefined;
  }

  /** `handle` is over. Only what runs beside it may keep the instance open. */
  get isEnding(): boolean {
    return this.#ending.kind !== undefined;
  }

  /** The error that ends `handle` may come from one of several branches that clean up. */
  get isCleaningUp(): boolean {
    if (!this.isCancelled) return false;
    for (const [ref, { isWait }] of this.#open) if (!isWait || !this.looseEnds?.mayHaveLostRace(ref)) return true;
    return false;
  }

  /** False for an outcome that was delivered already, or whose step was cancelled. */
  awaits(ref: number, status?: Outcome[2]): boolean {
    if (status === "update") return this.talk.awaits(ref);
    if (ref === CANCELLATION) return !this.isCancelled;
    return ref < 0 ? ref < this.#lastEvent && this.#ending.kind !== "continue" : this.#open.has(ref);
  }

  /**
   * Hands over the outcomes one at a time, or those that `admit` lets through. Given `recorded`, the commands must be
   * just those. See `failure` after.
   */
  *takeTurn(
    clock: number,
    outcomes: readonly Outcome[],
    recorded?: readonly Command[],
    admit?: (outcome: Outcome) => Activation<boolean>,
  ): Activation<Turn> {
    const turn: Turn = (this.#turn = { delivered: [], commands: [], logs: undefined });
    this.#recorded = recorded;
    this.clock = clock;
    if (!this.isCancelled) this.looseEnds?.beginTurn();
    enter(this);
    if (this.#start) {
      this.#begin(this.#start);
      do yield;
      while (this.#talk?.stir());
      this.#finishIfEnded();
    }
    for (const outcome of outcomes) {
      if (this.isFinished || this.failure) break;
      if (!this.awaits(outcome[1], outcome[2]) || (admit && !(yield* admit(outcome)))) continue;
      turn.delivered.push(deliveryOf(outcome));
      if (outcome[1] === CANCELLATION) this.#cancel(outcome, outcomes, turn);
      else this.#deliver(outcome);
      do yield;
      while (this.#talk?.stir());
      this.#finishIfEnded();
    }
    this.#checkTurn();
    if (this.#attributes && !recorded) this.#handOverAttributes(turn);
    this.#turn = NO_TURN;
    this.#recorded = undefined;
    return turn;
  }

  /** Gives a command that has an outcome. */
  perform(command: Command): Promise<unknown> {
    const step = this.nextStep;
    const promise = new Promise((resolve, reject) => {
      if (this.#issue(command)) this.#open.set(step, { resolve, reject, isWait: command[0] === "wait" });
    });
    return ofStep(promise, step);
  }

  /** Gives a command that has none. */
  emit(command: Command): Promise<void> {
    return this.#issue(command) ? Promise.resolve() : forever();
  }

  /** The wait is cancelled when the code ceases to wait for it, and given anew if the code comes back to it. */
  waitForEvent(description: string, options: WaitOptions | null): Promise<unknown> {
    const since = this.clock;
    let open: OpenStep;
    let step = 0;
    let isCancelled = false;
    const promise = new Promise((resolve, reject) => (open = { resolve, reject, isWait: true }));
    const begin = (waitOptions: WaitOptions | null) => {
      isCancelled = false;
      if (this.#issue(["wait", null, null, description, null, waitOptions]))
        this.#open.set((step = this.nextStep - 1), open);
    };
    begin(options);
    const hold = () => {
      if (isCancelled) begin({ ...options, since });
    };
    const release = () => {
      isCancelled = this.#open.delete(step) && this.#issue(["cancel", null, null, String(step)]);
    };
    return ofStep(new EventPromise(promise, [{ hold, release }]), step);
  }

  /** The run will continue as new when `handle` returns, or when the function that this gives is called. */
  continueWith(nextInput: () => Value): () => void {
    return this.#ending.continueWith(this.#mayAct() ? nextInput : undefined);
  }

  /** Cancels a step, which then gives `value`. False if it was not open. */
  withdraw(step: number, value: unknown): boolean {
    const open = this.#open.get(step);
    if (!this.#open.delete(step) || !this.#issue(["cancel", null, null, String(step)])) return false;
    open?.resolve(value);
    return true;
  }

  /** Runs code beside `handle`. The instance does not end before it has. */
  beside(code: () => unknown): void {
    this.#ending.branch(false, code);
  }

  log(line: () => string): void {
    if (this.#mayAct() && !this.#recorded) (this.#turn.logs ??= []).push(line());
  }

  setAttributes(changes: Attributes): void {
    if (this.#mayAct()) this.#attributes = { ...this.#attributes, ...changes };
  }

  /** It must be cleared or unref'd by the end of the turn. */
  noteTimer(timer: Timer): void {
    (this.#timers ??= []).push(timer);
  }

  /** The code has been resumed outside its own activation. */
  strayed(): void {
    if (this.failure) return;
    this.#lacksPlace = true;
    this.fail(notDurable(this.definition.name, "was resumed by"));
  }

  uncaught(error: unknown): void {
    this.fail(thrown(error));
  }

  /** The first failure stands. */
  fail(failure: Failure): void {
    if (this.failure) return;
    this.failure = failure;
    if (this.onFailure) scopes.run(undefined, this.onFailure);
  }

  #mayAct(): boolean {
    if (active !== this || this.#turn === NO_TURN) this.strayed();
    if (this.#lacksPlace) {
      // Only a call from the code that strayed has its file and line on the stack.
      this.#lacksPlace = false;
      this.failure = notDurable(this.definition.name, "was resumed by");
    }
    return !this.failure && !this.isFinished;
  }

  #issue(command: Command): boolean {
    if (!this.#mayAct()) return false;
    if (this.#recorded) {
      const recorded = this.#recorded[this.#turn.commands.length];
      if (!recorded || !isSameCommand(recorded, command)) {
        this.#differ(recorded, command);
        return false;
      }
      if (this.nextStep === this.tracedStep) this.#trace = callers();
    }
    this.nextStep++;
    this.#turn.commands.push(command);
    this.onCommand?.(command);
    return true;
  }

  #differ(recorded: Command | undefined, asked?: Command): void {
    if (this.failure) return;
    const { name, definedAt } = this.definition;
    this.fail(modified(name, this.#trace?.length ? this.#trace : definedAt, this.nextStep, recorded, asked));
  }

  #begin(start: StartItem): void {
    this.#start = undefined;
    const { definition } = this;
    this.#ending.branch(true, () => {
      const { args, data } = definition.decodeInput(start[2]);
      this.args = args;
      this.self = definition.bind(data, this.context);
      return definition.hooks.handle?.apply(this.self, args);
    });
  }

  #cancel([, , , , reason]: Outcome, outcomes: readonly Outcome[], turn: Turn): void {
    const cancellation = CancelledError.of("The workflow", reason);
    this.#ending.cancel(cancellation, this.#open.size === 0);
    try {
      for (const ref of throwAtSteps(this.#open, cancellation, outcomes)) turn.delivered.push(ref);
    } catch (error) {
      this.uncaught(error);
    }
    this.#open.clear();
    scopes.run(this, () => this.context.abort(cancellation));
  }

  #finishIfEnded(): void {
    try {
      const last = this.#ending.takeIfDue(this.#open.size === 0);
      if (last) this.isFinished = this.#issue(last);
    } catch (error) {
      this.uncaught(error);
    }
  }

  #deliver(outcome: Outcome): void {
    const [, ref, status, , value, name] = outcome;
    this.weight += value?.length ?? 0;
    if (status === "update") {
      this.talk.deliver(outcome);
      return;
    }
    if (ref < 0) {
      this.#lastEvent = ref;
      this.eventsSeen++;
      this.#ending.branch(false, () =>
        this.definition.hooks.onEvent?.call(this.self, name, decode(value, `the event ${name}`)),
      );
      return;
    }
    const step = this.#open.get(ref) as OpenStep;
    this.#open.delete(ref);
    try {
      if (status === "value") step.resolve(decode(value, `the result of step ${ref}`));
      else if (status === "event") step.resolve({ name, data: decode(value, `the event ${name}`) });
      else if (status === "timeout") step.resolve(null);
      else if (status === "error") step.reject(restoreBusinessError(decode(value, `the error of step ${ref}`)));
      else if (status === "cancelled") step.reject(CancelledError.of(`The child workflow of step ${ref}`, value));
      else step.reject(new KilledError(`The child workflow of step ${ref} was killed`));
    } catch (error) {
      this.uncaught(error);
    }
  }

  #handOverAttributes(turn: Turn): void {
    try {
      turn.attributes = encodeAttributes(this.#attributes);
    } catch (error) {
      this.uncaught(error);
    }
    this.#attributes = undefined;
  }

  #checkTimers(timers: readonly Timer[]): void {
    this.#timers = undefined;
    for (const timer of timers) {
      if (timer.stopIfLive()) this.fail(callsNotDurable(this.definition.name, timer.madeBy, timer.callers));
    }
  }

  #checkTurn(): void {
    if (this.#timers) this.#checkTimers(this.#timers);
    const missing = this.#recorded?.[this.#turn.commands.length];
    // With onEvent, a promise of the workflow's own can still be resolved by an event. So it can by an update.
    const isStranded =
      !this.isFinished && this.#open.size === 0 && !this.listens && (this.isEnding || this.talk.updates.size === 0);
    if (isStranded) this.fail(notDurable(this.definition.name, "is waiting for"));
    else if (missing) this.#differ(missing);
  }
}
