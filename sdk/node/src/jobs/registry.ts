import { InvalidArgumentError } from "../errors";
import type { Definition } from "./definition";
import type { Members } from "./policy";

export interface TaskEntry {
  readonly jobClass: object;
  readonly definition: Definition;
  readonly policy: Members;
  /** The SDK's own, which workflows rely on. An agent serves it whatever it is told to leave out. */
  readonly isBuiltIn?: boolean;
}

export interface WorkflowEntry {
  readonly jobClass: object;
  /** Oldest first. A workflow without versions is its own only version. */
  readonly versions: readonly Definition[];
  readonly policy: Members;
}

class Registry<Entry> extends Map<string, Entry> {
  constructor(readonly kind: string) {
    super();
  }

  add(name: string, entry: Entry): void {
    if (this.has(name)) throw new InvalidArgumentError(`A ${this.kind} named "${name}" is defined already`);
    this.set(name, entry);
  }
}

export const tasks = new Registry<TaskEntry>("task");
export const workflows = new Registry<WorkflowEntry>("workflow");
