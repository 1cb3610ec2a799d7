import { readFile, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { sayOnlyWarnings } from "../agent/output";
import { Handle, refuseInWorkflow, type Run } from "../client/handle";
import { setDetour } from "../client/session";
import { ExternalZenatonError, InvalidArgumentError, ZenatonError } from "../errors";
import type { WorkflowThis } from "../generator/self";
import { taskContext, type TaskContext } from "../jobs/context";
import type { TaskClass } from "../jobs/task";
import { type StartOptions, Workflow, type WorkflowClass } from "../jobs/workflow";
import { checkOptionNames } from "../limits";
import { rejecting } from "../promises";
import { encode } from "../values/encode";
import { type Sandbox, startSandbox } from "./sandbox";
import type { SavedHistory } from "./saved-history";
import { callingTask, KitSession } from "./session";
import { lengthOf, type Moment, type Span, timeOf } from "./spans";
import { Staff } from "./staff";
import { type FaultOptions, nameOf, StandIns } from "./stand-ins";
import { readSteps, type Step } from "./steps";
import { claimUncaughtErrors } from "./uncaught";

export interface KitOptions {
  /** Where the clock starts. By default the real time. */
  time?: Moment;
  /** The path of `pawl`. By default PAWL_BIN, or else the one on the PATH. */
  binary?: string;
  /** How often the clock may jump while the test waits for one result. The default is 10,000. */
  maxJumps?: number;
  /** Queues to serve besides the default one and those that the jobs' policies name. */
  queues?: readonly string[];
  /** False leaves out the schedules that the code declares. */
  schedules?: boolean;
}

export interface Incident {
  kind: string;
  /** Null if the workflow's own code is at fault. */
  step: number | null;
  name: string | null;
  message: string;
  stack: string | null;
}

/** What `dispatch()` or `whereId()` gives, or an id. */
type Instance = Pick<Handle, "status"> | string;
type Named = { readonly name: string } | string;
/* eslint-disable-next-line @typescript-eslint/no-explicit-any -- A name says nothing of the arguments. */
type AnyArguments = any[];
type Replacement<Args extends unknown[], Result> = (
  this: { context: TaskContext },
  ...args: Args
) => Result | PromiseLike<Result>;

/** Tests often replace it. */
const { fetch } = globalThis;

let current: { kit: Kit; session: KitSession } | undefined;

/** The real engine on a virtual clock. Until it stops, all of this process's calls go to it. */
export class Kit {
  /** For workers and clients in other processes. */
  readonly url: string;
  readonly #sandbox: Sandbox;
  readonly #session: KitSession;
  readonly #staff: Staff;
  readonly #standIns = new StandIns();
  #stopped: Promise<void> | undefined;

  /** @internal */
  constructor(sandbox: Sandbox, options: KitOptions) {
    this.url = sandbox.url;
    this.#sandbox = sandbox;
    const session = (this.#session = new KitSession({ urls: [sandbox.url], namespace: "default" }));
    this.#staff = new Staff(session, {
      queues: options.queues ?? [],
      declaresSchedules: options.schedules ?? true,
      moreTasks: this.#standIns.scripts,
      standIn: (attempt, args) => {
        session.adopt(attempt);
        return this.#standIns.choose(attempt, args);
      },
    });
    session.prepare = () => this.#staff.prepare();
    void sandbox.ended.then((why) => this.#close(new ZenatonError(`The test kit's sandbox has ended: ${why}`)));
    void current?.kit.stop("Another test kit has started, and a process has one at a time").catch(() => undefined);
    current = { kit: this, session };
  }

  /** The virtual time. */
  now(): Date {
    return new Date(this.#session.time);
  }

  /** Lets that much time pass, and resolves once all that was due by then is done. A task may call it too. */
  sleep(span: Span): Promise<void> {
    return this.#sleep(() => lengthOf(span));
  }

  sleepUntil(time: Moment): Promise<void> {
    return this.#sleep(() => this.#timeUntil(time));
  }

  /** Resolves once all that can happen without time passing has happened. */
  settle(): Promise<void> {
    return this.sleep(0);
  }

  /** Calls `action` when that much time has passed. Unlike `sleep`, it does not itself make time pass. */
  after<T>(span: Span, action: () => T | PromiseLike<T>): Promise<T> {
    return this.#sleep(() => lengthOf(span), false).then(() => this.#session.act(action));
  }

  at<T>(time: Moment, action: () => T | PromiseLike<T>): Promise<T> {
    return this.#sleep(() => this.#timeUntil(time), false).then(() => this.#session.act(action));
  }

  /** In a task: lets time pass while it waits for a promise, such as one that the test will resolve. */
  async waitFor<T>(promise: PromiseLike<T>): Promise<T> {
    if (!callingTask()) throw new InvalidArgumentError("Only a task can call kit.waitFor()");
    const { signal } = taskContext();
    signal.throwIfAborted();
    return this.#session.waitFor(
      new Promise((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason as Error));
        promise.then(resolve, reject);
      }),
    );
  }

  /** Runs `handler` in place of the task's own. Its retries, time limit and policy stay. */
  replace<Args extends unknown[], Result>(
    task: TaskClass<Args, Result>,
    handler: Replacement<Args, NoInfer<Result>>,
  ): this;
  replace(task: string, handler: Replacement<AnyArguments, unknown>): this;
  replace(task: Named, handler: unknown): this {
    this.#standIns.replaceTask(nameOf(task), handler);
    return this.#changed();
  }

  /** `handler` is workflow code, as an async function or a generator: it may take steps, and must be deterministic. */
  replaceWorkflow<Args extends unknown[], Result, T>(
    workflow: WorkflowClass<Args, Result, T>,
    handler: (...args: Args) => NoInfer<Result> | PromiseLike<NoInfer<Result>>,
  ): this;
  replaceWorkflow(workflow: Named, handler: (this: WorkflowThis, ...args: AnyArguments) => unknown): this;
  replaceWorkflow(workflow: Named, handler: unknown): this {
    this.#standIns.replaceWorkflow(nameOf(workflow), handler);
    return this.#changed();
  }

  /** Makes the task's attempts throw. A BusinessError reaches the workflow, and any other error is retried. */
  fail(task: Named, error?: Error | string, options?: FaultOptions): this;
  fail(task: Named, options: FaultOptions): this;
  fail(task: Named, error?: Error | string | FaultOptions, options?: FaultOptions): this {
    if (typeof error === "object" && !("message" in error)) return this.fail(task, undefined, error);
    const name = nameOf(task);
    const thrown = typeof error === "object" ? error : new Error(error ?? `The test has made ${name} fail`);
    this.#standIns.addFault(name, () => Promise.reject(thrown), options);
    return this.#changed();
  }

  /** Makes the task's attempts hang until their time limit. */
  timeOut(task: Named, options?: FaultOptions): this {
    this.#standIns.addFault(nameOf(task), () => this.waitFor(new Promise(() => undefined)), options);
    return this.#changed();
  }

  /** Takes back the job's replacement and faults. */
  restore(job: Named): this {
    this.#standIns.restore(nameOf(job));
    return this;
  }

  /** The arguments of each attempt of the task so far, whether or not it is replaced. */
  calls<Args extends unknown[], Result>(task: TaskClass<Args, Result> | string): Args[] {
    return this.#standIns.callsOf(nameOf(task)) as Args[];
  }

  /** Deploys BPMN and DMN files. */
  async deploy(...files: (string | URL)[]): Promise<void> {
    const send = async () => {
      const form = new FormData();
      for (const file of files) {
        const name = basename(typeof file === "string" ? file : fileURLToPath(file));
        form.append(name, new Blob([await readFile(file)]), name);
      }
      await this.#fetch("/v1/deployments", form);
    };
    await this.#session.hold(send());
  }

  /** Starts a workflow by its name, such as a deployed process. */
  start<Result = unknown>(workflow: string, input?: unknown, options?: StartOptions): Promise<Run<Result>> {
    return rejecting(() => {
      this.#session.checkOpen();
      return Workflow.remote<[unknown], Result>(workflow)(input).dispatch(options);
    });
  }

  /** The instance's steps so far, in order, once it has settled. */
  async steps(instance: Instance): Promise<Step[]> {
    return this.#session.call(["steps", 0, await this.#settledId(instance)], readSteps);
  }

  async incidents(instance: Instance): Promise<Incident[]> {
    const text = await this.#fetch(`/v1/instances/${await this.#settledId(instance)}`);
    return (JSON.parse(text) as { incidents: Incident[] }).incidents;
  }

  /** Retries the instance's incidents, or one step's, optionally with a corrected input. */
  async retry(instance: Instance, options: { step?: number; input?: unknown } = {}): Promise<void> {
    checkOptionNames(options, ["step", "input"]);
    const members = Object.entries(options).filter(([, value]) => value !== undefined);
    const body = members.map(([name, value]) => `"${name}":${encode(value, `the ${name} of a retry`)}`);
    await this.#fetch(`/v1/instances/${await this.#settledId(instance)}/retry`, `{${body.join()}}`);
  }

  /** Gives the instance's history for `replay`, and writes it to `file` if that is given. */
  async save(instance: Instance, file?: string | URL): Promise<SavedHistory> {
    const text = await this.#fetch(`/v1/instances/${await this.#settledId(instance)}/replay`);
    if (file !== undefined) await this.#session.hold(writeFile(file, text));
    return JSON.parse(text) as SavedHistory;
  }

  /** Ends the sandbox, aborts running tasks, and takes all replacements back. */
  stop(): Promise<void>;
  /** @internal */
  stop(why: string): Promise<void>;
  stop(why?: unknown): Promise<void> {
    const message = typeof why === "string" ? why : "The test kit has stopped";
    this.#close(Object.assign(new ZenatonError(message), { code: "stopped" }));
    this.#standIns.restoreRegistry();
    if (current?.kit === this) current = undefined;
    return (this.#stopped ??= this.#sandbox.stop());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #close(cause: ZenatonError): void {
    this.#session.close(cause);
    this.#staff.stop(cause);
  }

  #changed(): this {
    this.#session.stir();
    return this;
  }

  #sleep(length: () => number, drives?: boolean): Promise<void> {
    return rejecting(() => {
      refuseInWorkflow("The kit's clock", "Use a Wait.");
      return this.#session.sleep(length(), drives);
    });
  }

  #timeUntil(moment: Moment): number {
    const time = timeOf(moment);
    if (time >= this.#session.time) return time - this.#session.time;
    throw new InvalidArgumentError(
      `${new Date(time).toISOString()} is past: it is ${this.now().toISOString()} in the test`,
    );
  }

  async #settledId(instance: Instance): Promise<string> {
    await this.settle();
    if (typeof instance === "string") return encodeURIComponent(instance);
    const status = instance instanceof Handle ? await instance.status() : null;
    if (!status)
      throw new InvalidArgumentError("There is no such instance. Pass a run, what whereId() gives, or an id");
    return "id" in instance ? (instance.id as string) : status.id;
  }

  #fetch(path: string, body?: string | FormData): Promise<string> {
    const ask = async () => {
      this.#session.checkOpen();
      const headers = typeof body === "string" ? { "Content-Type": "application/json" } : undefined;
      const response = await fetch(this.url + path, { method: body ? "POST" : "GET", body, headers });
      const text = await response.text();
      if (response.ok) return text;
      const { detail, code } = JSON.parse(text) as { detail: string; code: string };
      throw Object.assign(new ExternalZenatonError(detail), { status: response.status, code });
    };
    return this.#session.hold(ask());
  }
}

/** Starts the sandbox, and an agent in this process for all jobs that are or will be defined. */
export async function startKit(options: KitOptions = {}): Promise<Kit> {
  checkOptionNames(options, ["time", "binary", "maxJumps", "queues", "schedules"]);
  const { time, maxJumps, binary = process.env.PAWL_BIN || "pawl" } = options;
  const args = [
    ...(time === undefined ? [] : [`--time=${timeOf(time)}`]),
    ...(maxJumps === undefined ? [] : [`--max-jumps=${maxJumps}`]),
  ];
  claimUncaughtErrors();
  sayOnlyWarnings();
  // A task that outlives its kit must reach neither the next one nor a real server.
  setDetour(() => callingTask()?.session ?? current?.session);
  const kit = new Kit(await startSandbox(binary, args), options);
  await kit.settle().catch(async (error: unknown) => {
    await kit.stop();
    throw error;
  });
  return kit;
}
