// Releases of fixtures/releases.mjs, for the tests that change code under open instances.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startAgent } from "../support/index.mjs";
import { Signup } from "./fixtures/releases.mjs";
import { fixture, waitingFor } from "./stage.mjs";

export const BOOT = fileURLToPath(fixture("releases.mjs"));

/** The number of the fixture's line that has this text. */
export const lineWith = (text) =>
  readFileSync(BOOT, "utf8")
    .split("\n")
    .findIndex((line) => line.includes(text)) + 1;

/** Starts an agent. Its build is named after its code, unless `build` is given. */
export function release(t, api, code, build = code) {
  return startAgent(t, api, BOOT, { env: { RELEASE: code }, args: ["--build", build] });
}

/** Starts an instance for each person, under that key, and resolves to the runs once they wait for Go. */
export function signUp(api, ...people) {
  return Promise.all(
    people.map(async (person) => {
      const run = await Signup(person).dispatch({ key: person });
      await waitingFor(api, run, "event");
      return run;
    }),
  );
}

/** The same on a release that is stopped afterwards. `code` may be `[code, build]`. */
export async function parkOn(t, api, code, ...people) {
  const agent = await release(t, api, ...[code].flat());
  const runs = await signUp(api, ...people);
  await agent.stop();
  return runs;
}

export async function finish(runs) {
  for (const run of runs) await run.send("Go");
  return Promise.all(runs.map((run) => run.result()));
}
