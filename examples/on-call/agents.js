// Runs pawl-agent on this folder's boot files.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const AGENT = join(dirname(createRequire(import.meta.url).resolve("pawl/package.json")), "bin/pawl-agent.js");

/** The line that each task has printed, on any release. */
export const taskRuns = [];

let agent;
process.on("exit", () => agent?.kill());

function run(name, args, stdio) {
  const boot = fileURLToPath(new URL(`${name}.js`, import.meta.url));
  return spawn(process.execPath, [AGENT, "--boot", boot, ...args], { stdio });
}

export async function stopAgent() {
  if (agent?.kill()) await once(agent, "close");
  agent = undefined;
}

/** Replaces the running agent, and resolves once the new one serves. */
export async function release(name) {
  await stopAgent();
  agent = run(name, ["--build", name], ["ignore", "pipe", "pipe"]);
  createInterface({ input: agent.stdout }).on("line", (line) => taskRuns.push(line));
  let said = "";
  await new Promise((resolve, reject) => {
    agent.stderr.on("data", (text) => (/: serving /.test(text) ? resolve() : (said += text)));
    agent.on("close", () => reject(new Error(`The agent has ended:\n${said}`)));
  });
}

export async function check(name) {
  console.log(`$ pawl-agent --boot examples/on-call/${name}.js --check`);
  const [status] = await once(run(name, ["--check"], "inherit"), "close");
  console.log(`(exit status ${status})`);
}
