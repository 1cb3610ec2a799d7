// Reads the file that `pawl save` writes, in any of the encodings that people's shells and editors give it.
import { constants } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { InvalidArgumentError } from "../errors";

const FORMAT = 1;
const HOW_TO_SAVE = 'Save one with "pawl save ID --output FILE", or with Save history in the dashboard.';

export interface SavedHistory {
  format: number;
  id: string;
  workflow: string;
  version: string | null;
  key?: string | null;
  state?: string;
  items: unknown[][];
}

/** For each field: a number, text, or text that may be missing. */
const SHAPES = new Map(
  Object.entries({
    start: "n??t?",
    begin: "n",
    outcome: "ntn???",
    agent: "??",
    restart: "nn",
    turn: "n",
    deliver: "n",
    withdraw: "n",
    command: "t????",
  }),
);

function isItem(item: unknown): boolean {
  if (!Array.isArray(item) || typeof item[0] !== "string") return false;
  return Array.from(SHAPES.get(item[0]) ?? "").every((shape, index) => {
    const field: unknown = item[index + 1] ?? (shape === "?" ? "" : null);
    return typeof field === (shape === "n" ? "number" : "string");
  });
}

function flawIn(given: unknown): string | undefined {
  const { format, id, workflow, version, items } = Object(given) as Record<string, unknown>;
  if (typeof format !== "number") return 'it has no "format"';
  if (format !== FORMAT) return `it has format ${format}, and this release reads format ${FORMAT}`;
  if (typeof id !== "string" || typeof workflow !== "string" || typeof (version ?? "") !== "string") {
    return 'its "id", "workflow" and "version" must be text';
  }
  if (!Array.isArray(items) || (items[0] as unknown[] | undefined)?.[0] !== "start")
    return 'its "items" must begin with a start';
  const index = items.findIndex((item) => !isItem(item));
  return index < 0 ? undefined : `item ${index + 1} is malformed`;
}

function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  return (first === 0xfe && second === 0xff) || first === 0 ? "utf-16be" : "utf-8";
}

async function parseFile(file: string): Promise<unknown> {
  let bytes;
  try {
    if ((await stat(file)).size > constants.MAX_STRING_LENGTH)
      throw new Error("it is over Node's limit of 512 MiB for text");
    bytes = await readFile(file);
  } catch (cause) {
    throw new InvalidArgumentError(`Cannot read the history ${file}: ${(cause as Error).message}`, { cause });
  }
  try {
    return JSON.parse(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch (cause) {
    const flaw = bytes.length === 0 ? "it is empty" : `it is cut short, or no JSON (${(cause as Error).message})`;
    throw new InvalidArgumentError(`${file} is not a saved history: ${flaw}. ${HOW_TO_SAVE}`, { cause });
  }
}

/** @internal */
export async function readSavedHistory(source: string | URL | SavedHistory): Promise<SavedHistory> {
  const file =
    typeof source === "string" ? source : "href" in Object(source) ? fileURLToPath(source as URL) : undefined;
  const saved = file === undefined ? source : await parseFile(file);
  const flaw = flawIn(saved);
  if (flaw) throw new InvalidArgumentError(`${file ?? "That"} is not a saved history: ${flaw}. ${HOW_TO_SAVE}`);
  return saved as SavedHistory;
}
