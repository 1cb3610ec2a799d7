// Ties each row of docs/limits.md to the tests that proofs.txt names for it.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/index.mjs";

const read = (path) => (existsSync(join(ROOT, path)) ? readFileSync(join(ROOT, path), "utf8") : "");

/** The first cells, without the targets of their links. A row with no limit is a heading. */
const rows = [...read("docs/limits.md").matchAll(/^\| (.+?) \| ([^|]+) \|/gm)]
  .slice(1)
  .map(([, what]) => what.replace(/\[(.*?)\]\(.*?\)/g, "$1"));

const proofs = new Map(
  [...read("tests/limits/proofs.txt").matchAll(/^([^#\s].*)\n((?: +.*\n)*)/gm)].map(([, what, tests]) => [
    what.replace(/\[(.*?)\]\(.*?\)/g, "$1"),
    [...tests.matchAll(/ +(.*?): (.*)/g)].map(([, path, name]) => ({ path, name })),
  ]),
);

function hasTest({ path, name }) {
  const openings = {
    c: [`void ${name}(`, `TEST(${name})`],
    py: [`def ${name}(`],
    mjs: [`("${name}",`, `(\`${name}\`,`],
  };
  return openings[path.split(".").at(-1)]?.some((opening) => read(path).includes(opening));
}

test("each row of the table of limits has a test in proofs.txt, which has no other entry", () => {
  assert.ok(rows.length > 0);
  const untested = rows.filter((what) => !proofs.get(what)?.length);
  const unlisted = [...proofs.keys()].filter((what) => !rows.includes(what));
  assert.deepEqual({ untested, unlisted }, { untested: [], unlisted: [] });
  assert.equal(rows.length, proofs.size, "Two rows have the same first cell");
});

test("each test in proofs.txt exists", () => {
  const missing = [...proofs.values()].flat().filter((proof) => !hasTest(proof));
  assert.deepEqual(missing, []);
});
