// Times the dashboard's pages in Chromium, and the requests behind them.
import { launchChromium } from "../../../tests/dashboard/chromium.mjs";
import { check, medianOf, milliseconds } from "../../lib/load.js";
import { percentile } from "../../lib/statistics.js";
import { scrollFrames, watchFor } from "./probes.js";

const LOADS = 3;
const FRAMES = 300;
const [ROW, CHART, STEP] = ["tbody tr", ".chart", "[role=option]"];
const [DIAGRAM, INSTANCE] = [".djs-shape", "tbody a[href^='/instances/']"];
const LATEST_MS = 60_000;

/** Each page's name, path, and the elements that it has once its data is there. */
const viewsOf = ({ group, long, wide, task }) => [
  ["Overview", "/", [".count.alarm", ".badge", CHART, ".sparkline path:not([d=''])"]],
  ["Workflows", "/workflows", [ROW, CHART]],
  ["one workflow", "/workflows?name=chain&range=30d", [ROW, CHART]],
  ["one process", "/workflows?name=review", [ROW, DIAGRAM]],
  ["one element of a process", "/workflows?name=review&element=check", [INSTANCE, DIAGRAM]],
  ["Errors", "/errors", [ROW]],
  ["one error", `/errors?group=${group.group}`, [".facts", ROW]],
  ["Alerts", "/alerts", [ROW]],
  ["Instances", "/instances", [ROW]],
  ["Instances with their facets", "/instances", [ROW, ".facet b", CHART]],
  ["Instances by state", "/instances?state=stuck", [ROW]],
  ["Instances by key", "/instances?key=long", [ROW]],
  ["Instances by an input", `/instances?q=${encodeURIComponent('input.country = "JP"')}`, [ROW]],
  ["a stuck instance", `/instances/${group.instance}`, [".card.alarm", STEP]],
  ["an instance of a process", `/instances/${task.processInstanceId}`, [STEP, DIAGRAM]],
  ["the wide process", `/instances/${wide.id}`, [STEP, DIAGRAM]],
  ["the long history", `/instances/${long.id}`, [STEP]],
  ["Queues", "/queues", [ROW]],
  ["one queue", "/queues?type=workflow&name=unserved", [INSTANCE]],
  ["Schedules", "/schedules", [ROW]],
  ["one schedule", "/schedules?name=nightly", [".facts"]],
  ["Agents", "/agents", [ROW, ".chips"]],
  ["Events", "/events", [ROW]],
  ["Tasks", "/tasks", [ROW]],
  ["one task", `/tasks?task=${task.id}`, [".facts", ROW]],
  ["Deployments", "/deployments", [ROW]],
  ["decisions", "/deployments?view=decisions", [".empty"]],
  ["Cluster", "/cluster", [ROW]],
  ["Tokens", "/tokens", [".empty"]],
  ["Audit", "/audit", [ROW]],
];

/** So that a new page cannot go untimed. */
async function checkCoverage(page, views) {
  const links = await page.locator("nav a[href^='/']").evaluateAll((all) => all.map(({ pathname }) => pathname));
  check("whether the sidebar has links", links.length > 0, true);
  check("the untimed pages", links.filter((link) => !views.some(([, path]) => path === link)).join(), "");
}

/** Loads the whole document anew, and resolves to the time until it showed its data. */
async function load(page, path, selectors) {
  const watcher = await page.addInitScript(watchFor, { selectors, latest: LATEST_MS });
  await page.goto(path);
  const ms = await page.evaluate(() => window.shownAt);
  check(`what ${path} lacks`, typeof ms === "number" ? "" : ms, "");
  await watcher.dispose();
  // A dry run would go on in the server, and slow the next page.
  await page.getByText("Dry run: replaying").waitFor({ state: "hidden" });
  return ms;
}

/** Gives a set that fills with what the page reads, leaving out the later pages of lists. */
function callsOf(page) {
  const calls = new Set();
  page.on("request", (request) => {
    const url = new URL(request.url());
    const isFirstPage = request.method() === "GET" && !url.searchParams.has("cursor");
    if (isFirstPage && request.resourceType() === "fetch") calls.add(url.pathname + url.search);
  });
  return calls;
}

async function measureHistory(page, long, note) {
  const whole = await milliseconds(async () => {
    await page.goto(`/instances/${long.id}`);
    await page.getByText(`${long.steps.toLocaleString("en-US")} steps`).waitFor({ timeout: 300_000 });
  });
  note("the long history, all loaded", whole);
  const frames = await page.getByRole("listbox").evaluate(scrollFrames, FRAMES);
  note("scrolling it, p50 frame", percentile(frames, 0.5));
  note("scrolling it, p99 frame", percentile(frames, 0.99));
}

export async function measurePages({ node: { url, call }, long, wide, note }) {
  const [group] = (await call("/v1/incidents")).items;
  const [task] = await call("/engine-rest/task?maxResults=1");
  const views = viewsOf({ group, long, wide, task });
  const browser = await launchChromium();
  const page = await browser.newPage({ baseURL: url, viewport: { width: 1360, height: 900 } });
  const calls = callsOf(page);
  try {
    note("first visit of a new browser", await load(page, ...views[0].slice(1)));
    await checkCoverage(page, views);
    for (const [name, path, selectors] of views) note(name, await medianOf(() => load(page, path, selectors), LOADS));
    await measureHistory(page, long, note);
  } finally {
    await browser.close();
  }

  const slowest = {};
  for (const path of [...calls].sort()) {
    const route = path.split("?")[0].replaceAll(/[^/]*[0-9a-f]{12}[^/]*/g, "ID");
    slowest[route] = Math.max(slowest[route] ?? 0, await medianOf(() => milliseconds(() => call(path)), LOADS));
  }
  for (const [route, ms] of Object.entries(slowest)) note(`slowest GET ${route}`, ms);
  note("dry run of Retry all", await milliseconds(() => call("/v1/incidents/retry", { dryRun: true })));
}
