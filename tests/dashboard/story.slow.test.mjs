// The story of docs/on-call.md, as the person on call sees it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startAgent, startServer, until } from "../support/index.mjs";
import { countsOf, range, start } from "../support/shortcuts.mjs";
import { button, card, confirm, goTo, main, openPage, row, shows, startBrowser, timeline } from "./browser.mjs";

const WORKFLOW = "CustomerAcquisitionWorkflow";
const emails = (prefix, count) => range(count).map((index) => `${prefix}-${index}@example.com`);

test("490 instances get stuck on a release, and one click finishes them", async (t) => {
  const server = await startServer(t);
  const agents = [];

  async function release(name) {
    await agents.at(-1)?.stop();
    const boot = new URL(`../../examples/on-call/${name}.js`, import.meta.url);
    agents.push(await startAgent(t, server, boot, { args: ["--build", `${name}-release`] }));
  }

  async function signUp(leads) {
    const ids = [];
    for (const email of leads) {
      ids.push((await start(server, WORKFLOW, { key: email, input: { email, employees: 5 } })).id);
    }
    for (const id of ids) await server.untilInstance(id, ({ waitingFor }) => waitingFor[0]?.type === "event");
    return ids;
  }

  async function subscribe(leads) {
    for (const key of leads) {
      await server.post("/v1/events", { workflow: WORKFLOW, key, name: "Subscribed", data: { plan: "team" } });
    }
  }

  const [early, late, fresh] = [emails("early", 490), emails("late", 10), emails("new", 20)];
  await release("original");
  await signUp(early);
  await release("faulty");
  const [lateId] = await signUp(late);

  const page = await openPage(t, await startBrowser(t), server, "/");
  let loads = 0;
  page.on("load", () => loads++);
  await shows(main(page), "Nothing needs attention");

  await t.test("the count rises on the open page", async () => {
    await goTo(page, "Errors");
    await shows(main(page), "No errors");
    await subscribe(early.slice(0, 200));
    await shows(row(page, "ModifiedDecider"), /^ ?200 ModifiedDecider/);
    await subscribe(early.slice(200));
    await shows(row(page, "ModifiedDecider"), /^ ?490 ModifiedDecider.*faulty-release/);
    await shows(main(page), /\b0 of 490 replay cleanly on the agents now connected 490 would stop again/);
  });

  await t.test("the error's page shows both steps, and the fix", async () => {
    await row(page, "ModifiedDecider").getByRole("link").click();
    const comparison = page.getByRole("table", { name: "Recorded and new steps" });
    await shows(
      comparison,
      /1 SendEmail SendEmail 2 ScoreLead ScoreLead 3 Wait for Subscribed or OptedOut .* AddToCrm/,
    );
    await shows(card(page, "Cause"), /changes\.js:\d+/);
    await shows(card(page, "Cause"), /Version\(name, \[V1, V2\]\).*pawl-agent --boot boot.js --check/);
    await shows(card(page, "Instances"), "early-489@example.com");
  });

  await t.test("the dry run follows the agents, and Retry all finishes every stuck instance", async () => {
    await goTo(page, "Errors");
    await release("fixed");
    await shows(main(page), "490 of 490 replay cleanly on the agents now connected");
    assert.deepEqual(await countsOf(server, WORKFLOW), { running: 10, stuck: 490 });
    await button(page, "Retry all").click();
    await shows(page.getByRole("dialog"), /490 instances.*490 of 490 replay cleanly/);
    await confirm(page, "Retry 490 errors");
    await shows(main(page), "No errors");
    await shows(card(page, "Jobs"), /Retry 490 errors.*Completed/);
  });

  await t.test("the Workflows page shows instances start and complete", async () => {
    await goTo(page, "Workflows");
    await shows(row(page, WORKFLOW), /3 versions 10 0 0 490 0 0/);
    await signUp(fresh);
    await shows(row(page, WORKFLOW), /3 versions 30 0 0 490 0 0/);
    await subscribe(late);
    await shows(row(page, WORKFLOW), /3 versions 20 0 0 500 0 0/);
    await shows(card(page, "Throughput"), "Started 520 Completed 500 Errors 490");
  });

  await t.test("the versions say which code can go", async () => {
    await page.getByRole("link", { name: WORKFLOW }).click();
    await shows(row(card(page, "Versions"), "_v1"), "Safe to delete 1 0 0 0 0 490");
    await shows(row(card(page, "Versions"), "_faulty"), "Safe to delete 1 0 0 0 0 10");
    await shows(row(card(page, "Versions"), "_v2"), "Current 1 20 20 0 0 0");
    await shows(card(page, "Completions"), `${WORKFLOW}_v1 490`);
    await subscribe(fresh);
    await shows(main(page), "Running 0 Stuck 0 Paused 0 Completed 520");
  });

  await t.test("an instance that began on the faulty release says which version it took", async () => {
    await goTo(page, "Instances");
    await page.getByLabel("Id or key").fill(lateId);
    await button(page, "Find").click();
    await shows(timeline(page), `Took version ${WORKFLOW}_faulty`);
    assert.equal(loads, 0);
  });

  await t.test("no task ran twice", async () => {
    const runs = () => agents.flatMap(({ stdout }) => stdout.split("\n").filter(Boolean));
    const expected = early.length * 3 + (late.length + fresh.length) * 4;
    await until(() => runs().length >= expected);
    assert.equal(runs().length, expected);
    assert.equal(new Set(runs()).size, expected);
  });
});
