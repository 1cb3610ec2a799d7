import type { AgentItem, Command, Item, Outcome, StartItem } from "../connection/protocol";

export interface RecordedTurn {
  readonly clock: number;
  readonly agent: AgentItem | undefined;
  /** The number of the next command, if a restart came just before. */
  readonly nextStep: number | undefined;
  readonly outcomes: Outcome[];
  readonly commands: Command[];
}

export interface History {
  readonly start: StartItem;
  /** Without those that restarts have discarded. */
  readonly turns: RecordedTurn[];
  /** The outcomes that no turn has delivered. */
  undelivered: Outcome[];
  /** The number of the next command, if a restart came after the last turn. */
  nextStep: number | undefined;
  position: number;
  /** The position just after the latest restart, or 0. */
  restartedAt: number;
}

/** Sorts a whole history into turns. */
export function readHistory(items: readonly Item[]): History {
  const turns: RecordedTurn[] = [];
  const start = items[0] as StartItem;
  const history: History = { start, turns, undelivered: [], nextStep: undefined, position: 0, restartedAt: 0 };
  if (items.length === 1) return history;
  const outcomes = new Map<number, Outcome>();
  let agent: AgentItem | undefined;
  for (const item of items) {
    switch (item[0]) {
      case "outcome":
        outcomes.set(item[1], item);
        break;
      case "turn":
        turns.push({ clock: item[1], agent, nextStep: history.nextStep, outcomes: [], commands: [] });
        history.nextStep = undefined;
        history.position++;
        break;
      case "deliver": {
        const outcome = outcomes.get(item[1]);
        if (outcome) turns.at(-1)?.outcomes.push(outcome);
        outcomes.delete(item[1]);
        break;
      }
      case "command":
        turns.at(-1)?.commands.push(item.slice(1) as Command);
        break;
      case "agent":
        agent = item;
        break;
      case "restart":
        turns.splice(item[1]);
        outcomes.clear();
        history.nextStep = item[2];
        history.restartedAt = ++history.position;
    }
  }
  history.undelivered = [...outcomes.values()];
  return history;
}
