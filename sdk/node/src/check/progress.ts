import { figure, say } from "../agent/output";

const TERMINAL_MS = 100;
const LOG_MS = 5000;
const ERASE_LINE = "\r\x1b[K";

/** Shows on stderr how far a check is: one line that updates on a terminal, and a line now and then elsewhere. */
export class Progress {
  total = 0;
  #done = 0;
  #shownAt = -Infinity;
  readonly #isTerminal = process.stderr.isTTY;

  advance(misfits: number): void {
    this.#done++;
    const now = performance.now();
    if (now - this.#shownAt < (this.#isTerminal ? TERMINAL_MS : LOG_MS)) return;
    this.#shownAt = now;
    // Instances that start meanwhile may be listed too.
    const total = Math.max(this.total, this.#done);
    const line = `checking ${figure(this.#done)} of ${figure(total)}${misfits > 0 ? `, ${figure(misfits)} failing` : ""}`;
    if (this.#isTerminal) process.stderr.write(ERASE_LINE + line);
    else say(line);
  }

  end(): void {
    if (this.#isTerminal) process.stderr.write(ERASE_LINE);
  }
}
