import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { LANGUAGES, PYTHON } from "../conformance/languages.mjs";
import { defer, Process, ROOT, run, startAgent, startServer } from "../support/index.mjs";
import { claim, freshSpace, start } from "../support/shortcuts.mjs";
import { card, diagram, goTo, main, marked, openPage, shows, startBrowser, timeline, visit } from "./browser.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

async function serve(t, api, [command, ...args], env) {
  const agent = new Process(command, args, { env: { ...api.forAgent().env, ...env } });
  defer(t, () => agent.kill());
  await agent.printed(/serving/, "stderr");
  return agent;
}

test("the example's model calls a Node workflow with tasks in Python and C", async (t) => {
  const example = (name) => join(ROOT, "examples/three-languages", name);
  await Promise.all([
    startAgent(t, server, example("workflow.mjs")),
    serve(t, server, [PYTHON, "-m", "pawl.agent", "--boot", example("tariff.py")]),
    serve(t, server, [join(ROOT, "build/asan/c/examples/three-languages/decode")]),
  ]);
  const { code, stderr } = await run(process.execPath, [example("run.mjs")], { env: server.env });
  assert.equal(code, 0, stderr);

  const [{ id }] = await server.list("/v1/instances?workflow=billing&key=grace");
  const page = await openPage(t, browser, server, `/instances/${id}`, { timezoneId: "UTC" });
  await diagram(page);
  for (const element of ["workOut", "review", "billed"]) await marked(page, element, "done");
  const [bill] = await server.list("/v1/instances?workflow=MeterBill&state=completed");
  await visit(page, server, `/instances/${bill.id}`);
  await shows(main(page), /DecodeFrame <53 bytes>.*PriceDays \[\{"start": Jun 1, 2026/);
  assert.equal(await timeline(page).getByText("On agent").count(), 3);
  await goTo(page, "Agents");
  for (const task of ["SendBill", "PriceDays", "DecodeFrame"]) await shows(main(page), task);
});

const ADVICE = {
  python: /python\/boot\.py:\d+.*pawl\.versions\("Edited", \[old_code, new_code\]\).*python -m pawl\.agent/,
  c: /\{"Edited_v1", old_code\}/,
};

for (const [language, advice] of Object.entries(ADVICE)) {
  test(`the fix for a changed workflow is in its own language: ${language}`, async (t) => {
    const api = freshSpace(server);
    const old = await serve(t, api, LANGUAGES[language].agent);
    const { id } = await start(api, "Edited", { input: "task" });
    const gate = await claim(api, "Gate");
    await old.stop();
    await serve(t, api, LANGUAGES[language].agent, { RELEASE: "new" });
    await api.post(`/v1/tasks/${gate.id}/complete`, {});
    const page = await openPage(t, browser, api, `/instances/${id}`);
    await shows(page.getByRole("table", { name: "Recorded and new steps" }), "Double 1 Echo 1");
    await shows(card(page, "ModifiedDecider"), advice);
    assert.doesNotMatch(await card(page, "ModifiedDecider").innerText(), /pawl-agent|module\.exports/);
  });
}
