// Tries stored instances on this process's code, apart from their live functions. Nothing is sent and no task runs.
import { activatedInSlices } from "./activation";
import type { Failure } from "./failure";
import type { History } from "./history";
import { catchUp, type InstanceName, type Replay, replay } from "./replay";

export interface Trial extends Replay {
  /** Why the history does not replay. */
  readonly failure: Failure | undefined;
  /** Why the turn after it would raise an incident. */
  readonly nextFailure: Failure | undefined;
}

export async function tryOut(name: InstanceName, history: History): Promise<Trial> {
  const replayed = await activatedInSlices(replay(name, history));
  const { execution, turn, misfits } = replayed;
  const failure = replayed.unmatched ?? execution.failure;
  if (!failure) await activatedInSlices(catchUp(replayed));
  return { execution, turn, misfits, failure, nextFailure: failure ? undefined : execution.failure };
}
