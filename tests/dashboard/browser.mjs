// A real Chromium on a real server.
import assert from "node:assert/strict";
import { defer, startAgent, until } from "../support/index.mjs";
import { freshSpace } from "../support/shortcuts.mjs";
import { launchChromium } from "./chromium.mjs";

/** Only ends a test that would hang. */
const PATIENCE_MS = 90_000;

export async function startBrowser(t) {
  const browser = await launchChromium();
  defer(t, () => browser.close());
  return browser;
}

/**
 * Opens the dashboard at `path`, in the namespace of `api`. The test fails if the page asks any other site for
 * anything, posts without an Idempotency-Key, or logs an error that `tolerate` does not match.
 */
export async function openPage(t, browser, api, path, { tolerate, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => line.type() === "error" && !tolerate?.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== api.url) faults.push(`It asked for ${request.url()}`);
    if (request.method() === "POST" && !request.headers()["idempotency-key"]) faults.push(`No key: ${request.url()}`);
  });
  defer(t, async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await visit(page, api, path);
  return page;
}

export function visit(page, api, path) {
  const url = new URL(path, api.url);
  if (api.namespace) url.searchParams.set("namespace", api.namespace);
  return page.goto(url.href);
}

/** A namespace of its own, served by an agent with boot.mjs. */
export async function servedSpace(t, server) {
  const api = freshSpace(server);
  await startAgent(t, api, new URL("boot.mjs", import.meta.url), { args: ["--build", "r42"] });
  return api;
}

/** Waits until the element's text, with its white space collapsed, contains a string or matches a pattern. */
export function shows(locator, wanted) {
  const probe = async () => {
    const text = (await locator.innerText()).replace(/\s+/g, " ");
    assert.ok(typeof wanted === "string" ? text.includes(wanted) : wanted.test(text), `It shows: ${text}`);
    return true;
  };
  return until(probe, { what: `${locator} to show ${wanted}`, seconds: PATIENCE_MS / 1000 });
}

export const main = (page) => page.getByRole("main");
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const row = (scope, hasText) => scope.getByRole("row").filter({ hasText });
export const timeline = (page) => page.getByRole("listbox", { name: "Steps" });
export const goTo = (page, name) => page.getByRole("navigation", { name: "Sections" }).getByText(name).click();

/** Fills the open dialog's fields by their labels, confirms it, and waits until it has closed. */
export async function confirm(page, name, fields = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
  await button(dialog, name).click();
  await dialog.waitFor({ state: "hidden" });
}

/** Resolves to the diagram, once it is drawn. */
export async function diagram(page) {
  const figure = page.locator('[aria-label="Diagram"][aria-busy="false"]');
  await figure.waitFor();
  return figure;
}

export const shape = (page, id) => page.locator(`.djs-element[data-element-id="${id}"]`);

/** Waits until a diagram's element has a state, if one is given, and just these badges. */
export function marked(page, id, state, badges = []) {
  const probe = async () => {
    const classes = (await shape(page, id).getAttribute("class")).split(" ");
    const counts = page.locator(`[data-container-id="${id}"] .diagram-count`);
    const shown = await counts.evaluateAll((all) => all.map(({ title }) => title));
    const states = classes.filter((name) => ["done", "active", "stuck", "cancelled", "taken"].includes(name));
    assert.deepEqual([states, shown], [state ? [state] : [], badges]);
    return true;
  };
  return until(probe, { what: `${id} to be ${state}`, seconds: PATIENCE_MS / 1000 });
}

/** Fills the last row of free variables, after adding it. */
export async function addVariable(scope, name, type, value) {
  await button(scope, "Add a variable").click();
  const fields = scope.getByRole("group", { name: "Variable" }).last();
  await fields.getByLabel("Name").fill(name);
  await fields.getByLabel("Type").selectOption(type);
  await fields.getByLabel("Value")[type === "Boolean" ? "selectOption" : "fill"](value);
}
