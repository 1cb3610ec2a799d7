// Each PostgreSQL schema that has been released must open, whole, in every later release.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { startAgent, startCluster } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { offline } from "./support.mjs";

const FOLDER = new URL("../durability/formats/postgres/", import.meta.url);

for (const name of readdirSync(FOLDER).filter((file) => file.endsWith(".sql.gz"))) {
  test(`the PostgreSQL store ${name} opens, and all in it goes on`, async (t) => {
    const store = freshStore(await runningDatabase(t, "postgres"));
    const dump = gunzipSync(readFileSync(new URL(name, FOLDER))).toString();
    const input = dump.replaceAll(/\bfrozen\b/g, store.split("schema=")[1]);
    execFileSync("psql", [store.split("?")[0], "--quiet", "--set=ON_ERROR_STOP=1"], { input });
    assert.match(await offline.text("check", "--store", store), /is sound/);
    const server = await startCluster(t, { stores: [store], nodes: 1 });
    assert.deepEqual(pluck(await server.in("late").list("/v1/instances"), "key"), ["late"]);
    await startAgent(t, server, new URL("../boot.mjs", FOLDER));
    await server.post("/v1/events", { name: "Go", data: 10, workflow: "Waiting", key: "long" });
    const [{ id }] = await server.list("/v1/instances?key=long");
    assert.equal((await server.untilInstance(id, "completed")).result, 100_000 + 300 * 301 + 10);
  });
}
