// All that the manual names exists: pages, anchors, commands, options and make targets.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { AGENT_BIN, PAWL_BIN, ROOT, run } from "../support/index.mjs";
import { commands, EXEMPT_LANGUAGES, pages, PLAYED_LANGUAGES, readPage, samples } from "./manual.mjs";

const spans = pages.flatMap((page) => page.spans);
const mentions = [...commands, ...spans];
const unquoted = (code) => code.replace(/'[^']*'|"[^"]*"/g, "VALUE");
const optionsIn = (text) => text.match(/(?<![\w-])(--[a-z][\w-]*|-[a-z](?![\w.]))/g) ?? [];

async function help(program, ...args) {
  const { code, stdout, stderr } = await run(program, [...args, "--help"], { env: { ASAN_OPTIONS: "detect_leaks=0" } });
  assert.equal(code, 0, stderr);
  return stdout;
}

const OPTIONS = new Map();
for (const [, name] of (await help(PAWL_BIN)).matchAll(/^ {2}([a-z]+(?: [a-z-]+)?) {2}/gm))
  OPTIONS.set(name, optionsIn(await help(PAWL_BIN, ...name.split(" "))));
const AGENT_OPTIONS = optionsIn(await help(process.execPath, AGENT_BIN));

test("every link leads to a file, and to a heading in it", async () => {
  const changelog = await readPage("CHANGELOG.md");
  const broken = [];
  for (const { page, place, url } of [...pages, changelog].flatMap(({ links }) => links)) {
    if (/^[a-z]+:/.test(url)) continue;
    const [file, anchor] = url.split("#");
    const path = file ? join(dirname(page), file) : page;
    const anchors = async () => (pages.find((other) => other.path === path) ?? (await readPage(path))).anchors;
    if (!existsSync(join(ROOT, path)) || (anchor && !(await anchors()).includes(anchor)))
      broken.push(`${place} ${url}`);
  }
  assert.deepEqual(broken, []);
});

test("the contents list every page", () => {
  const listed = pages.find(({ path }) => path === "docs/README.md").links.map(({ url }) => `docs/${url}`);
  const missing = pages.map(({ path }) => path).filter((path) => !path.endsWith("README.md") && !listed.includes(path));
  assert.deepEqual(missing, []);
});

test("every fence names a language that is played, or one that is no program", () => {
  const known = [null, ...PLAYED_LANGUAGES, ...EXEMPT_LANGUAGES];
  const others = samples.filter(({ language }) => !known.includes(language));
  assert.deepEqual(
    others.map(({ place, language }) => `${place} ${language}`),
    [],
  );
});

/** What is wrong with the words after `pawl`. A family such as `policy` may be named alone. */
function mistakesIn(words) {
  const [first, second = ""] = words.split(" ");
  const family = [...OPTIONS.keys()].filter((name) => name.startsWith(`${first} `));
  const name = family.length > 0 && /^[a-z]/.test(second) ? `${first} ${second}` : first;
  const meant = OPTIONS.has(name) ? [name] : name === first ? family : [];
  if (meant.length === 0) return [`pawl ${name}`];
  const known = meant.flatMap((each) => OPTIONS.get(each));
  return optionsIn(words)
    .filter((option) => !known.includes(option))
    .map((option) => `pawl ${name} ${option}`);
}

test("every pawl command and its options are in the program's help", (t) => {
  const uses = mentions.flatMap(({ place, code }) =>
    [...unquoted(code).matchAll(/(?:^|[|&(] *|sudo |xargs \S+ )(?:build\/)?pawl ([a-z][^|&)>]*)/g)].map(
      ([, words]) => ({ place, words }),
    ),
  );
  t.diagnostic(`${uses.length} uses`);
  assert.ok(uses.length > 100);
  assert.deepEqual(
    uses.flatMap(({ place, words }) => mistakesIn(words).map((mistake) => `${place} ${mistake}`)),
    [],
  );
});

test("so are the agent's options, and those that are named alone", () => {
  // These pages name the options of the benchmarks and the simulation.
  const isOfTools = ({ page }) => /(performance|proof)\.md/.test(page);
  const known = [...[...OPTIONS.values()].flat(), ...AGENT_OPTIONS, "--max-old-space-size"];
  const unknown = (place, text, options) =>
    optionsIn(text)
      .filter((option) => !options.includes(option))
      .map((option) => `${place} ${option}`);
  const mistakes = [
    ...mentions.flatMap(({ place, code }) => unknown(place, /pawl[-.]agent (.*)/.exec(code)?.[1] ?? "", AGENT_OPTIONS)),
    ...spans
      .filter((span) => /^--/.test(span.code) && !isOfTools(span))
      .flatMap(({ place, code }) => unknown(place, unquoted(code), known)),
  ];
  assert.deepEqual(mistakes, []);
});

test("every make target has a rule", () => {
  const fragments = ["packaging", "sdk", "tests"].flatMap((top) =>
    ["", ...readdirSync(join(ROOT, top))].map((folder) => join(top, folder, "rules.mk")),
  );
  const rules = ["Makefile", ...fragments]
    .filter((path) => existsSync(join(ROOT, path)))
    .map((path) => readFileSync(join(ROOT, path), "utf8"))
    .join("\n");
  const targets = [...rules.matchAll(/^([a-z][^:=\n]*):/gm)].flatMap(([, names]) => names.split(" "));
  const unknown = mentions.flatMap(({ place, code }) =>
    [...code.matchAll(/\bmake ([a-z][a-z-]*)/g)]
      .filter(([, target]) => !targets.includes(target))
      .map(([use]) => `${place} ${use}`),
  );
  assert.deepEqual(unknown, []);
});
