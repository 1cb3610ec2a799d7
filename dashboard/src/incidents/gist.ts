import { capitalised, firstLine } from "../format";

const CHANGED = /^Workflow .*? has changed: /;

/** The first line of an incident's message, without the words that only repeat its kind and workflow. */
export function gistOfCause({ kind, message }: { kind: string; message: string }): string {
  const line = firstLine(message);
  return kind === "ModifiedDecider" ? capitalised(line.replace(CHANGED, "")) : line;
}
