import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { startServer, until } from "../support/index.mjs";
import { addVariable, button, card, confirm, main, openPage, row, shows, startBrowser } from "./browser.mjs";
import { branches, CLAIM, PAYMENT } from "./models.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

/** Camunda's API answers 500 for a broken constraint, and for the variables of a task that has just ended. */
const REFUSALS = /status of (404|500)/;

const lists = (page, wanted) =>
  until(async () => {
    assert.deepEqual(await main(page).getByRole("row").getByRole("link").allInnerTexts(), wanted);
    return true;
  });

test("a person claims a task and fills in its form, with the server's errors beside the fields", async (t) => {
  const camunda = Camunda.fresh(server);
  const options = { tolerate: REFUSALS, timezoneId: "Europe/Berlin" };
  const page = await openPage(t, browser, camunda.api, "/tasks", options);
  await shows(main(page), "No tasks");
  const { id } = await camunda.run([CLAIM, PAYMENT], { amount: 900 }, { businessKey: "claim-1" });
  await row(page, "claim · claim-1").getByRole("link").click();
  await shows(main(page), /Check the photos.*Candidate groups adjusters.*Claim this task/);
  assert.equal(await page.getByLabel("Payout").isDisabled(), true);
  await button(page, "Claim").click();
  await confirm(page, "Claim", { "Your name": "ada" });
  await page.reload();

  assert.equal(await page.getByLabel("Payout").inputValue(), "900");
  await page.getByLabel("Approved").check();
  await page.getByLabel("Pay on").fill("2031-03-04");
  await page.getByLabel("Method").selectOption({ label: "Cheque" });
  await page.getByLabel("Reason").fill("A reason that is far too long");
  await button(page, "Complete").click();
  await shows(card(page, "Form"), "Reason This must be at most 20 characters. Pay on");
  await page.getByLabel("Reason").fill("Fair");
  await page.getByLabel("Payout").fill("5000");
  await button(page, "Complete").click();
  await shows(card(page, "Form"), "Payout This must be less than 5000. Reason Required");
  await page.getByLabel("Payout").fill("850");
  await button(page, "Complete").click();
  await lists(page, Array(3).fill("Take a photo"));
  const { payOn, ...others } = await camunda.variables(id);
  assert.deepEqual(others, { amount: 900, approved: true, payout: 850, reason: "Fair", method: "cheque" });
  assert.equal(new Date(payOn).toISOString(), "2031-03-03T23:00:00.000Z");
});

test("a task with no form takes any variables, and one that someone else ends says so", async (t) => {
  const camunda = Camunda.fresh(server);
  const tasks = ["first", "second"].map((id) => bpmn.userTask(id, { "camunda:assignee": "ada" }));
  const { id } = await camunda.run(bpmn.straight("p", ...tasks));
  const page = await openPage(t, browser, camunda.api, "/tasks?whose=mine", { tolerate: REFUSALS });
  await button(page, "Say who you are").first().click();
  await confirm(page, "Save", { "Your name": "ada" });
  await page.getByRole("link", { name: "first" }).click();
  await addVariable(page, "ratio", "Double", "0.5");
  await addVariable(page, "extra", "Json", "{a}");
  await button(page, "Complete").click();
  await shows(page.getByRole("alert"), "The value of extra is not valid JSON");
  await button(page, "Remove this variable").last().click();
  await button(page, "Complete").click();
  await page.getByRole("link", { name: "second" }).click();
  assert.deepEqual(await camunda.variables(id), { ratio: 0.5 });
  await button(page, "Complete").waitFor();
  await camunda.complete(id, "second");
  await shows(main(page), "This task is not open");
});

test("tasks are filtered, sorted, claimed, given up and paged", async (t) => {
  const camunda = Camunda.fresh(server);
  const run = (key, attributes, ...more) =>
    camunda.run(bpmn.straight(key, bpmn.userTask(`${key}-task`, attributes, more)));
  await run("late", {
    "camunda:dueDate": "2001-01-01T00:00:00",
    "camunda:candidateGroups": "sales",
    "camunda:priority": 60,
  });
  await run("urgent", { "camunda:priority": 90, "camunda:assignee": "bob", "camunda:candidateGroups": "sales" });
  await run("soon", { "camunda:dueDate": "P1D" });
  const page = await openPage(t, browser, camunda.api, "/tasks?order=priority");
  await lists(page, ["urgent-task", "late-task", "soon-task"]);
  await shows(row(page, "late-task"), "Overdue");
  await page.getByLabel("Order").selectOption("due");
  await lists(page, ["late-task", "soon-task"]);
  await page.getByLabel("Order").selectOption("priority");
  await page.getByLabel("Candidate group").fill("sales");
  await button(page, "Find").click();
  await lists(page, ["urgent-task", "late-task"]);
  await button(row(page, "urgent-task"), "Unclaim").click();
  await confirm(page, "Unclaim");
  await button(row(page, "late-task"), "Claim").click();
  await confirm(page, "Claim", { "Your name": "ada" });
  await button(page, "Unassigned").click();
  await lists(page, ["urgent-task"]);
  await button(page, "Mine").click();
  await lists(page, ["late-task"]);
  await button(page, "Unclaim").click();
  await page.getByRole("link", { name: "Show all tasks" }).click();

  await run("many", {}, branches(52));
  await page.getByLabel("Process").selectOption("many");
  await page.getByRole("link", { name: "Next page" }).click();
  await lists(page, ["many-task", "many-task"]);
});
