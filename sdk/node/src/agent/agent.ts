import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Connection, ignore, type Listener } from "../connection/connection";
import type { WireTaskOptions, Work } from "../connection/protocol";
import type { Settings } from "../connection/settings";
import { UntrustedError } from "../connection/trust";
import { ExternalZenatonError, type ZenatonError } from "../errors";
import { onMemoryPressure } from "../heap";
import type { StandIn } from "./attempt";
import { Cache } from "./cache";
import { Credit } from "./credit";
import { Decider, type LiveInstance } from "./decider";
import { count, say } from "./output";
import { warnOfProperties, writePolicies } from "./policies";
import { NOWHERE, startPulse } from "./pulse";
import { Rehearser } from "./rehearser";
import { type Post, report } from "./supervised";
import { Declaration } from "./schedules";
import { TaskRunner } from "./task-runner";

/** How many activations may be on their way here or unanswered. */
const ACTIVATION_WINDOW = 512;
const SERVE_PATIENCE_MS = 5000;
const IDLE_POLL_MS = 100;

/** The test kit, for an agent inside it. The sandbox needs no pulses. */
export interface Host {
  readonly declaresSchedules: boolean;
  readonly standIn: StandIn;
  served(): void;
  clockMoved(time: number): void;
}

export interface AgentOptions {
  readonly host?: Host;
  readonly settings: Settings;
  /** The versions of each workflow, and the options of each task, that this agent serves. */
  readonly workflows: Map<string, string[]>;
  readonly tasks: Map<string, WireTaskOptions | null>;
  readonly queues: string[] | undefined;
  readonly post: Post | undefined;
  readonly concurrency: number;
  readonly cacheSize: number;
  readonly blockSeconds: number;
  readonly build: string;
  /** The server will never take this agent. */
  onRefused(error: Error): void;
}

/** Serves workflows and tasks over one connection, which it reopens whenever it is lost. */
export class Agent implements Listener {
  readonly letsExit: boolean;
  /** On a command line, a dash in front would make it an option. */
  readonly #id = randomBytes(8).toString("base64url").replace(/^-/, "_");
  readonly #options: AgentOptions;
  readonly #connection: Connection;
  readonly #credit: Credit;
  readonly #cache: Cache<LiveInstance>;
  readonly #decider: Decider;
  readonly #runner: TaskRunner;
  readonly #rehearser: Rehearser;
  readonly #leadPulse: ((place: number) => void) | undefined;
  readonly #schedules: Declaration | undefined;
  readonly #policies: string;
  /** From then on it replaces no declaration, so an old build that reconnects cannot undo a new one's. */
  #hasDeclared = false;
  /** The server is slow to store its policies, and gives it no work until then. */
  #isHeldUp = false;
  #isDraining = false;
  /** By an operator, who can undo it. */
  #isDrained = false;
  #idleWatch: NodeJS.Timeout | undefined;
  #hasSaidAway = false;
  #hasSaidUntrusted = false;

  constructor(options: AgentOptions) {
    const { settings, blockSeconds, post, host } = options;
    this.#options = options;
    this.letsExit = host !== undefined;
    this.#policies = writePolicies(options);
    warnOfProperties(options);
    this.#schedules = host?.declaresSchedules === false ? undefined : new Declaration(options);
    this.#connection = new Connection(options.settings, this);
    this.#credit = new Credit(this.#connection);
    this.#cache = new Cache(options.cacheSize, () => new Set(Array.from(this.#runner.held, ({ id }) => id)));
    this.#decider = new Decider(this.#connection, this.#credit, this.#cache);
    this.#runner = new TaskRunner(this.#connection, this.#credit, (id, outcome) => this.#decider.offer(id, outcome));
    this.#rehearser = new Rehearser(this.#connection);
    if (!host) onMemoryPressure(() => this.#cache.shed());
    this.#leadPulse = host
      ? undefined
      : startPulse({ settings, agent: this.#id, supervisor: post?.supervisor, blockSeconds });
    if (post?.isDrained) this.#noteDrained(true);
  }

  /** Whether stopping now would cut nothing off. */
  get isIdle(): boolean {
    const isWaiting = this.#connection.isOpen && this.#connection.backlog > 0 && !this.#isHeldUp;
    return this.#runner.held.size === 0 && this.#cache.inUse === 0 && !isWaiting;
  }

  get runningTasks(): number {
    return this.#runner.running;
  }

  /** Takes no more work. */
  drain(): void {
    this.#isDraining = true;
    if (!this.#connection.isOpen) return;
    this.#connection.post(["drain"]);
    // The reply comes after the work that is on its way, so until then the agent is not idle.
    this.#connection.request(["pulse", 0, null], "once", ignore);
  }

  /** Leaves at once, and aborts the tasks that are running. */
  stop(cause: ZenatonError): void {
    const running = [...this.#runner.held];
    this.#cache.clear();
    this.#connection.close(cause);
    for (const { id, step, number } of running) this.#runner.abort(["abort", id, step, number, "lost"]);
  }

  opened(): void {
    this.#leadPulse?.(this.#connection.place);
    this.#schedules?.send(this.#connection, (error) => this.#options.onRefused(error));
    const { settings, workflows, tasks, queues, post, build, concurrency } = this.#options;
    const holding = Array.from(this.#runner.held, ({ id, step, number }) => [id, step, number]);
    const declared = { policies: this.#policies, hasDeclared: this.#hasDeclared };
    const name = `${hostname()}:${post ? `${post.supervisor}:${post.number}` : process.pid}`;
    const drained = this.#isDrained;
    const offer = { agent: this.#id, name, build, workflows, tasks, queues, holding, drained, rehearses: true };
    const patience = setTimeout(() => {
      this.#isHeldUp = true;
      say("waiting for the server to store this agent's policies");
    }, SERVE_PATIENCE_MS);
    this.#connection.request(["serve", 0, { ...offer, ...declared }], "once", (error, serverTime) => {
      clearTimeout(patience);
      this.#isHeldUp = false;
      if (error instanceof ExternalZenatonError) this.#options.onRefused(error);
      if (error) return;
      this.#hasDeclared = true;
      this.#runner.clockOffset = Math.round((serverTime as number) - Date.now());
      this.#hasSaidAway = this.#hasSaidUntrusted = false;
      const served = `${count(workflows.size, "workflow")} and ${count(tasks.size, "task")}`;
      const at = settings.urls.length > 1 ? `, at ${settings.urls[this.#connection.place]}` : "";
      const from = queues ? ` from ${queues.length > 1 ? "queues" : "queue"} ${queues.join(", ")}` : "";
      const space = settings.followsToken ? "its token's default namespace" : `namespace ${settings.namespace}`;
      say(`serving ${served}${from} in ${space}, as build ${build}${at}`);
      this.#options.host?.served();
    });
    if (this.#isDraining) this.drain();
    else this.#credit.give(concurrency - this.#runner.running, ACTIVATION_WINDOW);
  }

  received(work: Work): void {
    switch (work[0]) {
      case "activate":
        this.#decider.activate(work);
        break;
      case "ask":
        this.#decider.ask(work);
        break;
      case "task":
        if (this.#isDraining || this.#isDrained) this.#runner.release(work);
        else this.#runner.run(work, this.#options.host?.standIn);
        break;
      case "abort":
        this.#runner.abort(work);
        break;
      case "drained":
      case "resumed":
        this.#noteDrained(work[0] === "drained");
        break;
      case "clock":
        this.#runner.virtualTime = work[1];
        this.#options.host?.clockMoved(work[1]);
        break;
      case "rehearse":
        this.#rehearser.rehearse(work);
    }
  }

  flushing(): void {
    this.#decider.flush();
    this.#credit.reset();
  }

  closed(cause: Error): void {
    this.#leadPulse?.(NOWHERE);
    this.#credit.reset();
    // Which decisions were stored is unknown. The server activates anew each instance that needs it.
    this.#cache.clear();
    this.#rehearser.abandon();
    if (cause instanceof ExternalZenatonError) this.#options.onRefused(cause);
    const isUntrusted = cause instanceof UntrustedError;
    if (!(isUntrusted ? this.#hasSaidUntrusted : this.#hasSaidAway))
      say(`waiting for a server at ${this.#options.settings.urls.join(", ")} (${cause.message})`);
    this.#hasSaidAway = true;
    this.#hasSaidUntrusted ||= isUntrusted;
  }

  #noteDrained(isDrained: boolean): void {
    if (isDrained === this.#isDrained) return;
    this.#isDrained = isDrained;
    if (this.#options.post) report({ type: "drained", isDrained });
    clearInterval(this.#idleWatch);
    say(isDrained ? `drained: taking no new work; tasks still running: ${this.runningTasks}` : "no longer drained");
    if (!isDrained) return;
    this.#idleWatch = setInterval(() => {
      if (!this.isIdle) return;
      clearInterval(this.#idleWatch);
      say("idle, and safe to stop");
    }, IDLE_POLL_MS).unref();
  }
}
