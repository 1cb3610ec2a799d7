import assert from "node:assert/strict";
import { test } from "node:test";
import { isPaused, switchWorkflow, untilCounts, untilJobsEnd } from "../api/operator.mjs";
import { completeEach, serveAs, startMany } from "../protocol/turns.mjs";
import { startServer, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { countsOf, start } from "../support/shortcuts.mjs";

const COUNT = 8000;

/** Asks for the action, and kills the server as soon as it has reached its first instances. */
async function crashDuring(server, action, state) {
  const asked = switchWorkflow(server, action).catch(() => "cut off");
  await until(async () => (await countsOf(server, "W"))[state] > 0);
  await server.restart({ crash: true });
  await asked;
}

test("a crash during a workflow's pause lets nothing run, and one during its resume leaves nothing paused", async (t) => {
  const server = await startServer(t);
  await startMany(await connect(t, server), "W", COUNT);

  await crashDuring(server, "pause", "paused");
  const agent = await serveAs(t, server, { workflows: { W: ["W"] } });
  completeEach(agent);
  assert.equal(await isPaused(server, "W"), true);
  assert.equal((await start(server, "W")).state, "paused");
  await untilJobsEnd(server);
  assert.deepEqual(await countsOf(server, "W"), { paused: COUNT + 1 });
  await agent.close();

  await crashDuring(server, "resume", "running");
  assert.equal(await isPaused(server, "W"), false);
  completeEach(await serveAs(t, server, { workflows: { W: ["W"] } }));
  await untilCounts(server, { completed: COUNT + 1 });
});
