// The README and the pages of docs/, as their samples, links and anchors.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parsers } from "prettier/plugins/markdown";
import { ROOT } from "../support/process.mjs";

/** Each has a test file that plays every sample of it. */
export const PLAYED_LANGUAGES = ["js", "xml", "python", "c", "sh", "yaml"];
/** Output, formats and other programs' configuration. */
export const EXEMPT_LANGUAGES = ["text", "json", "ini", "nginx"];

const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];
const textOf = (node) => node.value ?? (node.children ?? []).map(textOf).join("");

/** GitHub's anchors: a heading that is repeated gets a number. */
function anchorsOf(headings) {
  const slugs = headings.map((heading) =>
    textOf(heading)
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

/** A sample's `language` is null if it is indented, and "" if its fence names none. */
export async function readPage(path) {
  const text = readFileSync(join(ROOT, path), "utf8");
  const nodes = descendants(await parsers.markdown.parse(text));
  const all = (...types) => nodes.filter(({ type }) => types.includes(type));
  const place = ({ position }) => ({ page: path, place: `${path}:${position.start.line}` });
  const isFenced = ({ position }) => /^(```|~~~)/.test(text.slice(position.start.offset));
  return {
    path,
    anchors: anchorsOf(all("heading")),
    links: all("link", "image").map((node) => ({ ...place(node), url: node.url })),
    spans: all("inlineCode").map((node) => ({ ...place(node), code: node.value })),
    samples: all("code").map((node) => ({
      ...place(node),
      language: node.lang ?? (isFenced(node) ? "" : null),
      code: node.value,
    })),
  };
}

const names = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
export const pages = await Promise.all(["README.md", ...names.sort().map((name) => `docs/${name}`)].map(readPage));
export const samples = pages.flatMap((page) => page.samples);

/** `name` is a page and some text that only one of its samples has, as in "docs/node.md: Signup_v1". */
export function sampleNamed(name, language) {
  const [, page, marker] = /^(\S+): (.*)/.exec(name);
  const found = samples.filter(
    (sample) => sample.page === page && sample.language === language && sample.code.includes(marker),
  );
  assert.equal(found.length, 1, `"${name}" must name one ${language} sample, and names ${found.length}`);
  return found[0];
}

/** Fails unless `names` name every sample of the language. */
export function assertAllNamed(language, names) {
  const named = names.map((name) => sampleNamed(name, language));
  const others = samples.filter((sample) => sample.language === language && !named.includes(sample));
  assert.deepEqual(
    others.map(({ place }) => place),
    [],
    `Nothing in tests/docs plays the ${language} samples at ${others.map(({ place }) => place).join(", ")}`,
  );
}

const PROGRAM = /^(\$|pawl|pawl-agent|cat|cc|cd|createdb|curl|export|git|make|node|np[mx]|openssl|pip|python3?|sudo) /;

/** A block that is indented has commands if it begins with one. Where they have a `$`, the other lines are output. */
export const isShell = ({ language, code }) => language === "sh" || (language === null && PROGRAM.test(code));

export const commands = samples.filter(isShell).flatMap((sample) =>
  sample.code
    .replace(/\\\n\s*/g, "")
    .split("\n")
    .filter((line) => (sample.code.startsWith("$ ") ? line.startsWith("$ ") : /^[^#]/.test(line)))
    .map((line) => ({ ...sample, block: sample.code, code: line.replace(/^\$ | +# .*/g, "") })),
);
