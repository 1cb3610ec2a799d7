import assert from "node:assert/strict";
import { test } from "node:test";
import { seededRandom } from "../support/index.mjs";
import { refused, tryPost } from "../support/shortcuts.mjs";
import { startOnFaultyDisk } from "./faulty-disk.mjs";
import { Journeys } from "./journeys.mjs";

test("workflows finish rightly, and no step runs twice, while the disk fails again and again", async (t) => {
  const random = seededRandom(1);
  t.diagnostic(`seed ${random.seed}`);
  const { server, disk } = await startOnFaultyDisk(t);
  const journeys = new Journeys(t, server);
  await journeys.startAgent();
  for (let round = 0; round < 12; round++) {
    journeys.launch(40);
    await journeys.progress(1 + random.below(150));
    disk.suffer(random.pick(["full", "sync-fails"]));
    await refused(tryPost(server, "/v1/instances", { workflow: "Probe" }), 503, "storage");
    const crashes = round % 4 === 3;
    if (crashes) await server.kill();
    disk.recover();
    if (crashes) await server.start();
  }
  assert.equal(await journeys.verify(), 0);
});
