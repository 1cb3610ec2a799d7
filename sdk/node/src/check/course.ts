// Reduces a history to the little that the report needs of a misfit.
import type { Value } from "../connection/protocol";
import type { Activation } from "../workflow/activation";
import type { History } from "../workflow/history";
import { type RecordedTurn, TurnReader } from "../workflow/turn-reader";

const PATH_TURNS = 200;
const VALUE_LENGTH = 4096;

export interface Course {
  readonly lastTurn: RecordedTurn | undefined;
  /** The kinds and names of its first steps. */
  readonly steps: string;
  /** The words of the differing steps that the input and results do not account for, and so come from the code. */
  readonly ownWords: string;
}

const wordsOf = (text: Value | undefined): string[] => text?.slice(0, VALUE_LENGTH).match(/[\p{L}\d]+/gu) ?? [];

/** `differing` describes the recorded steps that the local code does not give. */
export function* courseOf(history: History, differing: string): Activation<Course> {
  const words = wordsOf(differing).filter((word) => !/\d/.test(word));
  const unexplained = new Set(words);
  const explainBy = (value: Value | undefined) => wordsOf(value).forEach((word) => unexplained.delete(word));
  const [, , input, key] = history.outline.start;
  [input, key].forEach(explainBy);
  const reader = new TurnReader(history);
  let lastTurn: RecordedTurn | undefined;
  let steps = "";
  for (let turns = 0, turn; (turn = yield* reader.next()); turns++) {
    lastTurn = turn;
    for (const outcome of turn.outcomes) explainBy(outcome[4]);
    if (turns >= PATH_TURNS) continue;
    for (const [kind, name] of turn.commands.slice(0, PATH_TURNS)) steps += `${kind} ${name ?? ""}\n`;
  }
  return { lastTurn, steps, ownWords: words.filter((word) => unexplained.has(word)).join() };
}
