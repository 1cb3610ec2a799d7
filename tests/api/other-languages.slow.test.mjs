// Runs the samples of docs/other-languages.md.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, run, startAgent, startServer, tempDir } from "../support/index.mjs";

const page = readFileSync(join(ROOT, "docs/other-languages.md"), "utf8");
const samples = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\`$`, "gms"))].map(([, code]) => code).join("");

test("the page's commands print what it says", async (t) => {
  const api = (await startServer(t)).in("shop");
  const boot = join(tempDir(t), "boot.cjs");
  writeFileSync(boot, samples("js"));
  await startAgent(t, api, boot, { env: { NODE_PATH: join(ROOT, "node_modules") } });

  const script = samples("sh");
  const expected = [...script.matchAll(/^#> (.*)$/gm)].map(([, line]) => line);
  const { code, stdout, stderr } = await run("sh", ["-euc", script], { env: { ...api.env, no_proxy: "*" } });
  assert.deepEqual({ code, stderr, lines: stdout.trimEnd().split("\n") }, { code: 0, stderr: "", lines: expected });
});
