import assert from "node:assert/strict";
import { test } from "node:test";
import { completeEach, serveAs, startMany } from "../protocol/turns.mjs";
import { startServer, until } from "../support/index.mjs";
import { countsOf, range } from "../support/shortcuts.mjs";

test("counts and statistics agree with the instances after crashes under load", async (t) => {
  const server = await startServer(t);
  for (const round of range(4)) {
    const agent = await serveAs(t, server, { workflows: { W: ["W"] } });
    const before = (await countsOf(server, "W")).completed ?? 0;
    completeEach(agent);
    const load = (async () => {
      while ((await startMany(agent, "W", 100)).every(Boolean));
    })();
    await until(async () => (await countsOf(server, "W")).completed > before + 300);
    await server.restart({ crash: true });
    await load;

    const instances = await server.list("/v1/instances");
    const completed = instances.filter(({ state }) => state === "completed").length;
    const counts = await countsOf(server, "W");
    const [{ total }] = (await server.get("/v1/stats")).series;
    const expected = [instances.length, completed];
    assert.deepEqual([total.started, total.completed], expected, `round ${round}`);
    assert.deepEqual([(counts.running ?? 0) + counts.completed, counts.completed], expected, `round ${round}`);
  }
});
