// Tries stored instances on this process's code, apart from their live functions. Nothing is sent and no task runs.
import { type Ask, fetchHistory } from "../connection/history";
import { Semaphore } from "../semaphore";
import { activatedInSlices } from "./activation";
import type { Failure } from "./failure";
import { type History, readHistory } from "./history";
import { type InstanceName, type Replay, replay, takeNextTurn } from "./replay";

/** Many histories of one page may be in memory at once, but only two that are longer. */
const longHistories = new Semaphore(2);

export interface Trial extends Replay {
  /** Why the history does not replay. */
  readonly failure: Failure | undefined;
  /** Why the turn after it would raise an incident. */
  readonly nextFailure: Failure | undefined;
}

export async function withHistory<T>(id: string, ask: Ask, use: (history: History) => Promise<T>): Promise<T> {
  let pages = 0;
  const askInTurn: Ask = async (request) => {
    if (++pages === 2) await longHistories.enter();
    return ask(request);
  };
  try {
    return await use(readHistory(await fetchHistory(id, askInTurn)));
  } finally {
    if (pages >= 2) longHistories.leave();
  }
}

export async function tryOut(name: InstanceName, history: History): Promise<Trial> {
  const { execution, turn, misfits } = await activatedInSlices(replay(name, history));
  const { failure } = execution;
  const hasNextTurn = history.undelivered.length > 0 || history.turns.length === 0;
  if (!failure && hasNextTurn) await activatedInSlices(takeNextTurn(execution, history.undelivered));
  return { execution, turn, misfits, failure, nextFailure: failure ? undefined : execution.failure };
}
