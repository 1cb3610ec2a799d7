// Why an instance cannot go on, in the words of its incident.
import { inspect } from "node:util";
import type { Command } from "../connection/protocol";
import { ExternalZenatonError, ModifiedDeciderError } from "../errors";

export interface Failure {
  readonly kind: "ModifiedDecider" | "WorkflowError";
  readonly error: unknown;
  readonly detail?: { step: number; recorded: string | null; asked: string | null };
}

const SHOWN_IN_MESSAGE = 200;
const SHOWN_IN_DETAIL = 4096;

const INSTEAD =
  "A workflow may await only tasks, waits and child workflows. " +
  "Use new Wait().seconds(n).execute() for a delay, and move I/O into a task.";
const NOT_DURABLE =
  "something that is not durable, such as a timer, fetch, a file or a promise from outside this instance";

export function thrown(error: unknown): Failure {
  return { kind: "WorkflowError", error };
}

export function notDurable(workflow: string, how: "is waiting for" | "was resumed by"): Failure {
  return thrown(new ExternalZenatonError(`Workflow ${workflow} ${how} ${NOT_DURABLE}. ${INSTEAD}`));
}

export function isSameCommand(a: Command, b: Command): boolean {
  for (let field = 0; field < 5; field++) if ((a[field] ?? null) !== (b[field] ?? null)) return false;
  return true;
}

/** Shows `text` around the place where it first differs from `other`. */
function excerpt(text: string, other: string, length: number): string {
  if (text.length <= length) return text;
  let difference = 0;
  while (difference < text.length && text[difference] === other[difference]) difference++;
  const from = difference < length ? 0 : difference - length / 2;
  return `${from > 0 ? "…" : ""}${text.slice(from, from + length)}${from + length < text.length ? "…" : ""}`;
}

function describe(command: Command | undefined, other: Command | undefined, length: number): string | null {
  if (!command) return null;
  const [kind, name, key, value, target] = command;
  const shown = excerpt(value ?? "", other?.[3] ?? "", length).toWellFormed();
  return [kind, name ? `${name}(${shown})` : shown, target && `to ${target}`, key && `with key ${key}`]
    .filter(Boolean)
    .join(" ");
}

/** Made at the point of the difference, so that the stack leads to the user's line. */
export function modified(workflow: string, step: number, recorded?: Command, asked?: Command): Failure {
  const message =
    `Workflow ${workflow} has changed since this instance began. ` +
    `At step ${step} the history has ${describe(recorded, asked, SHOWN_IN_MESSAGE) ?? "no further step"}, ` +
    `but the code asked for ${describe(asked, recorded, SHOWN_IN_MESSAGE) ?? "no further step"}. ` +
    "Restore the old code, or list it before the new code in a Version, then retry.";
  return {
    kind: "ModifiedDecider",
    error: new ModifiedDeciderError(message),
    detail: {
      step,
      recorded: describe(recorded, asked, SHOWN_IN_DETAIL),
      asked: describe(asked, recorded, SHOWN_IN_DETAIL),
    },
  };
}

/** The message and stack of anything that was thrown, cut to what the server keeps. */
export function explain(error: unknown): [message: string, stack: string | null] {
  const { message, stack } = Object(error) as { message?: unknown; stack?: unknown };
  const text = typeof error === "string" ? error : typeof message === "string" && message ? message : inspect(error);
  return [text.slice(0, 8192).toWellFormed(), typeof stack === "string" ? stack.slice(0, 32_768).toWellFormed() : null];
}
