// A command's value as a person reads it, without the forms that hold it.
import type { Command } from "../connection/protocol";

interface CallForm {
  data?: unknown;
  arguments?: unknown;
}

interface WaitDescription {
  events?: string[];
  time?: [method: string, argument: number | string][];
}

const CALL_OPENING = '{"$pawl":"call",';
const DURATION = /^(second|minute|hour|day|week|month|year)s$/;

function timeInWords(method: string, argument: number | string): string {
  if (DURATION.test(method)) return `${argument} ${argument === 1 ? method.slice(0, -1) : method}`;
  return method === "at" ? `until ${argument}` : `until ${method}(${argument})`;
}

function waitInWords({ events, time = [] }: WaitDescription): string {
  const span = time.map((part) => timeInWords(...part)).join(", then ");
  return events ? `for ${events.join(" or ")}${span && `, at most ${span}`}` : span;
}

/** The words, and the arguments that they leave out of a job with `init`. */
function read(command: Command | undefined): [words: string, omitted?: string] {
  const value = command?.[3] ?? "";
  if (command?.[0] === "wait" && value) return [waitInWords(JSON.parse(value) as WaitDescription)];
  if (!value.startsWith(CALL_OPENING)) return [value];
  const { data, arguments: args = [] } = JSON.parse(value) as CallForm;
  const list = JSON.stringify(args);
  return data === undefined ? [list.slice(1, -1)] : [JSON.stringify(data), list];
}

/** A job with `init` shows its data, and its arguments too if nothing else tells it from `other`. */
export function valueInWords(command: Command | undefined, other: Command | undefined): string {
  const [words, omitted] = read(command);
  const [otherWords, otherOmitted] = read(other);
  return omitted && words === otherWords && omitted !== otherOmitted ? `${words}, arguments ${omitted}` : words;
}
