// What users have stored must open, whole, in every later release. formats/ has one store of each format.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { startAgent, startServer, tempDir } from "../support/index.mjs";

const FOLDER = new URL("formats/", import.meta.url);

for (const name of readdirSync(FOLDER).filter((file) => file.endsWith(".db.gz"))) {
  test(`the store ${name} opens, and all in it goes on`, async (t) => {
    const path = join(tempDir(t), "pawl.db");
    writeFileSync(path, gunzipSync(readFileSync(new URL(name, FOLDER))));
    const server = await startServer(t, { path });
    const resultOf = async (key) => {
      const [{ id }] = await server.list(`/v1/instances?key=${key}`);
      return (await server.untilInstance(id, "completed")).result;
    };
    const runs = await server.list("/v1/instances?key=again");
    assert.deepEqual(
      runs.map(({ result }) => result),
      [null, 3],
    );
    assert.equal((await server.history(runs[1].id)).at(-1).type, "EventUndeliverable");
    assert.deepEqual((await server.list("/v1/events")).map(({ data }) => data).sort(), [1, 5]);
    const [{ message, build }] = await server.list("/v1/incidents");
    assert.deepEqual([message, build], ["Attempt 1 failed", "first"]);
    await server.post("/v1/instances", { workflow: "Waiting", input: { steps: 0 } }, { "idempotency-key": "once" });
    const workflows = await server.list("/v1/workflows");
    assert.deepEqual(
      workflows.map(({ name: workflow, paused, counts }) => [workflow, paused, counts.running]),
      [
        ["Parent", false, 1],
        ["Stuck", true, 0],
        ["Waiting", false, 4],
      ],
    );

    await startAgent(t, server, new URL("boot.mjs", FOLDER));
    await server.post("/v1/workflows/resume", { workflow: "Stuck" });
    await server.post("/v1/incidents/retry", {});
    for (const key of ["again", "long", "child"]) {
      await server.post("/v1/events", { name: "Go", data: 10, workflow: "Waiting", key });
    }
    const results = await Promise.all(["again", "long", "parent", "stuck"].map(resultOf));
    assert.deepEqual(results, [16, 100_000 + 300 * 301 + 10, 12, "mended"]);
  });
}
