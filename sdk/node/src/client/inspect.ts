import type { Ask } from "../connection/history";
import { type Activation, activatedInSlices } from "../workflow/activation";
import type { Execution } from "../workflow/execution";
import { claimRejection, prepareProcess } from "../workflow/guard";
import { type History, withHistory } from "../workflow/history";
import { catchUp, replay } from "../workflow/replay";
import type { Status } from "./handle";
import type { Session } from "./session";

let replays = 0;

function onRejection(reason: unknown, promise: Promise<unknown>): void {
  // With no other listener, Node would have thrown it.
  if (!claimRejection(reason, promise) && process.listenerCount("unhandledRejection") === 1) throw reason;
}

function* rebuild(status: Status, history: History): Activation<Execution> {
  const replayed = yield* replay(status, history);
  const { execution } = replayed;
  if (execution.failure) throw execution.failure.error;
  // The turn that an agent is about to take counts too, so that an event shows as soon as it has been sent.
  yield* catchUp(replayed, status.state === "running");
  return execution;
}

/** Replays an instance in this process, to see its properties. */
export async function inspect(session: Session, status: Status): Promise<Execution> {
  const ask: Ask = (request) => session.call(request, (page) => page);
  prepareProcess();
  if (replays++ === 0) process.on("unhandledRejection", onRejection);
  try {
    return await withHistory(status.id, ask, (history) => activatedInSlices(rebuild(status, history)));
  } finally {
    if (--replays === 0) process.off("unhandledRejection", onRejection);
  }
}
