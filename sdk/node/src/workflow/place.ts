// Finds the user's own lines in stack traces.
import { sep } from "node:path";
import { fileURLToPath } from "node:url";

const SDK_CODE = __dirname + sep;
/** The SDK's own frames can fill the default limit of 10. */
const FRAMES = 30;
const FRAME = /^\s+at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/;

export interface Place {
  readonly file: string;
  readonly line: number;
}

function userFrames(stack: string | null | undefined): string[] {
  return String(stack)
    .split("\n")
    .filter((frame) => FRAME.test(frame) && !frame.includes(SDK_CODE) && !/[( ]node:/.test(frame));
}

let standIn: Error | undefined;

/** The current stack. It is turned into text only if it is read. */
export function here(): Error {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = FRAMES;
  const site = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return site;
}

/** Runs code that was asked for earlier, with that place as its `callers()`. */
export function calledFrom<Result>(site: Error, code: () => Result): Result {
  standIn = site;
  try {
    return code();
  } finally {
    standIn = undefined;
  }
}

/** The frames of the current stack that are the user's, innermost first. */
export function callers(): string[] {
  return userFrames((standIn ?? here()).stack);
}

/** The innermost place in a stack that is the user's. A library's counts only if there is no other. */
export function placeIn(stack: string | null): Place | undefined {
  const frames = userFrames(stack);
  const frame = frames.find((each) => !each.includes("node_modules")) ?? frames[0];
  const [, file, line] = FRAME.exec(frame ?? "") ?? [];
  if (file === undefined) return undefined;
  return { file: file.startsWith("file:///") ? fileURLToPath(file) : file, line: Number(line) };
}
