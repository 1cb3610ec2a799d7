// The agents inside a kit. An agent serves a fixed set of names, so names that come later get one more.
import { Agent, type Host } from "../agent/agent";
import type { WireTaskOptions } from "../connection/protocol";
import { ExternalZenatonError, type ZenatonError } from "../errors";
import { tasks, workflows } from "../jobs/registry";
import { checkQueue } from "../limits";
import { scopes } from "../scope";
import type { KitSession } from "./session";

/** Tasks that sleep keep their slots, and the clock would wait for a task that has none. */
const CONCURRENCY = 1_000_000;
const CACHE_SIZE = 10_000;

export interface StaffOptions extends Pick<Host, "declaresSchedules" | "standIn"> {
  readonly queues: readonly string[];
  /** Names of tasks to serve besides those that are defined. */
  readonly moreTasks: ReadonlyMap<string, unknown>;
}

export class Staff {
  readonly #session: KitSession;
  readonly #options: StaffOptions;
  readonly #agents: Agent[] = [];
  readonly #served = { tasks: new Set<string>(), workflows: new Set<string>() };
  #names = 0;
  #starting: Promise<void> | undefined;

  constructor(session: KitSession, options: StaffOptions) {
    this.#session = session;
    this.#options = options;
  }

  /** Gives a promise unless all names are served. If the server refuses them, it stays rejected. */
  prepare(): Promise<void> | undefined {
    const names = tasks.size + workflows.size + this.#options.moreTasks.size;
    if (names === this.#names) return this.#starting;
    this.#names = names;
    const starting = Promise.all([this.#starting, scopes.run(undefined, () => this.#hire())]).then(() => {
      if (this.#starting === starting) this.#starting = undefined;
      this.#session.stir();
    });
    starting.catch((error: ZenatonError) => this.#session.close(error));
    return (this.#starting = starting);
  }

  stop(cause: ZenatonError): void {
    for (const agent of this.#agents) agent.stop(cause);
  }

  #hire(): Promise<void> {
    const { declaresSchedules, standIn, moreTasks } = this.#options;
    const take = (names: Iterable<string>, served: Set<string>) =>
      [...names].filter((name) => !served.has(name) && served.add(name));
    const taskNames = take([...tasks.keys(), ...moreTasks.keys()], this.#served.tasks);
    const workflowNames = take(workflows.keys(), this.#served.workflows);
    const declared = [...taskNames.map((name) => tasks.get(name)), ...workflowNames.map((name) => workflows.get(name))];
    const named = declared.map((entry) => entry?.policy.queue).filter((queue) => typeof queue === "string");
    return new Promise((served, refused) => {
      const agent = new Agent({
        host: { declaresSchedules, standIn, served, clockMoved: (time) => this.#session.noteTime(time) },
        settings: this.#session.settings,
        tasks: new Map<string, WireTaskOptions | null>(
          taskNames.map((name) => [name, tasks.get(name)?.definition.options ?? null]),
        ),
        workflows: new Map(
          workflowNames.map((name) => [name, workflows.get(name)?.versions.map((each) => each.name) ?? []]),
        ),
        queues: [...new Set(["default", ...this.#options.queues.map(checkQueue), ...named])],
        post: undefined,
        concurrency: CONCURRENCY,
        cacheSize: CACHE_SIZE,
        blockSeconds: Infinity,
        build: "test",
        onRefused: (error) => refused(new ExternalZenatonError(error.message)),
      });
      this.#agents.push(agent);
    });
  }
}
