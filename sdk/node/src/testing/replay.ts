// Replays a saved history on this process's code. There is no server, and no task runs.
import { locate } from "../check/findings";
import type { Item } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { workflows } from "../jobs/registry";
import { explain, type Failure } from "../workflow/failure";
import { historyOf } from "../workflow/history";
import { candidates } from "../workflow/replay";
import { tryOut } from "../workflow/trial";
import { readSavedHistory, type SavedHistory } from "./saved-history";
import { claimUncaughtErrors } from "./uncaught";

export interface Replayed {
  id: string;
  workflow: string;
  /** The version that the history fits. */
  version: string;
  /** How many recorded turns the code has taken in the same way. */
  turns: number;
  /** Whether the history goes as far as the workflow's end. */
  hasEnded: boolean;
}

/** The code does not fit the history, or throws on it. */
export class ReplayError extends ExternalZenatonError {
  declare kind: "ModifiedDecider" | "WorkflowError";
  /** Null if the code has no such version any more. */
  declare step: number | null;
  declare file: string | null;
  declare line: number | null;
}

function replayError(subject: string, failure: Failure, step: number, definedAt: readonly string[]): ReplayError {
  const { file, line } = locate(failure, definedAt);
  const { kind, error: cause } = failure;
  const place = `at step ${step}${file ? ` (${file}:${line})` : ""}`;
  const what = kind === "ModifiedDecider" ? "does not fit this code" : "makes this code throw";
  return Object.assign(
    new ReplayError(`The history of ${subject} ${what} ${place}.\n${explain(cause)[0]}`, { cause }),
    { kind, step, file, line },
  );
}

/**
 * Rejects with a ReplayError unless the code gives the recorded steps. If the instance was open, it also takes the turn
 * that was due, so an incident of the workflow's code happens again.
 */
export async function replay(source: string | URL | SavedHistory): Promise<Replayed> {
  const { id, workflow, version = null, state, items } = await readSavedHistory(source);
  const name = { id, workflow, version };
  if (!workflows.has(workflow)) {
    throw new InvalidArgumentError(
      `The history is of workflow ${workflow}, which is not defined. Load its code first.`,
    );
  }
  if (candidates(name).length === 0) {
    const error = new ReplayError(
      `The history of ${workflow} ${id} needs version ${version}, which this code does not list.`,
    );
    throw Object.assign(error, { kind: "ModifiedDecider", step: null, file: null, line: null });
  }
  claimUncaughtErrors();
  const history = historyOf(items as Item[]);
  const trial = await tryOut(name, history);
  const { definition, nextStep } = trial.execution;
  const failure = trial.failure ?? (state === "killed" ? undefined : trial.nextFailure);
  if (failure) throw replayError(`${workflow} ${id}`, failure, failure.detail?.step ?? nextStep, definition.definedAt);
  return { id, workflow, version: definition.name, turns: history.outline.turns, hasEnded: history.outline.hasEnded };
}
