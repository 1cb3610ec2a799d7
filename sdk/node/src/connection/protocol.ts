// The shapes of docs/protocol.md.

/** JSON text, or null for "no value". */
export type Value = string | null;

export type Message = [name: string, ...fields: unknown[]];

/** A workflow's name and a key, or null and an id. */
export type Target = [workflow: string | null, keyOrId: string];

export type Action = "pause" | "resume" | "cancel" | "kill";

export type State = "running" | "stuck" | "paused" | "completed" | "failed" | "killed" | "cancelled";

export type Summary = [
  id: string,
  workflow: string,
  version: string | null,
  key: string | null,
  state: State,
  result?: Value,
];

export interface WireTaskOptions {
  timeout?: number;
  atMostOnce?: boolean;
  attempts?: number;
  delay?: number;
  factor?: number;
  maxDelay?: number;
  jitter?: number;
}

export interface WaitOptions {
  zone?: string;
  since?: number;
}

/** `attributes` is JSON text. */
export interface WireStartOptions {
  attributes?: Value;
  priority?: number;
  queue?: string;
  startAt?: number;
  delay?: number;
  traceparent?: string;
  tracestate?: string;
}

export type Trace = [traceparent: string, tracestate: string | null];

/** The commands that end a run. */
export const ENDINGS = ["complete", "fail", "cancelled", "continue"] as const;
export type Ending = (typeof ENDINGS)[number];

/** The `ref` of the outcome that is the instance's own cancellation. */
export const CANCELLATION = Number.MIN_SAFE_INTEGER;

export type Command = [
  kind:
    | "task"
    | "child"
    | "wait"
    | "dispatch"
    | "spawn"
    | "send"
    | Action
    | "requestCancel"
    | "answer"
    | "decline"
    | Ending,
  name?: string | null,
  key?: string | null,
  value?: Value,
  target?: string | null,
  options?: WireTaskOptions | WaitOptions | WireStartOptions | null,
  start?: WireStartOptions | null,
];

export type StartItem = [
  type: "start",
  time: number,
  input: Value,
  key: string | null,
  seed: string,
  schedule?: Value | undefined,
];

/** An attempt is not on the wire: it marks a result that this agent produced and the server has yet to confirm. */
export type Outcome = [
  type: "outcome",
  ref: number,
  status: "value" | "error" | "killed" | "cancelled" | "event" | "timeout" | "update",
  time: number,
  value?: Value,
  name?: string | null,
  attemptOrUpdateId?: number | string,
];

export type AgentItem = [type: "agent", name?: string | null, build?: string | null];

export type Item =
  | StartItem
  | Outcome
  | AgentItem
  | [type: "begin", time: number]
  | [type: "restart", turns: number, step: number]
  | [type: "turn", clock: number]
  | [type: "deliver", ref: number]
  | [type: "withdraw", ref: number]
  | [type: "command", ...command: Command];

export type ActivateMessage = [
  type: "activate",
  id: string,
  workflow: string,
  version: string | null,
  position: number,
  items: Item[],
];

export type TaskMessage = [
  type: "task",
  id: string,
  step: number,
  attempt: number,
  name: string,
  input?: Value,
  failures?: number,
  trace?: Trace | null,
  schedule?: Value,
];

export type AbortMessage = [type: "abort", id: string, step: number, attempt: number, reason: string];

export type OpenInstance = [id: string, workflow: string, version?: string | null];

export type RehearseMessage = [type: "rehearse", number: number, instances: OpenInstance[]];

export type AskMessage = [
  type: "ask",
  ticket: string,
  id: string,
  workflow: string,
  version: string | null,
  position: number,
  name: string | null | undefined,
  input: Value | undefined,
  updateId: string | null | undefined,
  time: number,
];

export type Verdict = "value" | "error" | "accepted" | "again" | "refused" | "unknown" | "too-large" | "broken";

export type DrainedMessage = [type: "drained" | "resumed"];

/** Only from the sandbox. */
export type ClockMessage = [type: "clock", time: number];

export type Work =
  ClockMessage | ActivateMessage | TaskMessage | AbortMessage | DrainedMessage | RehearseMessage | AskMessage;

export type ErrorMessage = [type: "error", r: number, status: number, code: string, detail: string, id?: string | null];

export type ServerMessage = Work | ErrorMessage | [type: "ok", r: number, result?: unknown];
