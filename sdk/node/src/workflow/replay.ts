import type { Command, Item, Outcome, StartItem } from "../connection/protocol";
import { ExternalZenatonError } from "../errors";
import type { Definition } from "../jobs/definition";
import { workflows } from "../jobs/registry";
import type { Activation } from "./activation";
import { Execution } from "./execution";

interface RecordedTurn {
  readonly clock: number;
  readonly outcomes: Outcome[];
  readonly commands: Command[];
}

export interface History {
  readonly start: StartItem;
  readonly turns: RecordedTurn[];
  /** The outcomes that no turn has delivered. */
  readonly undelivered: Outcome[];
}

export interface InstanceName {
  readonly id: string;
  readonly workflow: string;
  readonly version: string | null;
}

/** Sorts a whole history into turns. */
export function readHistory(items: readonly Item[]): History {
  const start = items[0] as StartItem;
  const turns: RecordedTurn[] = [];
  if (items.length === 1) return { start, turns, undelivered: [] };
  const outcomes = new Map<number, Outcome>();
  for (const item of items) {
    if (item[0] === "outcome") outcomes.set(item[1], item);
    else if (item[0] === "turn") turns.push({ clock: item[1], outcomes: [], commands: [] });
    else if (item[0] === "command") turns.at(-1)?.commands.push(item.slice(1) as Command);
    else if (item[0] === "deliver") {
      const outcome = outcomes.get(item[1]);
      if (outcome) turns.at(-1)?.outcomes.push(outcome);
      outcomes.delete(item[1]);
    }
  }
  return { start, turns, undelivered: [...outcomes.values()] };
}

/** The time that a turn sees if it delivers these outcomes. */
export function clockAfter(execution: Execution, outcomes: readonly Outcome[]): number {
  let { clock } = execution;
  for (const outcome of outcomes) clock = Math.max(clock, outcome[3]);
  return clock;
}

/** The code that may run an instance, in the order in which to try it. */
function candidates({ workflow, version }: InstanceName): readonly Definition[] {
  const versions = workflows.get(workflow)?.versions ?? [];
  if (version === null) return versions.slice(-1);
  return version === workflow ? versions : versions.filter(({ name }) => name === version);
}

/**
 * Rebuilds an instance's live function, on the first candidate that its history fits. If it fits none, the execution
 * that is returned has the first one's failure. Nothing is sent and no task runs.
 */
export function* replay(name: InstanceName, history: History): Activation<Execution> {
  let first: Execution | undefined;
  for (const definition of candidates(name)) {
    const execution = new Execution(definition, name.id, history.start);
    for (const { clock, outcomes, commands } of history.turns) {
      yield* execution.takeTurn(clock, outcomes, commands);
      if (execution.failure) break;
    }
    if (!execution.failure) return execution;
    first ??= execution;
  }
  if (first) return first;
  throw new ExternalZenatonError(`Workflow ${name.version ?? name.workflow} is not defined in this process`);
}
