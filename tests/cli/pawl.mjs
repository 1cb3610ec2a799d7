import assert from "node:assert/strict";
import { defer, PAWL_BIN, Process, run } from "../support/index.mjs";

/** Runs the command line with the variables `env`. */
export function commandLine(env) {
  /** Resolves to the output of a command that must end with that status, and with no sanitizer's report. */
  async function exits(status, ...args) {
    const { code, stdout, stderr } = await run(PAWL_BIN, args, { env });
    assert.doesNotMatch(stderr, /Sanitizer|runtime error/);
    assert.equal(code, status, stderr);
    return { stdout, stderr };
  }

  const text = async (...args) => (await exits(0, ...args)).stdout.trimEnd();
  const json = async (...args) => JSON.parse(await text(...args, "--json"));

  /** Starts a command that runs until `t` ends, if not less. */
  function launch(t, ...args) {
    const command = new Process(PAWL_BIN, args, { env });
    defer(t, () => command.kill());
    return command;
  }

  /** Runs a command on a terminal, at which `reply` is typed. Both of its outputs are in `stdout`. */
  function onTerminal(reply, ...args) {
    const line = [PAWL_BIN, ...args].map((word) => `'${word}'`).join(" ");
    return run("sh", ["-c", 'echo "$0" | script --quiet --return --command "$1" /dev/null', reply, line], { env });
  }

  return { exits, text, json, launch, onTerminal };
}
