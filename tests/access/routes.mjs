// The routes and messages that the server has, and what docs/access.md says that each needs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/index.mjs";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** The tables are written with macros, so the preprocessor reads them. */
function routesIn(root, paths) {
  const input = paths.map((path) => read(path).replace(/^#(include|pragma).*/gm, "")).join("\n");
  const source = execFileSync("cc", ["-E", "-P", "-w", "-"], { input, encoding: "utf8" });
  return [...source.matchAll(/\{\s*"(GET|POST|PUT|PATCH|DELETE)",((?:\s*"[^"]*")+),/g)].map(
    ([, method, parts]) => `${method} ${root}${parts.replace(/[\s"]/g, "").replace("**", "*")}`,
  );
}

const namesIn = (path, handler) =>
  [...read(path).matchAll(new RegExp(`\\{"(\\w+)", ${handler}`, "g"))].map(([, name]) => name);

const restTables = readdirSync(join(ROOT, "src/api/camunda"), { recursive: true })
  .map((path) => `src/api/camunda/${path}`)
  .filter((path) => path.endsWith(".c") && /RestRoute \w+\[\] =/.test(read(path)));

/** Each is like "GET /v1/instances/*". */
export const ROUTES = [
  "GET /",
  "GET /v1/openapi.json",
  ...routesIn("", ["src/api/http/routes.c"]),
  ...routesIn("/engine-rest", ["src/api/camunda/catalog/handlers.h", ...restTables]),
];

export const MESSAGES = [
  ...namesIn("src/api/connection/session.c", "handle_").filter((name) => name !== "schedule"),
  ...namesIn("src/api/connection/schedules.c", "schedules_").map((action) => `schedule.${action}`),
];

function compile(pattern) {
  const signs = { "/**": "(/.*)?", "*": "\\*", "{": "(?:", "}": ")", ",": "|", ".": "\\." };
  return new RegExp(`^${pattern.replace(/\/\*\*|[*{},.]/g, (sign) => signs[sign])}$`);
}

const [, table] = /^\| Needs \| Requests \|\n.*\n((?:\|.*\n)+)/m.exec(read("docs/access.md"));

export const RULES = [...table.matchAll(/^\| (.*?) \| (.*) \|$/gm)].flatMap(([, need, cell]) =>
  [...cell.matchAll(/`(.*?)`/g)].map(([, pattern]) => ({ need, pattern, expression: compile(pattern) })),
);

export function needOf(name) {
  const fitting = RULES.filter(({ expression }) => expression.test(name));
  const exact = fitting.filter(({ pattern }) => !pattern.includes("**"));
  const needs = new Set((exact.length > 0 ? exact : fitting).map(({ need }) => need));
  assert.equal(needs.size, 1, `docs/access.md must give one need for ${name}, and gives [${[...needs]}]`);
  return [...needs][0];
}
