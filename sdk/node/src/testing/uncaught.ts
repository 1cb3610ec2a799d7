// An error that a workflow or a task leaves behind is that one's alone, as in pawl-agent. Test runners listen for such
// errors too and would fail the test, so these are taken out before any listener hears of them.
import { runInThisContext } from "node:vm";
import { claimException, claimRejection } from "../workflow/guard";
import { LooseEnds } from "../workflow/loose-ends";

type Emit = (this: unknown, event: string, ...args: unknown[]) => boolean;

const claimed = new WeakSet<object>();
let isClaiming = false;

function claim(event: string, [first, second]: unknown[]): boolean {
  if (event === "uncaughtException") return claimException(first);
  if (event === "rejectionHandled" && claimed.has(first as object)) LooseEnds.handled(first as Promise<unknown>);
  else if (event === "unhandledRejection" && claimRejection(first, second as Promise<unknown>))
    claimed.add(second as object);
  else return false;
  return true;
}

/** It lasts, since a task may outlive its kit. It never touches the errors of other code. */
export function claimUncaughtErrors(): void {
  if (isClaiming) return;
  isClaiming = true;
  // Jest gives tests a copy of `process`.
  const real = runInThisContext("process") as { emit: Emit };
  const { emit } = real;
  real.emit = function (event, ...args) {
    return claim(event, args) || emit.call(this, event, ...args);
  };
}
