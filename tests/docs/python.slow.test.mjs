// Hands the manual's Python samples to players.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PYTHON } from "../conformance/languages.mjs";
import { PAWL_BIN, ROOT, run } from "../support/index.mjs";
import { assertAllNamed, sampleNamed } from "./manual.mjs";

const PLAYERS = join(ROOT, "tests/docs/players.py");
const names = [...readFileSync(PLAYERS, "utf8").matchAll(/^@plays\("(.*)"\)/gm)].map(([, name]) => name);
/** By tests/packages. */
const PLAYED_ELSEWHERE = ["README.md: # boot.py", "docs/python.md: # boot.py", "docs/python.md: pawl.Client()"];

test("every sample has a player", () => assertAllNamed("python", [...names, ...PLAYED_ELSEWHERE]));

test("the samples do what the manual says", async () => {
  const samples = Object.fromEntries(
    [...names, ...PLAYED_ELSEWHERE].map((name) => [name, sampleNamed(name, "python").code]),
  );
  const { code, stdout, stderr } = await run(PYTHON, [PLAYERS, JSON.stringify(samples)], {
    env: { PAWL_BIN, TZ: "UTC" },
  });
  assert.equal(code, 0, stdout + stderr);
  assert.deepEqual(stdout.trimEnd().split("\n"), names);
});
