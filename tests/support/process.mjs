import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const STOP_SECONDS = 60;

const alive = new Set();
process.on("exit", () => alive.forEach((child) => child.kill("SIGKILL")));

/** A child process with its output collected. It inherits no PAWL_ or ZENATON_ variable. */
export class Process {
  stdout = "";
  stderr = "";
  #child;

  constructor(command, args, { env = {}, cwd, uid, gid, stdin = "ignore" } = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(PAWL_|ZENATON_|NODE_TEST_)/.test(name));
    const child = spawn(command, args, {
      cwd,
      uid,
      gid,
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: [stdin, "pipe", "pipe"],
    });
    this.#child = child;
    this.pid = child.pid;
    this.stdin = child.stdin;
    this.stdoutStream = child.stdout;
    this.stderrStream = child.stderr;
    alive.add(child);
    child.stdout.setEncoding("utf8").on("data", (text) => (this.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (this.stderr += text));
    child.on("error", (error) => (this.stderr += `${error.message}\n`));
    /** Resolves to `{ code, signal, stdout, stderr }`. */
    this.exited = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        alive.delete(child);
        resolve({ code, signal, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get running() {
    return alive.has(this.#child);
  }

  /** Resolves to the first match of `pattern` in the stream, and rejects if the process ends without one. */
  printed(pattern, stream = "stdout") {
    return new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(this[stream]);
        if (!match) return;
        this.#child[stream].off("data", look);
        resolve(match);
      };
      this.#child[stream].on("data", look);
      look();
      this.exited.then(() => reject(new Error(`The process ended before it printed ${pattern}:\n${this.stderr}`)));
    });
  }

  signal(name) {
    this.#child.kill(name);
  }

  /** SIGKILL. Resolves as `exited` does. */
  kill() {
    this.signal("SIGKILL");
    return this.exited;
  }

  /** SIGTERM, and SIGKILL if that hangs. Resolves as `exited` does. */
  stop() {
    this.signal("SIGTERM");
    const timer = setTimeout(() => this.signal("SIGKILL"), STOP_SECONDS * 1000);
    return this.exited.finally(() => clearTimeout(timer));
  }
}

/** Runs a command to its end, and resolves to `{ code, signal, stdout, stderr }`. */
export const run = (command, args, options) => new Process(command, args, options).exited;
