import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { checkQueue } from "../limits";
import { readEnvFile } from "./env-file";

const MAX_PROCESSES = 256;

export const USAGE = `Usage: pawl-agent --boot FILE [options]

Runs the workflows and tasks that FILE defines or loads.

  --boot FILE              A CommonJS or ES module
  --env FILE               Read environment variables from this file
  --concurrency N          Tasks that run at once in each process (default 100)
  --processes N|auto       Run this many processes, or one for each core, and start again any that dies
  --queue NAMES            Serve these queues, separated by commas (default: default)
  --only NAMES             Serve only these workflows and tasks, separated by commas
  --except NAMES           Serve all but these
  --cache N                Idle workflows that are kept in memory (default 10000)
  --drain-timeout SECONDS  How long running tasks get to finish after SIGTERM (default 30)
  --block-timeout SECONDS  How long code may block the event loop before the agent ends itself (default 300)
  --build LABEL            Names this release in histories and incidents (default: a hash of its source files)
  --check                  Serve nothing: replay every open instance on this code, and report those that do not fit.
                           Exits with 0 if all fit, 1 if some do not, and 2 if it could not check
  --json                   With --check, print the report as JSON
  --replay FILE            Serve nothing: replay a history from "pawl save" on this code, with no server and no task.
                           It may be repeated, and exits like --check. For a debugger, start it with node --inspect-brk
  --help, --version

The server is at PAWL_URL (default http://127.0.0.1:7295). PAWL_NAMESPACE, PAWL_TOKEN and PAWL_CA_FILE are
read too, as are Zenaton's variables and its --app_id, --api_token and --app_env.`;

export interface CommandLine {
  boot: string;
  concurrency: number;
  processes: number | undefined;
  queues: string[] | undefined;
  cacheSize: number;
  drainSeconds: number;
  blockSeconds: number;
  only: string[] | undefined;
  except: string[] | undefined;
  build: string | undefined;
  check: boolean;
  json: boolean;
  replay: string[] | undefined;
}

function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`${flag} must be a whole number of at least ${least}, not "${text}"`);
}

function processCount(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (text === "auto") return Math.min(availableParallelism(), MAX_PROCESSES);
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_PROCESSES) return Number(text);
  throw new Error(`--processes must be auto or a whole number from 1 to ${MAX_PROCESSES}, not "${text}"`);
}

function names(given: string[] | string | undefined): string[] | undefined {
  const list = [given ?? []].flat().flatMap((text) => text.split(",").map((name) => name.trim()));
  return list.some(Boolean) ? [...new Set(list.filter(Boolean))] : undefined;
}

/** Reads the arguments, and adds to the environment what they say. Throws if they make no sense. */
export function readCommandLine(args: string[]): CommandLine | "help" | "version" {
  const text = { type: "string" } as const;
  const list = { type: "string", multiple: true } as const;
  const { values } = parseArgs({
    args,
    options: {
      boot: text,
      env: text,
      concurrency: text,
      processes: text,
      queue: list,
      only: list,
      except: list,
      cache: text,
      "drain-timeout": text,
      "block-timeout": text,
      build: text,
      app_id: text,
      api_token: text,
      app_env: text,
      check: { type: "boolean" },
      replay: list,
      json: { type: "boolean" },
      help: { type: "boolean", short: "h" },
      version: { type: "boolean" },
    },
  });
  if (values.help) return "help";
  if (values.version) return "version";
  if (!values.boot) throw new Error("--boot FILE is required");
  if (values.json && !values.check) throw new Error("--json goes with --check");
  if (values.replay && values.check) throw new Error("--replay and --check do not go together");
  if (values.queue && !names(values.queue)) throw new Error("--queue names no queue");

  const { env } = process;
  const fromFile = values.env === undefined ? {} : readEnvFile(values.env);
  for (const [name, value] of Object.entries(fromFile)) env[name] ??= value;
  for (const flag of ["app_id", "api_token", "app_env"] as const) {
    if (values[flag] !== undefined) env[`ZENATON_${flag.toUpperCase()}`] = values[flag];
  }
  return {
    boot: values.boot,
    concurrency: wholeNumber("--concurrency", values.concurrency ?? (env.ZENATON_CONCURRENT_MAX || "100"), 1),
    processes: processCount(values.processes),
    queues: names(values.queue)?.map(checkQueue),
    cacheSize: wholeNumber("--cache", values.cache ?? "10000", 0),
    drainSeconds: wholeNumber("--drain-timeout", values["drain-timeout"] ?? "30", 0),
    blockSeconds: wholeNumber("--block-timeout", values["block-timeout"] ?? "300", 2),
    only: names(values.only ?? env.ZENATON_HANDLE_ONLY),
    except: names(values.except ?? env.ZENATON_HANDLE_EXCEPT),
    build: values.build || undefined,
    check: values.check ?? false,
    json: values.json ?? false,
    replay: values.replay,
  };
}
