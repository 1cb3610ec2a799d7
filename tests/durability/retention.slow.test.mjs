import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gunzipSync } from "node:zlib";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { startSqliteServer, tempDir, until } from "../support/index.mjs";
import { assertCopies, assertMirrored, emptyStores, mirrorArgs } from "../support/mirror.mjs";
import { connect } from "../support/peer.mjs";
import { archived, erase, exists, finished, setRule, untilEmpty } from "../support/retention.mjs";
import { pluck, range } from "../support/shortcuts.mjs";

const FORMATS = new URL("formats/", import.meta.url);

async function assertSound(t, server) {
  await server.stop();
  return assertCopies([`sqlite:${server.path}`], await emptyStores(t, "sqlite"));
}

describe("sweeping", { concurrency: true }, () => {
  test("a crash loses no instance that is to be archived", async (t) => {
    const folder = tempDir(t);
    const server = await startSqliteServer(t, { args: ["--archive", folder] });
    const client = await connect(t, server);
    const keys = range(1500).map((index) => `k${index % 500}`);
    await Promise.all(
      client.batch(
        keys.flatMap((key, index) => [
          ["start", `start-${index}`, "Order", key, String(index)],
          ["control", `kill-${index}`, "Order", key, "kill"],
        ]),
      ),
    );
    const ids = pluck(await server.list("/v1/instances?state=killed"), "id");
    assert.equal(ids.length, keys.length);
    await setRule(server, { keep: 0, archive: true });
    await until(() => readdirSync(folder).length > 0);
    await server.restart({ crash: true });
    await until(async () => (await server.metric("retention_removed_total")) > 0 || !(await exists(server, ids[0])));
    await server.restart({ crash: true });
    await untilEmpty(server, "/v1/instances");
    assert.deepEqual(new Set(pluck(archived(folder), "id")), new Set(ids));
    await assertSound(t, server);
  });

  test("a stub has no key, in whatever order its runs have gone", async (t) => {
    const server = await startSqliteServer(t);
    const key = "somebody@example.org";
    const ids = [await finished(server, "Order", { key }), await finished(server, "Order", { key })];
    for (const id of ids.reverse()) await erase(server, id);
    await server.stop();
    const query = `SELECT count(*) > 0, sum(instr(bytes, CAST('${key}' AS BLOB))) FROM parts`;
    assert.equal(execFileSync("sqlite3", [server.path, query], { encoding: "utf8" }), "1|0\n");
  });

  test("the index of a removed process's receipts is mirrored, and goes with its stub", async (t) => {
    const args = ["--keep-receipts", "1", ...mirrorArgs(await emptyStores(t, "sqlite"))];
    const server = await startSqliteServer(t, { args });
    const camunda = new Camunda(server);
    const model = bpmn.straight("order", bpmn.intermediateCatchEvent("wait", bpmn.message("Paid")));
    const { id } = await camunda.run(model, {}, { businessKey: "o-1" });
    const message = { messageName: "Paid", businessKey: "o-1" };
    const send = async () => (await camunda.request("POST", "/message", message, { "idempotency-key": "a" })).status;
    assert.equal(await send(), 204);
    await erase(server, id);
    await assertMirrored(server);
    await until(async () => (await send()) === 400);
    await assertMirrored(server);
  });

  test("--keep-all gives the time to overrule a model", async (t) => {
    const held = await startSqliteServer(t, { args: ["--keep-all"] });
    const start = async (key) => {
      const model = bpmn.straight(key).replace("<process ", '<process camunda:historyTimeToLive="0" ');
      return (await new Camunda(held).run(model)).id;
    };
    const [kept, removed] = [await start("kept"), await start("removed")];
    assert.match((await held.get("/v1/retention")).problem, /--keep-all/);
    await setRule(held, { workflow: "kept", keep: null });
    await held.stop();
    const server = await startSqliteServer(t, { path: held.path });
    await until(async () => !(await exists(server, removed)));
    assert.ok(await exists(server, kept));
  });

  // The store in tokens/ has no instances to remove.
  const hasInstances = (file) => file.endsWith(".db.gz") && !file.startsWith("tokens/");
  for (const name of readdirSync(FORMATS, { recursive: true }).filter(hasInstances)) {
    test(`all in the store ${name} can be removed`, async (t) => {
      const path = join(tempDir(t), "pawl.db");
      writeFileSync(path, gunzipSync(readFileSync(new URL(name, FORMATS))));
      const server = await startSqliteServer(t, { path, args: ["--keep-receipts", "0"] });
      await setRule(server, { keep: 0 });
      for (const { name: workflow } of await server.list("/v1/workflows")) await setRule(server, { workflow, keep: 0 });
      for (const { id } of await server.list("/v1/instances")) await server.request("POST", `/v1/instances/${id}/kill`);
      for (const list of ["/v1/instances", "/v1/events?state=undeliverable"]) await untilEmpty(server, list);
      await assertSound(t, server);
    });
  }
});
