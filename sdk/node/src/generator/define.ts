// `task()` and `workflow()`
import { isDeepStrictEqual, types } from "node:util";
import type { WireTaskOptions } from "../connection/protocol";
import { InvalidArgumentError } from "../errors";
import { Definition, type Handler } from "../jobs/definition";
import { membersOf, readsFromThis } from "../jobs/members";
import {
  type Members,
  POLICY_NAMES,
  type PolicyMembers,
  takeTaskPolicy,
  takeWorkflowPolicy,
  type WorkflowPolicy,
} from "../jobs/policy";
import { type TaskEntry, tasks, workflows } from "../jobs/registry";
import { takeDeclared } from "../jobs/talk";
import { RESERVED, Task, type TaskClass, taskClass, type TaskMembers } from "../jobs/task";
import { splitTaskOptions } from "../jobs/task-options";
import { Version } from "../jobs/version";
import { Workflow, type WorkflowClass, workflowClass } from "../jobs/workflow";
import { checkName } from "../limits";
import { decode } from "../values/decode";
import { encode } from "../values/encode";
import { callers } from "../workflow/place";
import { defineBuiltIns } from "./built-ins";
import { argumentsIn } from "./calls";
import { Course, ECHO } from "./course";
import { makeSelf, TASK_PROTOTYPE, type TaskThis, WORKFLOW_PROTOTYPE, type WorkflowThis } from "./self";
import { drive } from "./steps";
import { Families, versioner } from "./versions";

interface Flavour {
  readonly hooks: string[];
  readonly base: object;
  readonly isOwn: (member: unknown) => boolean;
}

/** Plain data would carry state from one instance to the next if it were shared. A library's object cannot be copied. */
function isPlainData(member: unknown): boolean {
  try {
    return isDeepStrictEqual(decode(encode(member, "a member")), member);
  } catch {
    return false;
  }
}

const TASK: Flavour = { hooks: RESERVED.filter((name) => name !== "init"), base: TASK_PROTOTYPE, isOwn: () => false };
const WORKFLOW: Flavour = {
  hooks: ["handle", "onEvent", "onStart", "onSuccess", "onFailure", "onTimeout"],
  base: WORKFLOW_PROTOTYPE,
  isOwn: isPlainData,
};
const TASK_OPTIONS = ["retry", "timeout", "atMostOnce", ...POLICY_NAMES];

/** In this API a job has no data: the handler gets the arguments, and `this` starts empty. */
class PlainDefinition extends Definition {
  readonly #prototype: object;

  /** `this` inherits `base` and all of `members`. It has its own copies of those that `isOwn` picks. */
  constructor(name: string, members: Members, { hooks, base, isOwn }: Flavour, options?: WireTaskOptions | null) {
    const isKept = ([key, member]: [string, unknown]) => member !== undefined && (hooks.includes(key) || isOwn(member));
    super(name, Object.fromEntries(Object.entries(members).filter(isKept)), hooks, options);
    this.#prototype = Object.create(base, Object.getOwnPropertyDescriptors(members)) as object;
  }

  override construct(): unknown {
    return {};
  }

  override argumentsFor(args: unknown[]): unknown[] {
    return args;
  }

  override bind(_data: unknown, context?: object): unknown {
    return this.withMethods(makeSelf(this.#prototype, context));
  }
}

function refuseReserved(label: string, members: Members, names: string[]): void {
  const name = names.find((each) => members[each] !== undefined);
  if (name) throw new InvalidArgumentError(`"${name}" of ${label} is reserved. Rename that member`);
}

const taskFamilies = new Families<TaskEntry & { name: string }>("task", tasks);

function defineTask(name: string, given?: unknown): TaskClass | undefined {
  if (given === undefined) return Task(name);
  const members = membersOf(`Task ${checkName(name, "A task's name")}`, given);
  refuseReserved(name, members, ["context", "run", "select"]);
  // Zenaton put every member on `this`, so what the code reads there is a property and no option.
  const isOption = (key: string) =>
    TASK_OPTIONS.includes(key) && typeof members[key] !== "function" && !readsFromThis(members, key);
  const taken = (wanted: boolean) =>
    Object.fromEntries(Object.entries(members).filter(([key]) => isOption(key) === wanted));
  const settings = taken(true);
  const policy = takeTaskPolicy(settings);
  const { options } = splitTaskOptions(name, settings);
  const definition = new PlainDefinition(name, taken(false), TASK, options);
  const entry = { name, jobClass: taskClass(definition), definition, policy };
  const latest = taskFamilies.add(entry).at(-1) as TaskEntry;
  tasks.set(name, entry).set(versioner(name).canonical, latest);
  return entry.jobClass;
}

interface WorkflowVersion {
  readonly name: string;
  /** Enters it in the registry under that name. */
  register(name: string): WorkflowClass;
}

const workflowFamilies = new Families<WorkflowVersion>("workflow", workflows);

function driveHooks({ hooks }: Definition): void {
  const { handle, onEvent } = hooks as { handle: Handler; onEvent?: Handler };
  hooks.handle = function (...args) {
    Course.ofCaller();
    return drive(handle.apply(this, args));
  };
  if (!onEvent) return;
  hooks.onEvent = function (name, data) {
    return name === ECHO ? undefined : drive(onEvent.call(this, name, ...argumentsIn(data)));
  };
}

/** @internal */
export function generatorDefinition(name: string, members: Members): Definition {
  const definition = new PlainDefinition(name, members, WORKFLOW);
  driveHooks(definition);
  return definition;
}

function readWorkflow(name: string, given: unknown): WorkflowVersion {
  const members = membersOf(`Workflow ${checkName(name, "A workflow's name")}`, given, true);
  refuseReserved(name, members, ["context", "run", "select", "wait"]);
  for (const hook of WORKFLOW.hooks) {
    const member = members[hook];
    if (member !== undefined && typeof member !== "function")
      throw new InvalidArgumentError(`"${hook}" of ${name} must be a function`);
    if (types.isGeneratorFunction(member) && types.isAsyncFunction(member))
      throw new InvalidArgumentError(
        `"${hook}" of ${name} is an async generator. Leave out \`async\`, and yield what it awaits`,
      );
  }
  const declared = takeDeclared(members);
  const policy = takeWorkflowPolicy(members);
  const definedAt = callers();
  function register(as: string): WorkflowClass {
    const definition = Object.assign(generatorDefinition(as, members), { declared, definedAt });
    const jobClass = workflowClass(definition);
    workflows.add(as, { jobClass, versions: [definition], policy });
    return jobClass;
  }
  return { name, register };
}

/** No version may have the name of the whole, so there `X` goes by `X_v0`. */
function versionClass({ name, register }: WorkflowVersion): WorkflowClass {
  const own = versioner(name).version ? name : `${name}_v0`;
  return Workflow(own) ?? register(own);
}

function defineWorkflow(name: string, given?: unknown): WorkflowClass | undefined {
  if (given === undefined) return Workflow(name);
  const version = readWorkflow(name, given);
  const family = workflowFamilies.add(version);
  const { canonical } = versioner(name);
  defineBuiltIns();
  if (name === canonical && family.length === 1) return version.register(name);
  workflows.delete(canonical);
  Version(canonical, family.map(versionClass));
  return Workflow(name);
}

export const WorkflowManager = {
  get: (name: string) => Workflow(name),
  getFirstFromCanonical: (name: string) => Workflow(workflows.get(name)?.versions[0]?.name ?? name),
  getLastFromCanonical: (name: string) => Workflow(workflows.get(name)?.versions.at(-1)?.name ?? name),
};

/** Properties, other methods, and what a plain `yield` gives: TypeScript cannot infer these. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Untyped = any;

type Open<This> = This & Record<string, Untyped>;

type Defining<Args extends unknown[], Returned, This, Own> =
  | ((this: Open<This>, ...args: Args) => Returned)
  | (Own & { handle(...args: Args): Returned } & Record<string, Untyped> & ThisType<Open<This>>);

type Flow<Result> = Generator<unknown, Result, Untyped> | Promise<Result>;

interface WorkflowMembers extends PolicyMembers<WorkflowPolicy> {
  /** Runs for every event, beside `handle`. */
  onEvent?(name: string, ...data: Untyped[]): Flow<unknown> | void;
}

/** Defines a task in Zenaton's generator API, or with only a name looks one up. `X_v2` is version 2 of `X`. */
export const task = defineTask as {
  <Args extends unknown[], Result>(
    name: string,
    definition: Defining<Args, Result, TaskThis, Omit<TaskMembers<Args, Result>, "init" | "handle" | "schedule">>,
  ): TaskClass<Args, Awaited<Result>>;
  (name: string): TaskClass | undefined;
};

/** Defines a workflow by a generator, or with only a name looks one up. `X_v2` is version 2 of `X`. */
export const workflow = defineWorkflow as {
  <Args extends unknown[], Result>(
    name: string,
    definition: Defining<Args, Flow<Result>, WorkflowThis, WorkflowMembers>,
  ): WorkflowClass<Args, Result>;
  (name: string): WorkflowClass | undefined;
};
