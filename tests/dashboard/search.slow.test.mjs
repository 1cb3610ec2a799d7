import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { startServer, until } from "../support/index.mjs";
import { startOpenSearch } from "../support/opensearch.mjs";
import { countsOf, freshSpace, range, start, steer, tryGet } from "../support/shortcuts.mjs";
import {
  button,
  card,
  confirm,
  diagram,
  main,
  openPage,
  row,
  servedSpace,
  shape,
  shows,
  startBrowser,
  visit,
} from "./browser.mjs";
import { branches } from "./models.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

const HOSTILE = String.raw`<img src=x> 😀 \" or key exists or key = "`;
const REFUSED = { tolerate: /status of 400/ };

const box = (page) => page.getByRole("combobox", { name: "Filter" });
const facet = (page, name) => page.locator(".facet", { has: page.getByRole("heading", { name, exact: true }) });
const hasRows = (page, count) => until(async () => (await page.locator(".results tbody tr").count()) === count);
const filterOf = (page) => new URL(page.url()).searchParams.get("q");

/** Six open orders, of which two are for each country. */
async function orders() {
  const api = freshSpace(server);
  for (const index of range(6)) {
    const input = { country: ["DE", "FR", HOSTILE][index % 3], total: index };
    await start(api, "Order", { key: `order-${index}`, input });
  }
  return api;
}

test("the keyboard completes a filter, and a mistake is marked where it is", async (t) => {
  const page = await openPage(t, browser, await orders(), "/instances", REFUSED);
  for (const [typed, offered] of [
    ["coun", "input.country"],
    ["starts w", "starts with"],
    ['"F', '"FR"'],
  ]) {
    await box(page).pressSequentially(typed);
    const option = page.getByRole("listbox").getByRole("option", { name: offered });
    await option.waitFor();
    await box(page).press("ArrowDown");
    assert.equal(await box(page).getAttribute("aria-activedescendant"), await option.getAttribute("id"));
    await box(page).press("Enter");
  }
  await box(page).press("Enter");
  await hasRows(page, 2);
  assert.equal(filterOf(page), 'input.country starts with "FR"');

  await box(page).fill('key = "😀" or state = "runing" or key = "b"');
  await box(page).press("Enter");
  await shows(page.getByRole("alert").locator("mark"), /^"runing"$/);
  assert.equal(await box(page).getAttribute("aria-invalid"), "true");
  await page.goBack();
  await hasRows(page, 2);
  assert.equal(await box(page).inputValue(), 'input.country starts with "FR"');

  await box(page).fill("order-1");
  await box(page).press("Enter");
  await hasRows(page, 1);
  assert.equal(filterOf(page), '"order-1"');
});

test("facets and bars narrow the whole filter, which is then sorted and exported", async (t) => {
  const either = encodeURIComponent("input.total < 3 or input.total = 5");
  const page = await openPage(t, browser, await orders(), `/instances?q=${either}`, REFUSED);
  await shows(facet(page, "State"), "Running 4");
  await button(page, "Add a field").click();
  await page.getByLabel("Field", { exact: true }).fill("inptu.country");
  await button(page, "Add").click();
  await shows(page.getByRole("dialog").getByRole("alert"), "inptu");
  await confirm(page, "Add", { Field: "input.country, input.total" });
  await facet(page, "input.country").getByRole("link", { name: "<img src=x>" }).click();
  await card(page, "2 instances").waitFor();

  await page.getByLabel("Order", { exact: true }).selectOption("input.total");
  await shows(page.locator("tbody"), /order-2.*order-5/);
  await button(page, "Export").click();
  const download = page.waitForEvent("download");
  await confirm(page, "Download", { Fields: "key, input.total" });
  const lines = (await text(await (await download).createReadStream())).trim().split(/\r?\n/);
  assert.deepEqual(lines.slice(1).sort(), ["order-2,2", "order-5,5"]);

  await page.getByRole("group", { name: "Starts over time" }).press("Enter");
  await page.waitForURL(/startedAt/);
  await row(page, "order-5").waitFor();
  assert.match(filterOf(page), /^\(input.* = 5\) and input.country = .* and startedAt >= \S+ and startedAt < \S+$/);
});

test("rows do not wait for counts, which changes do not repeat and a new filter cancels", async (t) => {
  const api = await orders();
  const page = await openPage(t, browser, api, "/agents");
  const held = [];
  await page.route("**/v1/search/counts?*", (route) => held.push(route.request()));
  await visit(page, api, "/instances");
  await until(() => held.length > 0);
  for (const rows of [7, 8]) {
    await start(api, "Order");
    await hasRows(page, rows);
  }
  assert.equal(held.length, 1);
  const cancelled = page.waitForEvent("requestfailed", (request) => request === held[0]);
  await box(page).fill("input.total > 3");
  await box(page).press("Enter");
  await cancelled;
  await hasRows(page, 2);
});

test("a bulk action takes what the page's filters match and its dry run counted, and can be stopped", async (t) => {
  const api = await orders();
  await start(api, "Other", { input: { country: "DE" } });
  const either = encodeURIComponent('input.country = "DE" or input.country = "FR"');
  const page = await openPage(t, browser, api, `/instances?workflow=Order&q=${either}`);
  await button(page, "Act on all").click();
  await page.getByLabel("Action").selectOption("pause");
  await shows(page.getByRole("dialog"), "This touches 4 instances");
  await start(api, "Order", { input: { country: "DE" } });
  await confirm(page, "Pause 4 instances");
  await shows(card(page, "Jobs"), /Pause 4 instances.*4 of 4.*Completed/);
  assert.deepEqual(await countsOf(api, "Order"), { paused: 4, running: 3 });
  assert.deepEqual(await countsOf(api, "Other"), { running: 1 });

  await button(page, "Act on all").click();
  await page.getByLabel("Action").selectOption("send");
  await confirm(page, "Send to 5 instances", { Name: "Recall", "Per second": "0.01" });
  const job = row(card(page, "Jobs"), "Send to 5 instances");
  await button(job, "Stop").click();
  await shows(job, "Stopped");
});

test("the pages show the search index's state, and a filter is still answered while it is down", async (t) => {
  const openSearch = await startOpenSearch(t);
  const own = await startServer(t, { args: ["--search", openSearch.url()] });
  await start(own, "Order", { input: { total: 1 } });
  const page = await openPage(t, browser, own, "/instances?q=input.total%3D1");
  await page.getByRole("link", { name: "Index current" }).waitFor();
  await openSearch.kill();
  await start(own, "Order", { input: { total: 1 } });
  await page.reload();
  await hasRows(page, 2);
  await page.getByRole("link", { name: "Index down" }).click();
  await shows(card(page, "Search index"), /Lag .* the store answers searches/);
});

test("an attribute leads to its search, and a finished instance is saved and erased", async (t) => {
  const api = freshSpace(server);
  const { id } = await start(api, "Order", { key: "mine", attributes: { customer: HOSTILE } });
  await start(api, "Order", { key: "other", attributes: { customer: "Bo" } });
  await steer(api, id, "kill");
  const page = await openPage(t, browser, api, `/instances/${id}`, { tolerate: /status of 404/ });
  await page.getByRole("list", { name: "Attributes" }).getByRole("link").click();
  await hasRows(page, 1);
  await page.getByRole("link", { name: "mine" }).click();
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Save history" }).click();
  assert.equal(JSON.parse(await text(await (await download).createReadStream())).id, id);
  await button(page, "Erase").click();
  await confirm(page, "Erase");
  await shows(page.locator("tbody"), /^ ?Running other Order[^]*$/);
  assert.equal((await tryGet(api, `/v1/instances/${id}`)).status, 404);
});

test("a workflow shows its slowest steps, and has the namespace's retention until it gets its own", async (t) => {
  const api = await servedSpace(t, server);
  await api.untilInstance((await start(api, "Payment", { input: { total: 1 } })).id, "completed");
  const page = await openPage(t, browser, api, "/workflows");
  await shows(card(page, "Retention"), "kept for ever");
  await button(page, "Change").click();
  await confirm(page, "Save", { Time: "7" });
  await page.getByRole("link", { name: "Payment" }).click();
  await shows(row(card(page, "Slowest steps"), "Charge"), /Charge Task 1 [\d.]+ m?s/);
  await shows(card(page, "Retention"), "removed 7 d after they finish, by the namespace's rule");

  await button(page, "Change").click();
  await page.getByLabel("Time", { exact: true }).fill("0");
  await shows(page.getByRole("dialog"), "This removes 1 finished instance now");
  await page.getByLabel("Keep finished instances").selectOption("always");
  await confirm(page, "Save");
  await shows(card(page, "Retention"), "are kept for ever.");
  await button(page, "Change").click();
  await page.getByLabel("Keep finished instances").selectOption("unset");
  await confirm(page, "Save");
  await shows(card(page, "Retention"), "by the namespace's rule");
});

test("a heat map gives each element its figure and level, and a filter's instances are migrated", async (t) => {
  const api = freshSpace(server);
  const camunda = new Camunda(api);
  const sort = bpmn.task("sort", { name: "Sort <b>it</b>" }, branches(5));
  await camunda.run(bpmn.straight("sorting", sort, bpmn.userTask("check")));
  const page = await openPage(t, browser, api, "/workflows?name=sorting");
  await diagram(page);
  await button(page, "Runs").click();
  const badge = (id) => page.locator(`[data-container-id="${id}"] .heat-badge`);
  await shows(badge("sort"), "5×");
  await shows(badge("start"), "1×");
  assert.match(await shape(page, "sort").getAttribute("class"), /heat-5/);
  assert.match(await shape(page, "start").getAttribute("class"), /heat-1/);
  await shows(card(page, "Diagram"), /All runs in the last 1h up to 1×.* up to 5×/);
  await shows(row(card(page, "Slowest steps"), "Sort"), "Sort <b>it</b> Task 5");

  await camunda.deploy(bpmn.straight("sorting", bpmn.userTask("check")));
  await visit(page, api, "/instances");
  await button(page, "Act on all").click();
  await page.getByLabel("Action").selectOption("migrate");
  await page.getByLabel("To process").selectOption("sorting");
  await page.getByLabel("To version").selectOption({ label: "Version 2" });
  await shows(page.getByRole("dialog"), "1 of the 1 that were tried fit");
  await confirm(page, "Migrate 1 instance");
  await shows(row(main(page).locator(".results"), "sorting"), "Version 2");
});
