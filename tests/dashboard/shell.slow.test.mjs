// What all pages have in common.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer, until } from "../support/index.mjs";
import { freshSpace, start } from "../support/shortcuts.mjs";
import { button, card, goTo, main, openPage, row, servedSpace, shows, startBrowser, visit } from "./browser.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);

const MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)"><b>&amp;';

for (const workflow of ["__proto__", "../a/b?c=%2F&d#<b>é</b>"]) {
  test(`markup stays text, and the workflow ${workflow} has its pages`, async (t) => {
    const api = await servedSpace(t, server);
    await api.untilInstance((await start(api, workflow, { key: MARKUP, input: MARKUP })).id, "stuck");
    await api.post("/v1/events", { workflow, key: "nobody", name: MARKUP, data: { [MARKUP]: MARKUP } });
    const page = await openPage(t, browser, api, "/agents");
    async function showsAsText(text) {
      await shows(main(page), text);
      assert.equal(await main(page).locator("img, script, b b, a b").count(), 0);
    }

    await showsAsText("<img src=x onerror=alert(1)>");
    await page.getByRole("link", { name: workflow, exact: true }).click();
    await page.reload();
    await showsAsText(`${workflow} 15m`);
    await showsAsText(MARKUP);
    await page.getByRole("link", { name: "Stuck 1" }).click();
    await page.getByRole("link", { name: MARKUP }).click();
    await showsAsText(JSON.stringify(MARKUP));
    assert.equal(await page.title(), `${MARKUP} · Pawl`);
    await page.getByRole("link", { name: "All instances with this error" }).click();
    await shows(card(page, "Instances"), MARKUP);
    await showsAsText(`Error: ${MARKUP}`);
    await goTo(page, "Events");
    await showsAsText(`${MARKUP} for ${workflow}`);
  });
}

test("the keyboard alone finds an instance, reads its steps and kills it", async (t) => {
  const api = await servedSpace(t, server);
  const { id } = await start(api, "Approval", { key: "by-keyboard" });
  await api.untilInstance(id, ({ waitingFor }) => waitingFor[0]?.type === "event");
  const page = await openPage(t, browser, api, "/instances");
  const { keyboard } = page;
  const hasFocus = (target) => target.evaluate((element) => element === document.activeElement);
  async function tabTo(target, key = "Tab") {
    for (let presses = 0; !(await hasFocus(target)); presses++) {
      assert.ok(presses < 30, `${key} never reaches ${target}`);
      await keyboard.press(key);
    }
    assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
  }

  await tabTo(page.getByRole("link", { name: "Skip to content" }));
  await keyboard.press("Enter");
  assert.ok(await hasFocus(main(page)));
  await tabTo(page.getByRole("link", { name: "by-keyboard" }));
  await keyboard.press("Enter");
  await tabTo(page.getByRole("listbox"));
  await keyboard.press("End");
  await shows(card(page, "Details"), "Step 2: Wait for Approved");
  await keyboard.press("Home");
  await shows(card(page, "Details"), /^Started/);

  await tabTo(button(page, "Kill"), "Shift+Tab");
  await keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.ok(await hasFocus(button(page, "Kill")));
  await keyboard.press("Enter");
  await tabTo(button(page.getByRole("dialog"), "Kill"));
  await keyboard.press("Enter");
  await api.untilInstance(id, "killed");
});

test("a chart gives its values to the pointer and to the arrow keys, and its range to the address", async (t) => {
  const api = freshSpace(server);
  await start(api, "Order");
  const page = await openPage(t, browser, api, "/workflows");
  await button(page, "30d").click();
  assert.equal(new URL(page.url()).searchParams.get("range"), "30d");
  await shows(card(page, "Throughput"), /(\w{3} \d+ ){5}Started 1/);
  const chart = page.getByRole("group", { name: "Throughput over time" });
  await chart.hover();
  await shows(chart, "Started 0");
  const middle = await chart.innerText();
  await chart.press("ArrowLeft");
  await until(async () => (await chart.innerText()) !== middle);
});

test("the theme follows the system until one is chosen, and the choice lasts", async (t) => {
  const page = await openPage(t, browser, freshSpace(server), "/", { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const isDark = async () => Number(/\d+/.exec(await background())[0]) < 128;
  assert.ok(await isDark());
  await button(page, "Use the light theme").click();
  await page.reload();
  await page.getByRole("button", { name: "Use the light theme", pressed: true }).waitFor();
  assert.ok(!(await isDark()));
});

test("no page is wider than a phone", async (t) => {
  const api = await servedSpace(t, server);
  const { id } = await start(api, "Payment", { key: "k".repeat(200), input: { total: -1 } });
  const [{ group }] = (await api.untilInstance(id, "stuck")).incidents;
  const page = await openPage(t, browser, api, "/agents", { viewport: { width: 360, height: 740 } });
  const views = ["/", "/workflows", "/workflows?name=Payment", "/errors", `/errors?group=${group}`, "/instances"];
  for (const path of [...views, `/instances/${id}?step=2`, "/agents"]) {
    await visit(page, api, path);
    await shows(main(page), path === "/instances" ? "kkk" : "Payment");
    await page.getByRole("progressbar", { name: "Loading" }).first().waitFor({ state: "hidden" });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
  }
});

test("the namespace is picked from a list, and stays in the address", async (t) => {
  const namespace = "équipe 東京/a&b";
  // Beside a body of bytes, Node sends each character of a header as one byte.
  await server
    .in(Buffer.from(namespace).toString("latin1"))
    .post("/v1/instances", Buffer.from('{"workflow": "Elsewhere"}'));
  const page = await openPage(t, browser, server, "/workflows");
  await shows(main(page), "No workflows yet");
  await page.getByLabel("Namespace").selectOption(namespace);
  await page.getByRole("link", { name: "Elsewhere" }).click();
  await shows(main(page), "Running 1");
  assert.equal(new URL(page.url()).searchParams.get("namespace"), namespace);
});

test("a page says when the server is gone, and catches up when it is back", async (t) => {
  const own = await startServer(t);
  await start(own, "Before");
  const page = await openPage(t, browser, own, "/workflows", { tolerate: /net::ERR_/ });
  await row(page, "Before").waitFor();
  await own.kill();
  await shows(main(page), /The server cannot be reached.*Before/);
  await own.start();
  await start(own, "After");
  await row(page, "After").waitFor();
  await page.getByRole("alert").waitFor({ state: "hidden" });
});

test("a hidden tab closes its stream, and catches up when it is shown", async (t) => {
  const api = freshSpace(server);
  const page = await openPage(t, browser, api, "/workflows");
  await shows(page.getByRole("banner"), "Live");
  // A headless browser never hides a tab.
  const setHidden = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  const closed = page.waitForEvent("requestfailed", (request) => request.url().includes("/v1/live"));
  await setHidden(true);
  await closed;
  await start(api, "Meanwhile");
  await setHidden(false);
  await row(page, "Meanwhile").waitFor();
});

test("a request whose answer was lost is repeated under the same key, and applies once", async (t) => {
  const api = freshSpace(server);
  const { id } = await start(api, "Order");
  const page = await openPage(t, browser, api, `/instances/${id}`, { tolerate: /net::ERR_/ });
  const loseAnswer = (route) => route.fetch().then(() => route.abort());
  await page.route("**/v1/events", loseAnswer, { times: 1 });
  await button(page, "Send event").click();
  await page.getByLabel("Name", { exact: true }).fill("Paid");
  await button(page, "Send").click();
  await shows(page.getByRole("dialog"), "The server cannot be reached");
  await button(page, "Send").click();
  await shows(page.getByRole("status"), "Sent Paid");
  assert.equal((await api.history(id)).filter(({ type }) => type === "EventReceived").length, 1);
});
