import { InvalidArgumentError } from "../errors";
import { rejecting } from "../promises";
import { guardAgainstAwait } from "./await-guard";
import { Job } from "./job";
import { optionalNew } from "./optional-new";

type Results<Jobs, Method extends "execute" | "dispatch"> = {
  -readonly [Index in keyof Jobs]: Jobs[Index] extends Job ? Awaited<ReturnType<Jobs[Index][Method]>> : never;
};

/** Jobs that run at the same time. Results come in the order of the jobs. */
export class ParallelJobs<Jobs extends readonly Job[]> {
  readonly #jobs: Jobs;

  /** @internal */
  constructor(...given: unknown[]) {
    const jobs: unknown[] = given.length === 1 && Array.isArray(given[0]) ? given[0] : given;
    const index = jobs.findIndex((job) => !(job instanceof Job));
    if (index >= 0) throw new InvalidArgumentError(`Parallel member ${index + 1} is not a task, workflow or wait`);
    this.#jobs = jobs as unknown as Jobs;
  }

  execute(): Promise<Results<Jobs, "execute">> {
    return Promise.all(this.#jobs.map((job) => job.execute())) as Promise<Results<Jobs, "execute">>;
  }

  dispatch(): Promise<Results<Jobs, "dispatch">> {
    return Promise.all(this.#jobs.map((job) => job.dispatch())) as Promise<Results<Jobs, "dispatch">>;
  }
}

guardAgainstAwait(ParallelJobs.prototype);

export interface ParallelFactory {
  new <Jobs extends readonly Job[]>(...jobs: Jobs): ParallelJobs<Jobs>;
  new <const Jobs extends readonly Job[]>(jobs: Jobs): ParallelJobs<Jobs>;
  <Jobs extends readonly Job[]>(...jobs: Jobs): ParallelJobs<Jobs>;
  <const Jobs extends readonly Job[]>(jobs: Jobs): ParallelJobs<Jobs>;
}

export const Parallel = optionalNew("Parallel", ParallelJobs) as ParallelFactory;

declare global {
  interface Array<T> {
    /** TypeScript never types `[a, b]` before a dot as a tuple. `Parallel(a, b)` keeps each result's own type. */
    execute<Jobs extends readonly (T & Job)[]>(this: Jobs): Promise<Results<Jobs, "execute">>;
    dispatch<Jobs extends readonly (T & Job)[]>(this: Jobs): Promise<Results<Jobs, "dispatch">>;
  }
}

// Zenaton's `[a, b].execute()`. Not enumerable, so for…in over an array is undisturbed.
for (const method of ["execute", "dispatch"] as const) {
  if (method in Array.prototype) continue;
  Object.defineProperty(Array.prototype, method, {
    value(this: unknown[]) {
      return rejecting(() => new ParallelJobs(this)[method]());
    },
    writable: true,
    configurable: true,
  });
}
