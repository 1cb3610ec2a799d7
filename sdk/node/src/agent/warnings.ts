// Tells of work and errors that a workflow's end has dropped, which is nearly always a missing await.
import type { Execution, Turn } from "../workflow/execution";
import { explain } from "../workflow/failure";
import { count, say } from "./output";

const QUIET_MS = 60_000;
const NAMES_SHOWN = 3;

const saidAt = new Map<string, number>();

function warn({ definition, context }: Execution, kind: string, text: string): void {
  const key = `${kind} ${definition.name}`;
  if (performance.now() - (saidAt.get(key) ?? -Infinity) < QUIET_MS) return;
  saidAt.set(key, performance.now());
  say(`warning: ${definition.name} ${context.id} ${text}`);
}

function abandonedTasks({ nextStep, looseEnds }: Execution, { commands }: Turn): string[] {
  if (commands.length === 1 || commands.at(-1)?.[0] !== "complete") return [];
  const firstStep = nextStep - commands.length;
  return commands
    .filter(([kind], index) => kind === "task" && !looseEnds?.mayHaveLostRace(firstStep + index))
    .map(([, name]) => name as string);
}

/** For an execution that has ended in this turn. */
export function warnOfLooseEnds(execution: Execution, turn: Turn): void {
  const tasks = abandonedTasks(execution, turn);
  if (tasks.length > 0) {
    const names = [...new Set(tasks)].slice(0, NAMES_SHOWN).join(", ");
    const instead =
      "Await tasks, several with Promise.all, or use dispatch() for one that should outlive the workflow.";
    warn(
      execution,
      "tasks",
      `ended without awaiting ${count(tasks.length, "task")} (${names}), which will not run. ${instead}`,
    );
  }
  const [error] = execution.looseEnds?.rejections.values() ?? [];
  if (error) {
    const instead = "Await that promise, or give it a catch.";
    warn(
      execution,
      "rejection",
      `ended with a rejection that nothing handled (${error.name}: ${explain(error)[0]}). ${instead}`,
    );
  }
}
