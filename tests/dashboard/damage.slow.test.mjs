import assert from "node:assert/strict";
import { test } from "node:test";
import { sql, through } from "../backup/support.mjs";
import { startSqliteServer } from "../support/index.mjs";
import { refused, start, tryGet } from "../support/shortcuts.mjs";
import { button, card, main, openPage, shows, startBrowser, visit } from "./browser.mjs";

test("a damaged record is explained with its way out, and no retry is offered", async (t) => {
  const server = await startSqliteServer(t);
  const { id } = await start(server, "Order");
  await server.stop();
  sql(server.path, "UPDATE parts SET bytes = x'c1'");
  await server.start();
  await refused(tryGet(server, `/v1/instances/${id}`), 500, "damaged");
  const page = await openPage(t, await startBrowser(t), server, "/errors");
  const explains = async (text) => {
    await shows(main(page), text);
    await button(main(page), "Check again").first().waitFor();
    assert.equal(await main(page).getByRole("button", { name: /Retry/ }).count(), 0);
    assert.doesNotMatch(await main(page).innerText(), /Dry run|can be retried|unharmed/);
  };
  await explains("DamagedRecord in pawl.damaged");
  await main(page)
    .getByRole("link", { name: /^DamagedRecord/ })
    .click();
  await explains(new RegExp(`an instance of Order, ${id}.*No retry mends it.*pawl restore.*pawl discard`));
  await card(page, "Cause").getByRole("link", { name: "Latest instance" }).click();
  await explains("All instances with this error");

  await through(server).text("discard", id);
  await visit(page, server, "/errors");
  await button(main(page), "Check again").click();
  await shows(main(page), "No errors");
});
