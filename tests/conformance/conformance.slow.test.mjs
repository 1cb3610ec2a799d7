// Plays every case in every language.
import { readdirSync, readFileSync } from "node:fs";
import { after, describe, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { LANGUAGES } from "./languages.mjs";
import { isInterruption, play } from "./play.mjs";
import { Stage } from "./stage.mjs";

const CASES = new URL("cases/", import.meta.url);

/** The cases by the interruptions that they need. Those that need the same share a stage, and run side by side. */
const groups = new Map([["", []]]);
for (const file of readdirSync(CASES)) {
  for (const [name, actions] of Object.entries(JSON.parse(readFileSync(new URL(file, CASES), "utf8")))) {
    const plot = actions.filter(isInterruption).map(({ interrupt }) => interrupt);
    const group = groups.get(plot.join(", ")) ?? groups.set(plot.join(", "), []).get(plot.join(", "));
    group.push({ name: `${file.replace(".json", "")}: ${name}`, actions });
  }
}

const shared = await startServer({ after });

function playAll(language, setting, cases, options) {
  test(`${language}, ${setting}`, { concurrency: true }, async (t) => {
    const server = setting.includes("server") ? await startServer(t) : shared;
    const stage = await Stage.open(t, server, { language, players: cases.length, ...options });
    await Promise.all(cases.map(({ name, actions }) => t.test(name, () => play(stage, actions))));
  });
}

describe("conformance", { concurrency: 4 }, () => {
  for (const [plot, cases] of groups) {
    for (const language of Object.keys(LANGUAGES)) {
      playAll(language, plot || "undisturbed", cases);
      if (!plot) playAll(language, "with no cache", cases, { args: ["--cache", "0"] });
    }
  }
});
