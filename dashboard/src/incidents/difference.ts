// What an agent says about a ModifiedDecider.
import { parseExactly } from "../api/json";
import { preview } from "../values/preview";

export interface Difference {
  step: number;
  recorded: string | null;
  asked: string | null;
  /** Only if the instance began without versions and fits none of these. */
  versions?: string[];
  /** The build that recorded the step. */
  recordedBy?: string;
}

const DETAIL_LENGTH = 4096;
const JOB = /^(\w+) ([^(]+)\((.*)\)((?: to | with key ).*)?$/s;
const WAIT = /^wait( for .*?(?=, at most |$))?,? ?(.*)$/s;
const isText = (value: unknown) => typeof value === "string";

/** An agent may send any value as the detail. */
export function differenceIn(detail: unknown): Difference | undefined {
  const { step, recorded, asked, versions, recordedBy } = Object(detail) as Record<string, unknown>;
  const isSide = (side: unknown) => side === null || isText(side);
  if (typeof step !== "number" || !isSide(recorded) || !isSide(asked)) return undefined;
  return {
    step,
    recorded,
    asked,
    versions: Array.isArray(versions) && versions.length > 0 && versions.every(isText) ? versions : undefined,
    recordedBy: isText(recordedBy) ? recordedBy : undefined,
  };
}

/** An agent writes a command as `task Name(INPUT)` or `wait for Go, at most 3 days`. What cannot be read stays as it is. */
export function describeCommand(text: string): { title: string; detail: string } {
  const wait = WAIT.exec(text);
  if (wait) return { title: `Wait${wait[1] ?? ""}`, detail: wait[2]! };
  try {
    const [, kind, name, input, rest = ""] = JOB.exec(text)!;
    const shown = (parseExactly(`[${input}]`) as unknown[]).map((value) => preview(value, DETAIL_LENGTH));
    return { title: kind === "task" ? name! : `${kind} ${name}`, detail: shown.join(", ") + rest };
  } catch {
    return { title: text.replace(/^task /, "").split(/[({]/, 1)[0]!, detail: text };
  }
}
