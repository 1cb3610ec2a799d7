// What a test has put in the place of tasks and workflows.
import { types } from "node:util";
import type { Attempt } from "../agent/attempt";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { defineBuiltIns } from "../generator/built-ins";
import { generatorDefinition } from "../generator/define";
import { Definition, type Handler } from "../jobs/definition";
import { tasks, type WorkflowEntry, workflows } from "../jobs/registry";
import { workflowClass } from "../jobs/workflow";
import { checkName, checkOptionNames } from "../limits";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { callers } from "../workflow/place";

export interface FaultOptions {
  /** How many attempts it applies to, after the faults that were given before it. By default all. */
  times?: number;
}

/** @internal A task's or a workflow's class, or its name. */
export function nameOf(job: unknown): string {
  return checkName(typeof job === "function" ? job.name : job, "A job's name");
}

interface Script {
  handler?: Handler;
  faults: { left: number; readonly handler: Handler }[];
}

function checkHandler(name: string, handler: unknown): Handler {
  if (typeof handler === "function") return handler as Handler;
  throw new InvalidArgumentError(`What replaces ${name} must be a function`);
}

function copyOf(args: unknown[]): unknown[] {
  try {
    return decode(encode(args, "the arguments")) as unknown[];
  } catch {
    // They fit the limits of a value, but not with the list around them.
    return args;
  }
}

/** @internal */
export class StandIns {
  readonly scripts = new Map<string, Script>();
  /** The arguments of each attempt, as they were before its handler could change them. */
  readonly #calls: { readonly names: string[]; readonly args: unknown[] }[] = [];
  /** The workflows that have been replaced in the registry, and undefined for those that it did not have. */
  readonly #originals = new Map<string, WorkflowEntry | undefined>();

  replaceTask(name: string, handler: unknown): void {
    const checked = checkHandler(name, handler);
    const script = this.#script(name);
    script.handler = checked;
    script.faults = script.faults.filter(({ left }) => left !== Infinity);
  }

  addFault(name: string, handler: Handler, options: FaultOptions = {}): void {
    checkOptionNames(options, ["times"]);
    const { times = Infinity } = options;
    if (!(times >= 1 && times === Math.floor(times)))
      throw new InvalidArgumentError("times must be a whole number from 1");
    const script = this.#script(name);
    script.faults = [...script.faults.filter(({ left }) => left !== Infinity), { left: times, handler }];
  }

  replaceWorkflow(name: string, handler: unknown): void {
    const members = { handle: checkHandler(name, handler) };
    const isGenerator = types.isGeneratorFunction(handler);
    if (isGenerator) defineBuiltIns();
    const definition = isGenerator ? generatorDefinition(name, members) : new Definition(name, members, ["handle"]);
    definition.definedAt = callers();
    const entry = workflows.get(name);
    if (!this.#originals.has(name)) this.#originals.set(name, entry);
    const { jobClass = workflowClass(definition), policy = {} } = entry ?? {};
    workflows.set(name, { jobClass, policy, versions: [definition] });
  }

  restore(name: string): void {
    if (this.scripts.has(name)) this.scripts.set(name, { faults: [] });
    const original = this.#originals.get(name);
    if (original) workflows.set(name, original);
  }

  /** The registry is the process's. */
  restoreRegistry(): void {
    for (const [name, original] of this.#originals) {
      if (original) workflows.set(name, original);
      else workflows.delete(name);
    }
    this.#originals.clear();
  }

  callsOf(name: string): unknown[][] {
    return this.#calls.filter(({ names }) => names.includes(name)).map(({ args }) => args);
  }

  choose({ name }: Attempt, args: unknown[]): Handler | undefined {
    // A task that is called as `X` may be defined as `X_v2`, and the test may know it by either name.
    const names = [name, tasks.get(name)?.definition.name ?? name];
    this.#calls.push({ names, args: copyOf(args) });
    const script = names.map((each) => this.scripts.get(each)).find((each) => each?.handler ?? each?.faults[0]);
    const fault = script?.faults[0];
    if (fault && --fault.left === 0) script.faults.shift();
    const handler = fault?.handler ?? script?.handler;
    if (handler || tasks.has(name)) return handler;
    throw new ExternalZenatonError(`Task ${name} is not defined in this process. Give it a handler with kit.replace()`);
  }

  #script(name: string): Script {
    if (workflows.has(name) && !tasks.has(name)) {
      throw new InvalidArgumentError(`${name} is a workflow, not a task. Use kit.replaceWorkflow()`);
    }
    const script = this.scripts.get(name) ?? { faults: [] };
    this.scripts.set(name, script);
    return script;
  }
}
