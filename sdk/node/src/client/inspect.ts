import { fetchHistory } from "../connection/history";
import { type Activation, activatedInSlices } from "../workflow/activation";
import type { Execution } from "../workflow/execution";
import { claimRejection, prepareProcess } from "../workflow/guard";
import { type History, readHistory } from "../workflow/history";
import { replay, takeNextTurn } from "../workflow/replay";
import type { Status } from "./handle";
import type { Session } from "./session";

let replays = 0;

function onRejection(reason: unknown): void {
  // With no other listener, Node would have thrown it.
  if (!claimRejection(reason) && process.listenerCount("unhandledRejection") === 1) throw reason;
}

function* catchUp(status: Status, history: History): Activation<Execution> {
  const { execution } = yield* replay(status, history);
  if (execution.failure) throw execution.failure.error;
  // The turn that an agent is about to take counts too, so that an event shows as soon as it has been sent.
  const outcomes = status.state === "running" ? history.undelivered : [];
  if (outcomes.length > 0 || history.turns.length === 0) yield* takeNextTurn(execution, outcomes);
  return execution;
}

/** Replays an instance in this process, to see its properties. */
export async function inspect(session: Session, status: Status): Promise<Execution> {
  const items = await fetchHistory(status.id, (request) => session.call(request, (page) => page));
  prepareProcess();
  if (replays++ === 0) process.on("unhandledRejection", onRejection);
  try {
    return await activatedInSlices(catchUp(status, readHistory(items)));
  } finally {
    if (--replays === 0) process.off("unhandledRejection", onRejection);
  }
}
