// Small tools that every adapter receives: child processes, waiting, and JSON over HTTP.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, closeSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { home } from "./installed.js";
import { startPostgres } from "./postgres.js";
import { total } from "./statistics.js";

const PYTHON = join(home, "python/bin/python");
const agent = new http.Agent({ keepAlive: true, maxFreeSockets: 1024 });

/** Sends JSON to a loopback port and returns the parsed answer. Without a body it is a GET. */
export function request(port, path, body) {
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const method = payload === undefined ? "GET" : "POST";
  const headers = payload === undefined ? {} : { "content-type": "application/json" };
  return new Promise((resolve, reject) => {
    const outgoing = http.request({ host: "127.0.0.1", port, path, method, headers, agent }, (answer) => {
      readText(answer)
        .then((text) => {
          if (answer.statusCode >= 300) throw new Error(`HTTP ${answer.statusCode} from ${path}: ${text}`);
          return text ? JSON.parse(text) : undefined;
        })
        .then(resolve, reject);
    });
    outgoing.on("error", reject).end(payload);
  });
}

export function readText(stream) {
  return new Promise((resolve, reject) => {
    let text = "";
    stream.setEncoding("utf8");
    stream.on("data", (chunk) => (text += chunk));
    stream.on("end", () => resolve(text));
    stream.on("error", reject);
  });
}

/** Calls `attempt` until it no longer throws, for at most a minute. */
export async function retry(attempt) {
  const deadline = performance.now() + 60_000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
      await sleep(10);
    }
  }
}

/** The kit for one engine, whose files go in `dir`. */
export function createKit(dir) {
  const children = [];

  /** Starts a process that logs to `dir/ROLE.log`. `options` go to child_process.spawn, and `talks` gives it pipes. */
  function launch(role, command, args, { talks, ...options } = {}) {
    const log = openSync(join(dir, `${role}.log`), "a");
    const env = { ...process.env, ...options.env };
    const stdio = talks ? ["pipe", "pipe", log] : ["ignore", log, log];
    const child = spawn(command, args, { cwd: dir, stdio, ...options, env });
    closeSync(log);
    children.push({ role, child, signal: options.killSignal ?? "SIGINT" });
    return child;
  }

  /** For a client of languages.js. */
  const launchClient = (role, command, args) =>
    launch(role, command, args, { talks: true, env: { PYTHONPATH: join(home, "lib/python") } });

  const running = () => children.filter(({ child }) => child.exitCode === null && child.signalCode === null);

  function pids() {
    const byRole = {};
    for (const { role, child } of running()) (byRole[role] ??= []).push(child.pid);
    return byRole;
  }

  /** Ends the launched processes, newest first. Their data is not needed again. */
  async function stop() {
    for (const { child, signal } of running().reverse()) {
      const exited = once(child, "exit");
      const impatient = setTimeout(() => child.kill("SIGKILL"), 1000);
      if (child.kill(signal)) await exited;
      clearTimeout(impatient);
    }
  }

  /** Resolves to a function that gives the rows written from now until it is called, or undefined if none counts. */
  async function markRows() {
    const counters = await Promise.all(kit.rowMarkers.map((mark) => mark()));
    return async () => (counters.length > 0 ? total(await Promise.all(counters.map((count) => count()))) : undefined);
  }

  const kit = {
    dir,
    python: PYTHON,
    launch,
    launchClient,
    pids,
    stop,
    request,
    retry,
    rowMarkers: [], // One like markRows for each database whose rows can be counted.
    markRows,
    startPostgres: (settings) => startPostgres(kit, settings),
  };
  return kit;
}
