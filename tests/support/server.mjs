import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { defer, tempDir } from "./cleanup.mjs";
import { Api } from "./http.mjs";
import { Process, ROOT } from "./process.mjs";

export const PAWL_BIN = resolve(ROOT, process.env.PAWL_BIN ?? "build/pawl");
// ASan holds back 256 MB of freed memory by default, and touching all those new pages takes a tenth of a test's time.
const ASAN_OPTIONS = process.env.ASAN_OPTIONS ?? "quarantine_size_mb=32";
const SANITIZER_REPORT = /(Address|Leak|Thread|UndefinedBehavior)Sanitizer|runtime error:/;

/** A real server, and its HTTP API in the default namespace. `process` is the current run. */
export class Server extends Api {
  port = 0;
  #options;
  #expectedToRun = false;
  #isFrozen = false;

  /** Options: `stores` (URLs) or `path` (an SQLite file), `holdEvents` (seconds), `args`, `env`, `ca` (PEM), `token`. */
  constructor(options) {
    super({ urls: [], ca: options.ca }, undefined, options.token);
    this.#options = options;
    this.path = options.path;
  }

  /** Whether it has started, and has not been stopped, killed or frozen since. */
  get isUp() {
    return this.#expectedToRun && !this.#isFrozen;
  }

  /** Starts the server, on the same port as before if it has run already. */
  async start() {
    const { stores = [`sqlite:${this.path}`], args = [], holdEvents, env } = this.#options;
    const hold = holdEvents === undefined ? [] : ["--hold-events", String(holdEvents)];
    const where = ["--listen", `127.0.0.1:${this.port}`, ...stores.flatMap((store) => ["--store", store])];
    this.process = new Process(PAWL_BIN, ["serve", ...where, ...hold, ...args], { env: { ASAN_OPTIONS, ...env } });
    const [, url, port] = await this.process.printed(/Pawl is listening on (https?:\/\/127\.0\.0\.1:(\d+))\n/);
    Object.assign(this.site, { urls: [url], address: url });
    this.port = Number(port);
    this.#expectedToRun = true;
  }

  /** SIGTERM. Fails unless the server exits with 0. */
  async stop() {
    if (!this.#expectedToRun) return;
    if (this.#isFrozen) this.thaw();
    const { code, signal, stderr } = await this.#end(this.process.stop());
    assert.equal(code, 0, `The server ended with ${signal ?? code}:\n${stderr}`);
  }

  /** SIGKILL. Fails if the server had died by itself. */
  async kill() {
    const { code, signal, stderr } = await this.#end(this.process.kill());
    assert.equal(signal, "SIGKILL", `The server had ended with ${signal ?? code}:\n${stderr}`);
  }

  /** SIGSTOP. Its port still takes connections, and nothing answers them. */
  freeze() {
    this.#isFrozen = true;
    this.process.signal("SIGSTOP");
  }

  thaw() {
    this.#isFrozen = false;
    this.process.signal("SIGCONT");
  }

  /** Stops the server, by SIGKILL if `crash`, and starts it again on the same port and store. */
  async restart({ crash = false } = {}) {
    await (crash ? this.kill() : this.stop());
    await this.start();
  }

  async #end(exited) {
    this.#expectedToRun = this.#isFrozen = false;
    const exit = await exited;
    assert.ok(!SANITIZER_REPORT.test(exit.stderr), `The server has a sanitizer report:\n${exit.stderr}`);
    return exit;
  }
}

/** Starts one server on SQLite and a free port, and stops it when `t` ends. By default its `path` is a new file. */
export async function startSqliteServer(t, options = {}) {
  const server = new Server({ ...options, path: options.path ?? join(tempDir(t), "pawl.db") });
  defer(t, () => server.stop());
  await server.start();
  if (options.secured) await server.secure();
  return server;
}
