import assert from "node:assert/strict";
import { test } from "node:test";
import { begin, complete, raiseMany, serveAs } from "../protocol/turns.mjs";
import { startServer } from "../support/index.mjs";
import { countsOf } from "../support/shortcuts.mjs";

const COUNT = 20_000;

test("other work goes on during a large retry, whose progress never goes back", async (t) => {
  const server = await startServer(t);
  await raiseMany(t, server, "W", COUNT);
  const agent = await serveAs(t, server, { workflows: { Other: ["Other"] } });
  const asked = server.post("/v1/incidents/retry");
  const seen = [];
  for (let job; !job?.finishedAt;) {
    await begin(agent, "Other", [complete()]);
    [job] = await server.list("/v1/jobs");
    if (job) seen.push(job.remaining);
  }
  assert.equal((await asked).matched, COUNT);
  assert.deepEqual(
    seen,
    seen.toSorted((a, b) => b - a),
  );
  assert.ok(new Set(seen).size > 3, `no instance ran from start to end during the retry: ${seen}`);
  assert.deepEqual(await countsOf(server, "W"), { running: COUNT });
});
