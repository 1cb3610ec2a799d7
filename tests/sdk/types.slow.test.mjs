import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, run } from "../support/index.mjs";

test("arguments and results are inferred from end to end", async () => {
  const modules = join(ROOT, "sdk/node/node_modules");
  const options = ["--noEmit", "--strict", "--target", "es2022", "--module", "node16"];
  const types = ["--typeRoots", join(modules, "@types"), "--types", "node"];
  const sources = ["types", "generator-types", "kit-types"].map((name) => join(ROOT, `tests/sdk/fixtures/${name}.mts`));
  const { code, stdout } = await run(process.execPath, [
    join(modules, "typescript/bin/tsc"),
    ...options,
    ...types,
    ...sources,
  ]);
  assert.equal(stdout, "");
  assert.equal(code, 0);
});
