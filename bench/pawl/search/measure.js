// Times searches of the store, and checks each answer against the orders that were stored.
import { setTimeout as sleep } from "node:timers/promises";
import { check, keepBusy, medianMs, milliseconds, now } from "../../lib/load.js";
import { percentile } from "../../lib/statistics.js";
import { orderOf } from "./orders.js";

const PAGE = 50;
const CONCURRENCY = 64;
const ROUNDS = 3;

/** Each is a name, and for a round its filter and the same in JavaScript. No round repeats another's question. */
export const INDEXED = [
  ["a key", (round) => [`key = "w${101 * round + 7}"`, (order, number) => number === 101 * round + 7]],
  [
    "a rare attribute",
    (round) => [`attributes.customer = "c${round}"`, ({ attributes }) => attributes.customer === `c${round}`],
  ],
  [
    "a common attribute and an input",
    (round) => [
      `attributes.tier = "gold" and input.total > ${500 + round}`,
      ({ attributes, input }) => attributes.tier === "gold" && input.total > 500 + round,
    ],
  ],
  [
    "a range of an attribute",
    (round) => [
      `attributes.total >= ${300 + round} and attributes.total < ${301 + round}`,
      ({ attributes }) => attributes.total >= 300 + round && attributes.total < 301 + round,
    ],
  ],
];

export const SCANS = [
  [
    "two inputs",
    (round) => [
      `input.country = "DE" and input.total > ${100 + round}`,
      ({ input }) => input.country === "DE" && input.total > 100 + round,
    ],
  ],
  [
    "a member of a list",
    (round) => [
      `input.lines.sku = "sku-${round}"`,
      ({ input }) => input.lines.some(({ sku }) => sku === `sku-${round}`),
    ],
  ],
  [
    "words anywhere",
    () => ['"alice berlin"', ({ input }) => input.city === "Berlin" && input.customer.name.startsWith("Alice")],
  ],
  ["a word with an accent", () => ['"KRAKÓW"', ({ input }) => input.city === "Kraków"]],
];

const path = (route, query) => `${route}?${new URLSearchParams({ source: "store", ...query })}`;

/** The store has the first `stored` orders of `instances`. */
function countOf({ instances, stored = instances }, passes) {
  let count = 0;
  for (let number = 0; number < stored; number++) count += passes(orderOf(number, instances), number);
  return count;
}

/** Resolves to how long the first page took. */
async function timePage(store, [q, passes], more = {}) {
  let page;
  const ms = await milliseconds(
    async () => (page = await store.call(path("/v1/instances", { q, limit: PAGE, ...more }))),
  );
  return {
    ms,
    check() {
      const count = countOf(store, passes);
      check(q, page.items.length, Math.min(count, PAGE));
      if (more.count) check(`the count of ${q}`, page.total, count);
    },
  };
}

export async function reportPages(store, report, cases, rounds, more) {
  for (const [name, question] of cases) {
    const pages = [];
    while (pages.length < rounds) pages.push(await timePage(store, question(pages.length), more));
    pages.at(-1).check();
    report(
      name,
      percentile(
        pages.map(({ ms }) => ms),
        0.5,
      ),
    );
  }
}

/** Spells with and without scans take turns under one load, so that the store's growth counts against both. */
export async function measureUnderLoad({ run, seconds, report, ...store }) {
  let [finished, isOver] = [0, false];
  const load = keepBusy(
    CONCURRENCY,
    () => !isOver,
    () => run().then(() => finished++),
  );
  const rateDuring = async (work) => {
    const [began, before] = [now(), finished];
    while (now() - began < seconds / ROUNDS) await work();
    return (finished - before) / (now() - began);
  };
  const [scans, shares, rates] = [[], [], []];
  const scan = async () => scans.push(await timePage(store, SCANS[0][1](scans.length), { count: true }));
  await rateDuring(() => sleep(50));
  while (rates.length < ROUNDS) {
    rates.push(await rateDuring(() => sleep(50)));
    shares.push((await rateDuring(scan)) / rates.at(-1));
  }
  isOver = true;
  await load;
  scans.at(-1).check();
  report("workflows/s with no scan", percentile(rates, 0.5), "higher");
  report(
    "full scan under load s",
    percentile(
      scans.map(({ ms }) => ms / 1000),
      0.5,
    ),
  );
  report("share of throughput kept", percentile(shares, 0.5), "higher");
}

export async function measureSearches({ note, ...store }) {
  const labelled = (label) => (name, ms) => note(`${label}: ${name}`, ms);
  await reportPages(store, labelled("indexed"), INDEXED, 5);
  for (const [name, route, query] of [
    [
      "indexed: workflow and state, with a count",
      "/v1/instances",
      { q: 'workflow = "wait" and state != "running"', count: true },
    ],
    ["indexed: incidents", "/v1/instances", { q: 'incident = "WorkflowError"' }],
    ["facets", "/v1/search/counts", { by: "state,workflow" }],
    ["facets and a histogram", "/v1/search/counts", { by: "state,workflow", histogram: "startedAt" }],
  ]) {
    note(name, await medianMs(() => store.call(path(route, query))));
  }
  await reportPages(store, labelled("full scan"), SCANS, ROUNDS, { count: true });
}
