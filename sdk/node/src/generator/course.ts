import type { Command } from "../connection/protocol";
import { ExternalZenatonError } from "../errors";
import { START_NAMES, startOptions } from "../jobs/start-options";
import { OPTION_NAMES } from "../jobs/workflow";
import { callingWorkflow } from "../scope";
import type { Execution } from "../workflow/execution";
import { calledFrom } from "../workflow/place";
import { SCHEDULE, SELECT } from "./built-ins";
import { type Order, type Start, tagged } from "./calls";
import { plainId } from "./selection";
import { drive, type Step, step } from "./steps";

/** An event that an instance sends to itself. The user's code never sees it. */
export const ECHO = "pawl:echo";

const courses = new WeakMap<Execution, Course>();

const nothing = () => undefined;

/** Gives the command for when the start is yielded, or for when it is not. */
function commandFor({ kind, name, input, tag, options }: Start): (blocks: boolean) => Command {
  if (kind === "task") {
    const wire = startOptions(
      options,
      START_NAMES.filter((option) => option !== "attributes"),
    );
    return (blocks) => [blocks ? "task" : "dispatch", name, null, input, null, null, wire];
  }
  const wire = startOptions(tagged(options, tag), OPTION_NAMES);
  return (blocks) => [blocks ? "child" : "spawn", name, (options.key as string | undefined) ?? null, input, null, wire];
}

/** Turns one instance's calls into commands, so that they take effect in the order of the calls, yielded or not. */
export class Course {
  readonly #execution: Execution;
  /** The latest selection that is under way. All later steps wait for it. */
  #selection: Promise<unknown> | undefined;
  /** From when it pauses or terminates itself until it is resumed. No task or child that it yields may begin meanwhile. */
  #halt: Promise<unknown> | undefined;
  /** Whether it has started a workflow that a search may not find yet. */
  #hasStarted = false;

  private constructor(execution: Execution) {
    this.#execution = execution;
    execution.adaptMember = drive;
  }

  static ofCaller(): Course {
    const execution = callingWorkflow();
    if (!execution) throw new ExternalZenatonError("A workflow() runs only on an agent. Start it with run.workflow()");
    if (!courses.has(execution)) courses.set(execution, new Course(execution));
    return courses.get(execution) as Course;
  }

  /** Yielded, it gives what `read` makes of their results. */
  start<Result>(starts: Start[], read: (results: unknown[]) => Result): Step<Result> {
    const execution = this.#execution;
    const commands = starts.map(commandFor);
    return step((blocks, site) => {
      const give = (command: Command) => (blocks ? execution.perform(command) : execution.emit(command));
      const begin = () => {
        this.#hasStarted ||= starts[0]?.kind === "workflow";
        return Promise.all(calledFrom(site, () => commands.map((command) => give(command(blocks))))).then(read);
      };
      return this.#inOrder(blocks, () => (blocks && this.#halt ? this.#halt.then(begin) : begin()));
    });
  }

  select(order: Order): Step<undefined> {
    const id = plainId(order);
    return step((blocks, site) => {
      if (id) return this.#inOrder(blocks, () => calledFrom(site, () => this.#tell(id, order)).then(nothing));
      const outcome = this.#inOrder(blocks, () => this.#search(order, site)).then(nothing);
      const selection = (this.#selection = outcome.catch(nothing).then(() => {
        if (this.#selection === selection) this.#selection = undefined;
      })) as Promise<unknown>;
      return outcome;
    });
  }

  schedule(schedule: string): Step<{ name: string }> {
    return step((blocks, site) =>
      this.#inOrder(blocks, () => this.#builtIn(SCHEDULE, { schedule }, site) as Promise<{ name: string }>),
    );
  }

  /** What nobody waits for keeps the instance open until it has been handed to the server. */
  #inOrder<Result>(blocks: boolean, begin: () => Promise<Result>): Promise<Result> {
    const outcome = this.#selection ? this.#selection.then(begin) : begin();
    if (blocks) return outcome;
    this.#execution.beside(() => outcome);
    return outcome.catch(nothing) as Promise<Result>;
  }

  #builtIn(name: string, input: object, site: Error): Promise<unknown> {
    return calledFrom(site, () => this.#execution.perform(["task", name, null, JSON.stringify(input)]));
  }

  async #search(order: Order, site: Error): Promise<unknown> {
    if (this.#hasStarted) {
      this.#hasStarted = false;
      // The server sends an instance's messages in waves. The first echo may overtake a start in its own wave.
      await this.#echo();
      await this.#echo();
    }
    return this.#builtIn(SELECT, order, site);
  }

  #tell(id: string, { action, event, data = null }: Order): Promise<unknown> {
    const execution = this.#execution;
    const sent = execution.emit(action === "send" ? [action, event as string, id, data] : [action, null, id]);
    if (id !== execution.context.id || action === "send" || action === "resume") return sent;
    // The message is yet to arrive. Behind a pause, the echo is delivered only once the instance has been resumed.
    const stopped = action === "pause" ? this.#echo() : execution.perform(["wait", null, null, "{}"]);
    const halt: Promise<unknown> = stopped.catch(nothing).then(() => {
      if (this.#halt === halt) this.#halt = undefined;
    });
    this.#halt = halt;
    return stopped;
  }

  #echo(): Promise<unknown> {
    const execution = this.#execution;
    void execution.emit(["send", ECHO, execution.context.id]);
    return execution.perform(["wait", null, null, JSON.stringify({ events: [ECHO] })]);
  }
}
