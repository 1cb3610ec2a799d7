import { count, figure, say } from "../agent/output";

const TERMINAL_MS = 100;
const LOG_MS = 5000;
const ERASE_LINE = "\r\x1b[K";

/** Shows on stderr how far a check is: one line that updates on a terminal, and a line now and then elsewhere. */
export class Progress {
  #total = 0;
  #done = 0;
  #shownAt = 0;
  readonly #isTerminal = process.stderr.isTTY;

  begin(total: number): void {
    this.#total = total;
    this.#show(`checking ${count(total, "open instance")}`);
  }

  advance(misfits: number): void {
    this.#done++;
    if (performance.now() - this.#shownAt < (this.#isTerminal ? TERMINAL_MS : LOG_MS)) return;
    // Instances that start meanwhile may be listed too.
    const total = Math.max(this.#total, this.#done);
    const failing = misfits > 0 ? `, of which ${figure(misfits)} do not fit` : "";
    this.#show(`checked ${figure(this.#done)} of ${figure(total)}${failing}`);
  }

  end(): void {
    if (this.#isTerminal) process.stderr.write(ERASE_LINE);
  }

  #show(line: string): void {
    this.#shownAt = performance.now();
    if (this.#isTerminal) process.stderr.write(ERASE_LINE + line);
    else say(line);
  }
}
