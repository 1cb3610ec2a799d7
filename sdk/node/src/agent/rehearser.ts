import type { Connection } from "../connection/connection";
import type { Ask } from "../connection/history";
import type { OpenInstance, RehearseMessage } from "../connection/protocol";
import { forEachAtOnce } from "../promises";
import { explain, type Failure, thrown } from "../workflow/failure";
import { withHistory } from "../workflow/history";
import { tryOut } from "../workflow/trial";

/** Few enough that real work goes on between them. */
const AT_ONCE = 32;

type Verdict = [kind: Failure["kind"], message: string] | null;

/** Answers the server's dry runs, one after another. */
export class Rehearser {
  readonly #connection: Connection;
  readonly #ask: Ask;
  #queue = Promise.resolve();
  #connectionsLost = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#ask = (request) => connection.ask(request, "limited");
  }

  rehearse([, number, instances]: RehearseMessage): void {
    const lost = this.#connectionsLost;
    const isWanted = () => lost === this.#connectionsLost;
    this.#queue = this.#queue.then(async () => {
      const verdicts = new Array<Verdict>(instances.length);
      await forEachAtOnce(instances.entries(), AT_ONCE, async ([index, instance]) => {
        if (isWanted()) verdicts[index] = await this.#judge(instance);
      });
      if (isWanted()) this.#connection.post(["rehearsed", number, verdicts]);
    });
  }

  /** The connection is lost, and its questions with it. */
  abandon(): void {
    this.#connectionsLost++;
  }

  async #judge([id, workflow, version = null]: OpenInstance): Promise<Verdict> {
    const failure = await withHistory(id, this.#ask, (history) => tryOut({ id, workflow, version }, history)).then(
      (trial) => trial.failure ?? trial.nextFailure,
      thrown,
    );
    return failure ? [failure.kind, explain(failure.error)[0]] : null;
  }
}
