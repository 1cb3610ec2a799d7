import type { Connection } from "../connection/connection";
import { fitsInFrame, frameLimits } from "../connection/frames";
import type { Ask } from "../connection/history";
import type { ActivateMessage, AskMessage, Item, Message, Outcome } from "../connection/protocol";
import { ExternalZenatonError } from "../errors";
import { activate, activated, activatedInSlices, type Activation } from "../workflow/activation";
import { arrange, needsTrials } from "../workflow/cancellation";
import type { Execution, Turn } from "../workflow/execution";
import { explain, type Failure, thrown } from "../workflow/failure";
import { type History, historyOf, withHistory } from "../workflow/history";
import { clockAfter, explainChoice, replay } from "../workflow/replay";
import type { Cache } from "./cache";
import type { Credit } from "./credit";
import { say } from "./output";
import { Talker } from "./talker";
import { warnOfLooseEnds } from "./warnings";

/** An instance as this agent knows it. */
export class LiveInstance {
  execution: Execution | undefined;
  /** The position and version that the server has acknowledged. */
  position = 0;
  version: string | null = null;
  /** Why it takes the version that it is about to. */
  note: string | undefined;
  /** What activations before this position offer, a restart has discarded or offered anew. */
  restartedAt = 0;
  /** From the start of a turn until the server's reply. What comes meanwhile is put aside in the two lists. */
  isBusy = false;
  activations: ActivateMessage[] = [];
  outcomes: Outcome[] = [];
  talker: Talker | undefined;
  /** Among the cache's idle ones. */
  previous: LiveInstance | undefined;
  next: LiveInstance | undefined;

  constructor(
    readonly id: string,
    readonly workflow: string,
  ) {}

  get weight(): number {
    return this.execution?.weight ?? 0;
  }
}

/** A turn that is over. It has neither `turn` nor `failure` if there is nothing to say. */
interface Answer {
  readonly instance: LiveInstance;
  readonly credit: number;
  turn: Turn | undefined;
  failure: Failure | undefined;
  /** Set if it was for queries and updates, whose failures are no incidents. */
  readonly talker?: Talker;
}

function withdraw(outcomes: Outcome[], ref: number): void {
  const index = outcomes.findLastIndex((outcome) => outcome[1] === ref);
  if (index >= 0) outcomes.splice(index, 1);
}

/** Adds the outcomes among `items` that no restart or withdrawal has come after. */
function addOutcomes(outcomes: Outcome[], items: readonly Item[]): void {
  const before = outcomes.length;
  for (const item of items) {
    if (item[0] === "outcome") outcomes.push(item);
    else if (item[0] === "withdraw") withdraw(outcomes, item[1]);
    else if (item[0] === "restart") outcomes.length = before;
    // A live function never learns the refs of the updates that it has accepted, which are delivered as they come.
    else if (item[0] === "deliver" && outcomes.length > before && outcomes.at(-1)?.[1] === item[1]) outcomes.pop();
  }
}

/** Takes workflows' turns: on the server's activations, and on the results of tasks that ran here. */
export class Decider {
  readonly #connection: Connection;
  readonly #credit: Credit;
  readonly #cache: Cache<LiveInstance>;
  #answers: Answer[] = [];

  constructor(connection: Connection, credit: Credit, cache: Cache<LiveInstance>) {
    this.#connection = connection;
    this.#credit = credit;
    this.#cache = cache;
  }

  activate(message: ActivateMessage): void {
    const instance = this.#cache.get(message[1]) ?? this.#cache.add(new LiveInstance(message[1], message[2]));
    instance.activations.push(message);
    this.#advance(instance);
  }

  ask(message: AskMessage): void {
    const instance = this.#cache.get(message[2]) ?? this.#cache.add(new LiveInstance(message[2], message[3]));
    (instance.talker ??= new Talker(this.#connection)).add(message);
    this.#advance(instance);
  }

  /** Uses the result of a task that ran here, if its workflow lives here too. The report must be on its way. */
  offer(id: string, outcome: Outcome): void {
    const instance = this.#cache.get(id);
    if (!instance?.execution) return;
    instance.outcomes.push(outcome);
    this.#advance(instance);
  }

  /**
   * Sends the finished turns. That waits for the frame to leave, because only by then has Node reported the
   * rejections that they left unhandled.
   */
  flush(): void {
    const answers = this.#answers;
    this.#answers = [];
    for (const answer of answers) if (this.#isCurrent(answer.instance)) this.#send(answer);
  }

  #isCurrent(instance: LiveInstance): boolean {
    return this.#cache.get(instance.id) === instance;
  }

  #advance(instance: LiveInstance): void {
    if (instance.isBusy) return;
    instance.isBusy = true;
    this.#cache.use(instance);
    this.#start(instance);
  }

  #start(instance: LiveInstance): void {
    const { activations, talker } = instance;
    if (talker?.hasQuestions && this.#talk(instance, talker)) return;
    let latest: ActivateMessage | undefined;
    for (const message of activations) if (!latest || message[4] >= latest[4]) latest = message;
    if (latest) instance.activations = [];
    if (!latest || (instance.execution && instance.position >= latest[4] && !needsTrials(latest[5]))) {
      activate(this.#takeTurn(instance, activations));
    } else if (latest[5][0]?.[0] === "start") {
      activate(this.#takeTurn(instance, activations, latest[3], historyOf(latest[5])));
    } else {
      this.#fetchAndTakeTurn(instance, activations, latest[3]);
    }
  }

  /** Returns false if a turn should come first. */
  #talk(instance: LiveInstance, talker: Talker): boolean {
    const { execution } = instance;
    if (execution?.failure) return false;
    if (execution && talker.canAnswerAt(instance.position))
      activate(this.#answerQuestions(instance, execution, talker));
    else if (instance.activations.length === 0) void this.#rebuildFor(instance, talker);
    else return false;
    return true;
  }

  *#answerQuestions(instance: LiveInstance, execution: Execution, talker: Talker): Activation {
    const turn = yield* talker.answer(execution, instance.position);
    this.#answer({ instance, credit: 0, turn, failure: undefined, talker });
  }

  async #rebuildFor(instance: LiveInstance, talker: Talker): Promise<void> {
    instance.execution = undefined;
    instance.outcomes = [];
    const { version, position } = talker.oldest;
    const failure = await withHistory(instance.id, this.#asker(instance), (history) =>
      activatedInSlices(this.#rebuild(instance, version, history)),
    ).then(() => instance.execution?.failure, thrown);
    if (!this.#isCurrent(instance)) return;
    const isUsable = !failure && instance.position >= position;
    if (!isUsable) talker.refuseAll(failure);
    this.#continue(instance, isUsable);
  }

  #asker(instance: LiveInstance): Ask {
    return async (request) => {
      if (!this.#isCurrent(instance)) throw new Error("The connection was lost, and the activation with it");
      return this.#connection.ask(request, "endless");
    };
  }

  #fetchAndTakeTurn(instance: LiveInstance, activations: ActivateMessage[], version: string | null): void {
    // It may have to wait for memory, and the history has all of this too.
    instance.execution = undefined;
    instance.outcomes = [];
    for (const message of activations) message[5] = [];
    withHistory(instance.id, this.#asker(instance), (history) =>
      activated(this.#takeTurn(instance, activations, version, history)),
    ).catch((error: unknown) => this.#historyRefused(instance, activations, error));
  }

  /** The server still expects an answer, and an instance must not stop in silence. */
  #historyRefused(instance: LiveInstance, activations: ActivateMessage[], error: unknown): void {
    instance.position = Math.max(...activations.map((message) => message[4]));
    this.#answer({ instance, credit: activations.length, turn: undefined, failure: thrown(error) });
  }

  /** Given the whole history, it first rebuilds the live function. */
  *#takeTurn(
    instance: LiveInstance,
    activations: ActivateMessage[],
    version?: string | null,
    history?: History,
  ): Activation {
    const answer: Answer = { instance, credit: activations.length, turn: undefined, failure: undefined };
    try {
      const offered = history ? yield* this.#rebuild(instance, version ?? null, history) : [];
      let isAsked = false;
      for (const message of activations) {
        isAsked ||= message[4] === instance.position;
        if (message[4] >= instance.restartedAt) addOutcomes(offered, message[5]);
      }
      const execution = instance.execution as Execution;
      const awaited = offered.concat(instance.outcomes).filter((outcome) => execution.awaits(outcome[1], outcome[2]));
      instance.outcomes = [];
      const outcomes = yield* arrange(execution, awaited, history && (() => replay(instance, history)));
      if ((isAsked || outcomes.length > 0) && !execution.failure && !execution.isFinished) {
        answer.turn = yield* execution.takeTurn(clockAfter(execution, outcomes), outcomes);
      }
    } catch (error) {
      answer.failure = thrown(error);
    }
    this.#answer(answer);
  }

  /** Returns outcomes that the history has not delivered. The server offers any others after this turn. */
  *#rebuild(instance: LiveInstance, version: string | null, history: History): Activation<Outcome[]> {
    instance.position = history.outline.position;
    instance.restartedAt = history.outline.restartedAt;
    instance.version = version;
    const replayed = yield* replay(instance, history);
    const { execution, reader } = replayed;
    const takesVersion = version === instance.workflow && execution.definition.name !== version;
    instance.note = takesVersion ? explainChoice(replayed) : undefined;
    if (replayed.unmatched) execution.failure = replayed.unmatched;
    instance.execution = execution;
    this.#watch(instance, execution);
    return reader ? yield* reader.undelivered(execution) : [];
  }

  /** Apart from `#rebuild`, so that the callback does not keep the history alive. */
  #watch(instance: LiveInstance, execution: Execution): void {
    execution.onFailure = () => {
      if (instance.execution === execution && this.#isCurrent(instance)) this.#advance(instance);
    };
  }

  #answer(answer: Answer): void {
    this.#answers.push(answer);
    this.#connection.flushSoon();
  }

  #send({ instance, credit, turn, failure, talker }: Answer): void {
    if (credit > 0) this.#credit.give(0, credit);
    const { execution } = instance;
    failure ??= execution?.failure;
    if (failure) this.#raise(instance, failure, talker);
    else if (execution && turn) this.#decide(instance, execution, turn, talker);
    else {
      talker?.confirm(undefined);
      this.#continue(instance, true);
    }
  }

  #decide(instance: LiveInstance, execution: Execution, turn: Turn, talker?: Talker): void {
    const { delivered, commands, logs, attributes } = turn;
    const { id, position } = instance;
    const { clock, listens, definition } = execution;
    const version = definition.name === instance.version ? null : definition.name;
    const request: Message = ["decide", 0, id, position, clock, version, listens, delivered, commands];
    const note = version === null ? null : instance.note;
    if (note || attributes) request.push(note ?? null, attributes ?? null);
    if (commands.length > 1 && !fitsInFrame(request)) {
      const message = `Workflow ${definition.name} gave ${commands.length} commands at once, with over ${frameLimits()}`;
      this.#raise(instance, thrown(new ExternalZenatonError(`${message}. Await them in smaller batches.`)), talker);
      return;
    }
    this.#connection.request(request, "once", (error) => {
      if (!error) {
        instance.position++;
        instance.version = definition.name;
        if (logs) for (const line of logs) console.log("%s", line);
        if (execution.isFinished) warnOfLooseEnds(execution, turn);
        talker?.confirm(turn);
      } else if (talker) {
        talker.retract(error.status === 400 || error.status === 413 ? thrown(error) : undefined);
      } else if (error.status === 400 || error.status === 413) {
        say(`${instance.workflow} ${id} is stuck (WorkflowError): ${error.message}`);
      }
      this.#continue(instance, !error);
    });
  }

  #raise(instance: LiveInstance, failure: Failure, talker?: Talker): void {
    if (talker) {
      talker.retract(failure);
      this.#continue(instance, false);
      return;
    }
    const { kind, error, detail } = failure;
    const { id, position } = instance;
    const [message, stack] = explain(error);
    const request: Message = ["raise", 0, id, position, kind, message, stack, detail && JSON.stringify(detail)];
    this.#connection.request(request, "once", (refusal) => {
      if (!refusal) say(`${instance.workflow} ${id} is stuck (${kind}): ${stack ?? message}`);
      this.#continue(instance, false);
    });
  }

  /** Turns to what was put aside. The live function is of use only if the server has all that it did. */
  #continue(instance: LiveInstance, isInStep: boolean): void {
    if (!this.#isCurrent(instance)) return;
    const hasQuestions = instance.talker?.hasQuestions;
    if (isInStep && instance.execution?.isFinished && !hasQuestions) {
      if (instance.activations.length > 0) this.#credit.give(0, instance.activations.length);
      instance.execution = undefined;
      this.#cache.delete(instance);
      return;
    }
    if (!isInStep) {
      instance.execution = undefined;
      instance.outcomes = [];
    }
    const { execution } = instance;
    if (instance.activations.length > 0 || instance.outcomes.length > 0 || execution?.failure || hasQuestions) {
      this.#start(instance);
    } else if (execution) {
      instance.isBusy = false;
      this.#cache.rest(instance);
    } else {
      this.#cache.delete(instance);
    }
  }
}
