import assert from "node:assert/strict";
import { test } from "node:test";
import { seededRandom, startServer } from "../support/index.mjs";
import { countsOf } from "../support/shortcuts.mjs";
import { Journeys, STEPS_PER_JOURNEY } from "./journeys.mjs";

const ROUNDS = 20;
const JOURNEYS_PER_ROUND = 100;

test("2,000 workflows and their children finish rightly while server and agent are killed at random", async (t) => {
  const random = seededRandom(1);
  const server = await startServer(t);
  const journeys = new Journeys(t, server);
  const crashServer = () => server.restart({ crash: true });
  const crashAgent = async () => {
    assert.equal((await journeys.agent.kill()).signal, "SIGKILL", journeys.agent.stderr);
    await journeys.startAgent();
  };
  const crashBoth = () => Promise.all([crashServer(), crashAgent()]);

  await journeys.startAgent();
  for (let round = 0; round < ROUNDS; round++) {
    journeys.launch(JOURNEYS_PER_ROUND);
    await journeys.progress(1 + random.below(JOURNEYS_PER_ROUND * STEPS_PER_JOURNEY));
    await random.pick([crashServer, crashServer, crashAgent, crashBoth])();
  }
  const repeats = await journeys.verify();
  t.diagnostic(`seed ${random.seed}: ${repeats} steps were cut off and ran again`);

  await crashServer();
  for (const workflow of ["Journey", "Leg"])
    assert.deepEqual(await countsOf(server, workflow), { completed: ROUNDS * JOURNEYS_PER_ROUND });
});
