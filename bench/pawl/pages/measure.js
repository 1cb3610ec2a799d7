// Times the dashboard's pages in Chromium, and the requests behind them.
import { launchChromium } from "../../../tests/dashboard/chromium.mjs";
import { percentile, total } from "../../lib/statistics.js";
import { fill } from "./fill.js";
import { scrollFrames, watchFor } from "./probes.js";

const REPEATS = 5;
const FRAMES = 600;
const [ROW, CHART, STEP] = ["tbody tr", ".chart", "[role=option]"];

async function median(measure) {
  const times = [];
  while (times.length < REPEATS) times.push(await measure());
  return percentile(times, 0.5);
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Each page's name, path, and the elements that it has once its data is there. */
const viewsOf = (group, long) => [
  ["Overview", "/", [".count.alarm", ".badge", CHART, ".sparkline path:not([d=''])"]],
  ["Workflows", "/workflows", [ROW, CHART]],
  ["one workflow", "/workflows?name=chain&range=30d", [ROW, CHART]],
  ["Errors", "/errors", [ROW]],
  ["one error", `/errors?group=${group.group}`, [".facts", ROW]],
  ["Instances", "/instances", [ROW]],
  ["Instances by state", "/instances?state=stuck", [ROW]],
  ["Instances by key", "/instances?key=long", [ROW]],
  ["a stuck instance", `/instances/${group.instance}`, [".card.alarm", STEP]],
  ["the long history", `/instances/${long.id}`, [STEP]],
  ["Agents", "/agents", [ROW, ".chips"]],
  ["Events", "/events", [ROW]],
];

/** Loads the whole document anew, and resolves to the time until it showed its data. */
async function load(page, path, selectors) {
  const watcher = await page.addInitScript(watchFor, selectors);
  await page.goto(path);
  const ms = await page.evaluate(() => window.shownAt);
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

async function measureHistory(page, long, report) {
  const whole = await timed(async () => {
    await page.goto(`/instances/${long.id}`);
    await page.getByText(`${long.steps.toLocaleString("en-US")} steps`).waitFor({ timeout: 300_000 });
  });
  report("the long history, all loaded: ms", whole);
  const frames = await page.getByRole("listbox").evaluate(scrollFrames, FRAMES);
  report("scrolling it, p50 frame ms", percentile(frames, 0.5));
  report("scrolling it, p99 frame ms", percentile(frames, 0.99));
}

/** `call(path, body)` makes a request to the server at `url`. */
export async function measurePages({ url, call, instances, report }) {
  const long = await fill(call, instances);
  const groups = (await call("/v1/incidents")).items;
  const counts = (await call("/v1/workflows")).items.flatMap(({ counts }) => Object.values(counts));
  report("instances", total(counts), "neither");
  report("incidents", total(groups.map(({ count }) => count)), "neither");
  report("steps of the long history", long.steps, "neither");

  const views = viewsOf(groups[0], long);
  const browser = await launchChromium();
  const page = await browser.newPage({ baseURL: url, viewport: { width: 1360, height: 900 } });
  const calls = callsOf(page);
  try {
    report("first visit of a new browser: ms", await load(page, ...views[0].slice(1)));
    for (const [name, path, selectors] of views) {
      report(`${name}: ms`, await median(() => load(page, path, selectors)));
    }
    await measureHistory(page, long, report);
  } finally {
    await browser.close();
  }

  for (const path of [...calls].sort()) {
    const label = path.replace(long.id, "LONG").replace(groups[0].instance, "ID").replace(groups[0].group, "GROUP");
    report(`GET ${label}: ms`, await median(() => timed(() => call(path))));
  }
  report("dry run of Retry all: ms", await timed(() => call("/v1/incidents/retry", { dryRun: true })), "neither");
}
