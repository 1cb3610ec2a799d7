// Decides whether one instance fits the local code.
import type { Ask } from "../connection/history";
import type { Summary } from "../connection/protocol";
import type { History } from "../workflow/history";
import { candidates, type InstanceName } from "../workflow/replay";
import { type Trial, tryOut, withHistory } from "../workflow/trial";

const OPEN_STATES = ["running", "stuck", "paused"];

export interface Examined {
  readonly name: InstanceName;
  readonly history: History;
  /** Undefined if the code lacks the instance's version. */
  readonly trial: Trial | undefined;
}

/** Gives undefined for an instance that has finished since it was listed. */
export async function examine(name: InstanceName, ask: Ask): Promise<Examined | undefined> {
  const examined = await withHistory(name.id, ask, async (history) => {
    const trial = candidates(name).length > 0 ? await tryOut(name, history) : undefined;
    return { name, history, trial };
  });
  const { history, trial } = examined;
  const lastCommand = history.turns.at(-1)?.commands.at(-1)?.[0];
  if (lastCommand === "complete" || lastCommand === "fail") return undefined;
  const hasTakenVersion = name.version === null && history.turns.length > 0;
  if (trial && !trial.failure && !hasTakenVersion) return examined;

  // The listing is older than the history: the instance may have been killed, or have taken a version, in between.
  const [, , version = null, , state] = (await ask(["get", 0, null, name.id])) as Summary;
  if (!OPEN_STATES.includes(state)) return undefined;
  return version === name.version ? examined : examine({ ...name, version }, ask);
}
