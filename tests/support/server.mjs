import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { defer, tempDir } from "./cleanup.mjs";
import { Api } from "./http.mjs";
import { Process, ROOT } from "./process.mjs";

export const PAWL_BIN = resolve(ROOT, process.env.PAWL_BIN ?? "build/pawl");
const SANITIZER_REPORT = /(Address|Leak|Thread|UndefinedBehavior)Sanitizer|runtime error:/;

/** A real server, and its HTTP API in the default namespace. `process` is the current run. */
export class Server extends Api {
  port = 0;
  #options;
  #expectedToRun = false;

  constructor(options) {
    super();
    this.#options = options;
    this.path = options.path;
  }

  /** Starts the server, on the same port as before if it has run already. */
  async start() {
    const { args = [], holdEvents, env } = this.#options;
    const hold = holdEvents === undefined ? [] : ["--hold-events", String(holdEvents)];
    const where = ["--listen", `127.0.0.1:${this.port}`, "--store", `sqlite:${this.path}`];
    this.process = new Process(PAWL_BIN, ["serve", ...where, ...hold, ...args], { env });
    const [, url, port] = await this.process.printed(/Pawl is listening on (http:\/\/127\.0\.0\.1:(\d+))\n/);
    this.url = url;
    this.port = Number(port);
    this.#expectedToRun = true;
  }

  /** SIGTERM. Fails unless the server exits with 0. */
  async stop() {
    if (!this.#expectedToRun) return;
    const { code, signal, stderr } = await this.#end(this.process.stop());
    assert.equal(code, 0, `The server ended with ${signal ?? code}:\n${stderr}`);
  }

  /** SIGKILL. Fails if the server had died by itself. */
  async kill() {
    const { code, signal, stderr } = await this.#end(this.process.kill());
    assert.equal(signal, "SIGKILL", `The server had ended with ${signal ?? code}:\n${stderr}`);
  }

  /** Stops the server, by SIGKILL if `crash`, and starts it again on the same port and store. */
  async restart({ crash = false } = {}) {
    await (crash ? this.kill() : this.stop());
    await this.start();
  }

  async #end(exited) {
    this.#expectedToRun = false;
    const exit = await exited;
    assert.ok(!SANITIZER_REPORT.test(exit.stderr), `The server has a sanitizer report:\n${exit.stderr}`);
    return exit;
  }
}

/**
 * Starts a server on a free port, and stops it when `t` ends.
 * Options: `path` (the SQLite file; by default a new one), `holdEvents` (seconds), `args`, `env`.
 */
export async function startServer(t, options = {}) {
  const server = new Server({ ...options, path: options.path ?? join(tempDir(t), "pawl.db") });
  defer(t, () => server.stop());
  await server.start();
  return server;
}
