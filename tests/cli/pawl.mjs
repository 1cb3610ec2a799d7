import assert from "node:assert/strict";
import { PAWL_BIN, run } from "../support/index.mjs";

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
  return { exits, text, json };
}
