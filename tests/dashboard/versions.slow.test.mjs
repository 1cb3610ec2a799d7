import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startAgent, startServer } from "../support/index.mjs";
import { freshSpace, start } from "../support/shortcuts.mjs";
import { button, card, confirm, goTo, main, openPage, row, shows, startBrowser, timeline } from "./browser.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

/** Opens an instance that began on one release, and is stuck on the next. */
async function stuckBetween(t, first, second) {
  const api = freshSpace(server);
  const release = (name) =>
    startAgent(t, api, new URL("releases.mjs", import.meta.url), { args: ["--build", name], env: { RELEASE: name } });
  const agent = await release(first);
  const { id } = await start(api, "Signup");
  await api.untilInstance(id, ({ waitingFor }) => waitingFor[0]?.type === "event");
  await agent.stop();
  await release(second);
  await api.post("/v1/events", { instance: id, name: "Go" });
  await api.untilInstance(id, "stuck");
  return { api, id, page: await openPage(t, browser, api, `/instances/${id}`) };
}

test("an instance that fits no version names its build, and where to add it", async (t) => {
  const { page } = await stuckBetween(t, "plain", "versioned");
  const incident = card(page, "ModifiedDecider");
  await shows(incident, /began on build plain, .* fits none of Signup_a, Signup_b\./);
  await shows(incident, '// "Signup_a" // restored (new) // "Signup_b"');
  assert.doesNotMatch(await incident.innerText(), /V1, V2/);
});

test("an edited version is to be put back, and both steps are in words", async (t) => {
  const { page } = await stuckBetween(t, "versioned", "edited");
  await shows(card(page, "ModifiedDecider"), /version Signup_b was edited.*Put the code of Signup_b back as it was/);
  await shows(
    page.getByRole("table", { name: "Recorded and new steps" }),
    'SendWelcomeEmail {"email": "ada.lovelace@example.com"} Wait for Confirmed at most 3 days',
  );
  await goTo(page, "Errors");
  await shows(row(page, "ModifiedDecider"), "in Signup_b At step 1");
  await shows(main(page), "1 would stop again with ModifiedDecider on build edited");
});

test("a restart names its version, and can take another", async (t) => {
  const { api, id, page } = await stuckBetween(t, "versioned", "edited");
  await timeline(page).getByText("Wait for Go").click();
  await button(page, "Restart from here").click();
  await shows(page.getByRole("dialog"), "It goes on with version Signup_b");
  await page.getByRole("dialog").getByLabel("Version").selectOption("Signup_a");
  await shows(page.getByRole("dialog"), "It goes on with version Signup_a");
  await confirm(page, "Restart");
  assert.equal((await api.untilInstance(id, "completed")).version, "Signup_a");
  await shows(timeline(page), "Restarted from step 2 on version Signup_a");
});
