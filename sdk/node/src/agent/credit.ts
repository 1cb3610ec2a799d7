import type { Connection } from "../connection/connection";

/** Sums the credit that is given between two frames into one message, in the place of the first gift. */
export class Credit {
  readonly #connection: Connection;
  #message: [name: "credit", tasks: number, activations: number] | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  give(tasks: number, activations: number): void {
    if (!this.#connection.isOpen) return;
    if (!this.#message) this.#connection.post((this.#message = ["credit", 0, 0]));
    this.#message[1] += tasks;
    this.#message[2] += activations;
  }

  /** The message has left, or was lost with its connection. */
  reset(): void {
    this.#message = undefined;
  }
}
