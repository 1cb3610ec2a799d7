import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer, until } from "../support/index.mjs";
import { countsOf, freshSpace, range, start } from "../support/shortcuts.mjs";
import { button, card, confirm, goTo, main, openPage, row, servedSpace, shows, startBrowser } from "./browser.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

async function stuckInstances(t, count) {
  const api = await servedSpace(t, server);
  for (const index of range(count)) await start(api, "Outage", { key: `outage-${index}` });
  await until(async () => (await countsOf(api, "Outage")).stuck === count);
  return api;
}

test("a retry can be limited to a few, paced, watched and stopped", async (t) => {
  const api = await stuckInstances(t, 12);
  const page = await openPage(t, browser, api, "/errors");
  await shows(main(page), "12 of 12 can be retried on the agents now connected");
  await button(page, "Retry group").click();
  await confirm(page, "Retry 2 errors", { "Only the first": "2" });
  await shows(row(page, "TaskFailed"), /^ ?10 TaskFailed in Outage › Flaky The service is down/);

  await button(page, "Retry all").click();
  await confirm(page, "Retry 10 errors", { "Per second": "0.01" });
  const job = row(card(page, "Jobs"), "Retry 10 errors");
  await shows(job, /0.01 per second \d of 10/);
  await button(job, "Stop").click();
  await shows(job, "Stopped");
  const [{ state, perSecond }] = await api.list("/v1/jobs");
  assert.deepEqual({ state, perSecond }, { state: "killed", perSecond: 0.01 });
});

test("a group's page retries one instance, and kills as many as it said", async (t) => {
  const api = await stuckInstances(t, 4);
  const [{ group }] = await api.list("/v1/incidents");
  const page = await openPage(t, browser, api, `/errors?group=${group}`);
  await shows(card(page, "Cause"), /Build r42.*The service is down.*boot\.mjs/);
  await button(row(page, "outage-1"), "Retry").click();
  await shows(main(page), "TaskFailed 3 errors");

  await button(page, "Kill group").click();
  await shows(page.getByRole("dialog"), "This ends 3 instances for good");
  await api.untilInstance((await start(api, "Outage")).id, "stuck");
  await confirm(page, "Kill 3 instances");
  await until(async () => (await countsOf(api, "Outage")).killed === 3);
  assert.deepEqual(await countsOf(api, "Outage"), { completed: 1, killed: 3, stuck: 1 });
});

test("a workflow is paused and resumed as a whole", async (t) => {
  const api = await servedSpace(t, server);
  for (const key of ["a", "b", "c"]) await start(api, "Approval", { key });
  const page = await openPage(t, browser, api, "/workflows?name=Approval");
  await button(page, "Pause workflow").click();
  await shows(page.getByRole("dialog"), "This touches 3 open instances");
  await confirm(page, "Pause");
  await shows(main(page), /This workflow is paused.*Running 0 Stuck 0 Paused 3/);
  await button(page, "Resume workflow").click();
  await confirm(page, "Resume");
  await shows(main(page), "Running 3 Stuck 0 Paused 0");
});

test("instances are paged and filtered, and the address keeps the filters", async (t) => {
  const api = freshSpace(server);
  for (const index of range(55)) await start(api, "Many", { key: `many-${index}` });
  await api.post(`/v1/instances/${(await start(api, "Other", { key: "gone" })).id}/kill`);
  const page = await openPage(t, browser, api, "/instances");
  const hasRows = (count) => until(async () => (await page.locator("tbody tr").count()) === count);
  await hasRows(50);
  await page.getByRole("link", { name: "Next page" }).click();
  await hasRows(6);
  await page.getByLabel("State").selectOption("killed");
  await hasRows(1);
  await page.reload();
  await shows(page.locator("tbody"), "Killed gone Other");
  await page.getByLabel("Workflow", { exact: true }).selectOption("Many");
  await page.getByRole("link", { name: "Clear the filters" }).click();
  await page.getByLabel("Id or key").fill("many-7");
  await button(page, "Find").click();
  await hasRows(1);
  await shows(page.locator("tbody"), "Running many-7 Many");
  await page.goBack();
  await hasRows(50);
});

test("the Agents page shows what is served, and what is not", async (t) => {
  const api = await servedSpace(t, server);
  const page = await openPage(t, browser, api, "/agents");
  await shows(main(page), /Build r42.*Workflows.*Payment.*Tasks.*Charge/);
  await start(api, "Export");
  await start(api, "Forgotten");
  await shows(row(card(page, "Work with no agent"), "Upload"), "Needs an agent that serves this task No agent 1");
  await goTo(page, "Overview");
  await shows(row(card(page, "Work with no agent"), "Forgotten"), "Needs an agent with this workflow");
});

test("held and undeliverable events are listed with their data", async (t) => {
  const api = freshSpace(server);
  const { id } = await start(api, "Order");
  await api.post(`/v1/instances/${id}/kill`);
  const page = await openPage(t, browser, api, "/events");
  await api.post("/v1/events", { workflow: "Order", key: "order-7", name: "Early", data: { n: 1 } });
  await api.post("/v1/events", { instance: id, name: "Late" });
  await shows(row(page, "Early"), /Held Early for Order order-7.*{"n":1}/);
  await button(page, "Undeliverable").click();
  await row(page, "Early").waitFor({ state: "hidden" });
  await shows(row(page, "Late"), "Undeliverable");
});

test("every empty page says what to do next", async (t) => {
  const page = await openPage(t, browser, freshSpace(server), "/");
  const advice = {
    Overview: "pawl-agent --boot",
    Errors: "--check",
    Workflows: "pawl start",
    Instances: "dispatch()",
    Agents: "PAWL_URL",
    Events: "pawl send",
  };
  for (const [section, words] of Object.entries(advice)) {
    await goTo(page, section);
    await shows(main(page), words);
  }
});
