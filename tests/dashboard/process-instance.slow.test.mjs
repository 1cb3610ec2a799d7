import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import {
  addVariable,
  button,
  card,
  confirm,
  diagram,
  goTo,
  main,
  marked,
  openPage,
  row,
  shape,
  shows,
  startBrowser,
  timeline,
  visit,
} from "./browser.mjs";
import { branches, CLAIM, PAYMENT, PRICING, serve } from "./models.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);
const { chain } = bpmn;

async function opened(t, files, variables, options) {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(files, variables);
  const page = await openPage(t, browser, camunda.api, `/instances/${id}`, options);
  await diagram(page);
  return { camunda, id, page };
}

test("the path follows an instance to its end, through a called process", async (t) => {
  const { camunda, id, page } = await opened(t, [CLAIM, PAYMENT], { amount: 500 });
  await shows(
    card(page, "Waiting for"),
    /A timer Fires in (6 d|7 d).*at A week.*The user task Review the claim Nobody/,
  );
  await camunda.complete(id, "review");
  await camunda.post(`/task/${(await camunda.tasks(id))[0].id}/complete`);
  await serve(camunda, "transfer", "failure", { errorMessage: "No funds", retries: 0 });
  await marked(page, "photo", "active", ["2 active", "1 done"]);
  await marked(page, "pay", "stuck", ["1 active", "1 stuck"]);
  for (const flow of ["size-review", "fork-pay", "fork-evidence", "collect-photo"]) await marked(page, flow, "taken");
  await marked(page, "size-merge", undefined);

  await row(card(page, "Called processes"), "Stuck").getByRole("link").click();
  await marked(page, "transfer", "stuck", ["1 active", "1 stuck"]);
  const incident = card(page, "TaskFailed at Transfer money");
  assert.deepEqual(await incident.getByRole("button").allInnerTexts(), ["Skip", "Retry"]);
  await button(incident, "Retry").click();
  await marked(page, "transfer", "active", ["1 active"]);
  await serve(camunda, "transfer");
  await marked(page, "transfer", "done");
  await page.getByRole("navigation", { name: "Callers" }).getByRole("link").click();

  for (const task of await camunda.tasks(id)) await camunda.post(`/task/${task.id}/complete`);
  await shows(card(page, "Waiting for"), "The message Signed");
  await timeline(page).getByText("Review the claim").click();
  await shows(card(page, "Details"), /User task created.*Activity completed/);
  assert.equal(await button(page, "Restart from here").count(), 0);
  await button(page, "Send message").click();
  await confirm(page, "Send", { Variables: '{"signer": "Ada"}' });
  await marked(page, "end", "done");
  await marked(page, "photo", "done", ["3 done"]);
  await shows(row(card(page, "Variables"), "signer"), "String Ada");
  assert.equal(await card(page, "Variables").getByRole("button").count(), 0);
});

test("a loop is counted, and a kill shows where it struck", async (t) => {
  const { camunda, id, page } = await opened(
    t,
    bpmn.model("p", chain(bpmn.startEvent("start"), bpmn.userTask("ask"), "ask")),
  );
  await marked(page, "ask-ask", undefined);
  await camunda.complete(id, "ask");
  await camunda.complete(id, "ask");
  await marked(page, "ask", "active", ["1 active", "2 done"]);
  await marked(page, "ask-ask", "taken");
  await camunda.api.post(`/v1/instances/${id}/kill`);
  await marked(page, "ask", "cancelled", ["2 done"]);
});

test("a failed expression is mended with a variable, and its dry run needs no agent", async (t) => {
  const { camunda, id, page } = await opened(t, PRICING);
  await marked(page, "price", "stuck", ["1 active", "1 stuck"]);
  await goTo(page, "Errors");
  await shows(main(page), /1 of 1 can be retried now.*ProcessError in pricing, version 1/);
  await visit(page, camunda.api, `/instances/${id}`);
  const incident = card(page, "ProcessError at Work out the price");
  await shows(incident, /Cannot resolve identifier 'rate'.*Correct its variables/);
  await button(card(page, "Variables"), "Add").click();
  await page.getByRole("dialog").getByLabel("Type").selectOption("Integer");
  await confirm(page, "Save", { Name: "rate", Value: "21" });
  await button(incident, "Retry").click();
  await shows(row(card(page, "Variables"), "price"), "Long 42");
});

test("variables are changed and removed in their own scopes", async (t) => {
  const input = bpmn.extensions(
    tag("camunda:inputOutput", {}, tag("camunda:inputParameter", { name: "note" }, "inner")),
  );
  const model = bpmn.straight("p", bpmn.userTask("work", { name: "Work" }, input));
  const variables = { note: "outer", "a/../b": 1, count: 1, list: [1] };
  const { camunda, id, page } = await opened(t, model, variables, { tolerate: /status of 400/ });
  const table = card(page, "Variables");
  await button(row(table, "inner"), "Change").click();
  await confirm(page, "Save", { Value: "changed" });
  await shows(row(table, "changed"), "note Work String");
  await button(row(table, "count"), "Change").click();
  await page.getByRole("dialog").getByLabel("Value").fill("many");
  await button(page, "Save").click();
  await shows(page.getByRole("dialog").getByRole("alert"), /count.*Integer/);
  await confirm(page, "Save", { Value: "2" });
  await button(row(table, "list"), "Change").click();
  await confirm(page, "Save", { Value: "[1, 2]" });
  await button(row(table, "a/../b"), "Remove").click();
  await confirm(page, "Remove");
  await shows(timeline(page), "Removed a/../b");
  assert.deepEqual(await camunda.variables(id), { note: "outer", count: 2, list: [1, 2] });
});

test("an instance is moved, and cancelling its last element says that it ends", async (t) => {
  const { camunda, id, page } = await opened(t, [CLAIM, PAYMENT], { amount: 500 });
  await shape(page, "photo").click();
  await button(page, "Start before").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Review the claim").check();
  await addVariable(dialog, "moved", "Boolean", "true");
  await confirm(page, "Start");
  await marked(page, "review", "cancelled");
  await marked(page, "photo", "active", ["3 active"]);
  assert.equal((await camunda.variables(id)).moved, true);
  await button(page, "Cancel here").click();
  await shows(dialog, /removes 3 tokens.*ends for good/);
  await confirm(page, "End the instance");
  await camunda.api.untilInstance(id, "killed");
  await marked(page, "photo", "cancelled");
});

test("a migration's plan is checked, corrected and carried out, for one instance and for all", async (t) => {
  const version = (id) => bpmn.straight("p", bpmn.userTask(id), bpmn.userTask("many", branches(2)));
  const { camunda, id, page } = await opened(t, version("old"), {}, { tolerate: /status of 400/ });
  const [other, third] = [await camunda.start("p"), await camunda.start("p")];
  await camunda.deploy(version("new"));
  await button(page, "Migrate").click();
  const dialog = page.getByRole("dialog");
  await shows(dialog, "goes nowhere: old");
  await button(dialog, "Migrate 1 instance").click();
  await shows(dialog.getByRole("alert"), /Nothing was migrated.*no migration instruction/);
  await dialog.getByLabel("old (user task, active)").selectOption("many");
  await shows(dialog, /multi-instance.*1 invalid instruction/);
  await dialog.getByLabel("old (user task, active)").selectOption("new");
  await shows(dialog, "The plan is valid");
  await confirm(page, "Migrate 1 instance");
  await marked(page, "new", "active", ["1 active"]);
  await shows(timeline(page), "Migrated to p, version 2");

  await visit(page, camunda.api, `/workflows?name=p&definition=${other.definitionId}`);
  await button(page, "Migrate all").click();
  await dialog.getByLabel("old (user task, active)").selectOption("new");
  await shows(dialog, "The plan is valid");
  await confirm(page, "Migrate 2 instances");
  const moved = await camunda.get("/task", { taskDefinitionKey: "new" });
  assert.deepEqual(pluck(moved, "processInstanceId").sort(), [id, other.id, third.id].sort());
});

test("ten thousand branches are counted, and few of them are drawn", async (t) => {
  const { camunda, page } = await opened(t, bpmn.straight("p", bpmn.external("work", "work", branches(10_000))));
  await marked(page, "work", "active", ["10,000 active"]);
  await serve(camunda, "work");
  await marked(page, "work", "active", ["9,999 active", "1 done"]);
  await shows(row(card(page, "Variables"), "nrOfCompletedInstances"), "Integer 1");
  assert.ok((await main(page).locator("*").count()) < 2500);
});
