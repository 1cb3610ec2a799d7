// The pawl-agent program. Loading the package first makes this copy of it the one that the boot file gets. What serving
// does not need is loaded when it is asked for.
import "../index";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { currentSession } from "../client/session";
import { ZenatonError } from "../errors";
import { tuneCollector } from "../heap";
import { tasks, workflows } from "../jobs/registry";
import { VERSION } from "../version";
import { explain } from "../workflow/failure";
import { claimException, claimRejection, prepareProcess } from "../workflow/guard";
import { LooseEnds } from "../workflow/loose-ends";
import { Agent } from "./agent";
import { hashLoadedCode } from "./build";
import { type CommandLine, readCommandLine, USAGE } from "./command-line";
import { count, say } from "./output";
import { onStopSignal } from "./signals";
import { endIfOrphaned, report, takePost } from "./supervised";

const DRAIN_POLL_MS = 10;
const ORPHAN_POLL_MS = 200;

const post = takePost();
let hasBooted = false;

/** What is `hopeless` would happen to each of a supervisor's processes, so the supervisor says it, once. */
function exit(code: number, line: string, hopeless = !hasBooted): never {
  if (post && hopeless) report({ type: "hopeless", line });
  else say(line);
  process.exit(code);
}

type Crash = (error: unknown) => never;

/** An error of one instance or task is that one's alone. Any other ends the process, as Node would have it. */
function guardAgainstUncaughtErrors(crash: Crash): void {
  process.on("uncaughtException", (error) => claimException(error) || crash(error));
  process.on("unhandledRejection", (reason, promise) => claimRejection(reason, promise) || crash(reason));
  // Without a listener, Node would also warn of each step that is awaited only after it has failed.
  process.on("rejectionHandled", (promise) => LooseEnds.handled(promise));
}

function selectJobs({ boot, only, except }: CommandLine) {
  for (const name of [...(only ?? []), ...(except ?? [])]) {
    if (!tasks.has(name) && !workflows.has(name)) exit(2, `${boot} defines no workflow or task named "${name}"`);
  }
  const isServed = ([name]: [string, unknown]) =>
    tasks.get(name)?.isBuiltIn ?? ((only?.includes(name) ?? true) && !except?.includes(name));
  const selected = {
    workflows: new Map(
      [...workflows].filter(isServed).map(([key, { versions }]) => [key, versions.map((v) => v.name)]),
    ),
    tasks: new Map([...tasks].filter(isServed).map(([key, { definition }]) => [key, definition.options])),
  };
  if (selected.workflows.size + selected.tasks.size > 0) return selected;
  exit(2, `${boot} leaves nothing to serve. It must load your workflows and tasks, with pawl ${VERSION}.`);
}

async function drain(agent: Agent, seconds: number): Promise<never> {
  agent.drain();
  say(`stopping; tasks still running: ${agent.runningTasks}`);
  const deadline = performance.now() + seconds * 1000;
  // Tasks may have left calls of their own under way.
  while (!agent.isIdle || !currentSession().isIdle) {
    if (performance.now() > deadline) exit(0, `stopped after ${seconds} s; tasks cut off: ${agent.runningTasks}`);
    await sleep(DRAIN_POLL_MS);
  }
  exit(0, "stopped");
}

async function load(bootFile: string, crash: Crash): Promise<void> {
  const boot = resolve(bootFile);
  if (!existsSync(boot)) exit(2, `the boot file ${boot} does not exist`);
  prepareProcess();
  guardAgainstUncaughtErrors(crash);
  await import(pathToFileURL(boot).href);
}

async function checkAndExit(commandLine: CommandLine, crash: Crash): Promise<never> {
  const { check, inWords, reserveStdout } = await import("../check/index.js");
  const print = reserveStdout();
  let status = 2;
  // Users' code may end the process early, and that must not pass for a verdict.
  process.on("exit", (code) => {
    if (code !== status) say("could not check: the code ended the process");
    process.exitCode = status;
  });
  await load(commandLine.boot, crash);
  const selected = new Set(selectJobs(commandLine).workflows.keys());
  const report = await check(currentSession().settings, selected).catch((error: unknown) =>
    error instanceof ZenatonError ? exit(2, `could not check: ${error.message}`) : crash(error),
  );
  await print(commandLine.json ? JSON.stringify(report) : inWords(report));
  status = report.misfit > 0 ? 1 : 0;
  process.exit(status);
}

async function replayAndExit(commandLine: CommandLine, crash: Crash): Promise<never> {
  const { replay, ReplayError } = await import("../testing/replay.js");
  await load(commandLine.boot, crash);
  let status = 0;
  for (const file of commandLine.replay ?? []) {
    try {
      const { workflow, id, turns, hasEnded } = await replay(file);
      say(`${file}: ${workflow} ${id} fits this code, for ${count(turns, "turn")}${hasEnded ? " and to its end" : ""}`);
    } catch (error) {
      if (!(error instanceof ZenatonError)) crash(error);
      const frames =
        error instanceof ReplayError
          ? explain(error.cause)[1]
              ?.match(/\n\s+at .*/g)
              ?.join("")
          : "";
      say(error instanceof ReplayError ? `${file}: ${error.message}${frames ?? ""}` : error.message);
      status = Math.max(status, error instanceof ReplayError ? 1 : 2);
    }
  }
  process.exit(status);
}

async function serve(commandLine: CommandLine, crash: Crash): Promise<void> {
  await load(commandLine.boot, crash);
  const build = commandLine.build ?? (await hashLoadedCode(commandLine.boot));
  const agent = new Agent({
    ...commandLine,
    build,
    ...selectJobs(commandLine),
    post,
    settings: currentSession().settings,
    onRefused: (error) => exit(1, error.message, true),
  });
  onStopSignal(() => void drain(agent, commandLine.drainSeconds));
  tuneCollector();
  hasBooted = true;
  if (post) report({ type: "booted" });
}

function main(): void {
  if (post) setInterval(endIfOrphaned, ORPHAN_POLL_MS, post.supervisor).unref();
  let commandLine;
  try {
    commandLine = readCommandLine(process.argv.slice(2));
  } catch (error) {
    exit(2, `${(error as Error).message}\nSee pawl-agent --help.`);
  }
  if (commandLine === "help") console.log(USAGE);
  else if (commandLine === "version") console.log(VERSION);
  else if (commandLine.processes && !commandLine.check && !commandLine.replay && !post) {
    const { processes } = commandLine;
    void import("./supervisor.js").then(({ supervise }) => supervise(__filename, processes));
  } else {
    // From a check, 1 means that instances do not fit.
    const [run, crashStatus] = commandLine.check
      ? [checkAndExit, 2]
      : commandLine.replay
        ? [replayAndExit, 2]
        : [serve, 1];
    const crash: Crash = (error) => exit(crashStatus, inspect(error));
    run(commandLine, crash).catch(crash);
  }
}

main();
