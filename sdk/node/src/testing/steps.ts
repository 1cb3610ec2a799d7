import { type BusinessError, restoreBusinessError } from "../business-error";
import type { Value } from "../connection/protocol";
import { decode } from "../values/decode";
import { Call } from "../values/forms";

export interface Step {
  step: number;
  /** Only the first three take time. */
  kind:
    | "task"
    | "child"
    | "wait"
    | "dispatch"
    | "spawn"
    | "send"
    | "signal"
    | "pause"
    | "resume"
    | "kill"
    | "requestCancel";
  /** Of the task, the workflow, or the event that is sent. */
  name: string | null;
  key: string | null;
  /** Its id in a BPMN model. */
  element: string | null;
  /** The id of what it has started. */
  instance: string | null;
  /** The job's argument, or an array if it has several. */
  input: unknown;
  /** `failed` is by a business error. A wait ends by `timeout` or `event`. */
  state: "open" | "stuck" | "completed" | "failed" | "timeout" | "event" | "cancelled" | "killed";
  /** Of a wait, the event's data. */
  result: unknown;
  error: BusinessError | null;
  /** The names that a wait is for, and the one that came. */
  events: string[];
  event: string | null;
  attempts: number;
  /** The messages of the attempts that failed or timed out. */
  errors: string[];
  startedAt: Date;
  endedAt: Date | null;
}

type Row = Omit<Step, "input" | "result" | "error" | "startedAt" | "endedAt"> & {
  input: Value;
  result: Value;
  startedAt: number;
  endedAt: number | null;
};

function readInput(text: Value): unknown {
  const input = decode(text);
  if (!(input instanceof Call)) return input;
  return input.args.length > 1 ? input.args : input.args.length === 1 ? input.args[0] : input.data;
}

/** @internal */
export function readSteps(rows: unknown): Step[] {
  return (rows as Row[]).map((row) => ({
    ...row,
    input: readInput(row.input),
    result: row.state === "failed" ? undefined : decode(row.result),
    error: row.state === "failed" ? restoreBusinessError(decode(row.result)) : null,
    startedAt: new Date(row.startedAt),
    endedAt: row.endedAt === null ? null : new Date(row.endedAt),
  }));
}
