// Workflows that never end by themselves, or that end their agent.
import assert from "node:assert/strict";
import { test } from "node:test";
import { configure } from "pawl";
import { PAWL_BIN, run, startAgent, startServer, until } from "../support/index.mjs";
import { Fatal, Loop } from "./fixtures/endless.mjs";

const BOOT = new URL("fixtures/endless.mjs", import.meta.url);

test("a key whose workflow dispatches its successor always has an open instance", async (t) => {
  const server = await startServer(t);
  configure({ url: server.url });
  await startAgent(t, server, BOOT);
  const counts = async () => (await server.list("/v1/workflows")).find(({ name }) => name === "Loop").counts;
  const kills = [
    () => Loop.whereId("loop").kill(),
    () => run(PAWL_BIN, ["kill", "--workflow", "Loop", "--key", "loop"], { env: server.env }),
  ];
  for (let round = 0; round < 10; round++) {
    const first = await Loop(7).dispatch({ key: "loop" });
    assert.equal(await first.result(), 7);
    assert.equal((await counts()).running, 1);
    await kills[round % 2]();
    const { running, killed } = await counts();
    assert.deepEqual({ running, killed }, { running: 0, killed: round + 1 });
  }
});

test("code that ends every agent gets an incident, and what was offered with it goes on", async (t) => {
  const server = await startServer(t);
  configure({ url: server.url });
  const runs = [];
  for (const isFatal of [false, true, false]) runs.push(await Fatal(isFatal).dispatch());
  for (let death = 0; death < 6; death++) {
    const agent = await startAgent(t, server, BOOT, { wait: false });
    assert.equal((await agent.exited).code, 3);
  }
  await startAgent(t, server, BOOT);
  assert.deepEqual([await runs[0].result(), await runs[2].result()], ["spared", "spared"]);
  const [incident] = await until(async () => {
    const { incidents } = await server.get(`/v1/instances/${runs[1].id}`);
    return incidents.length > 0 && incidents;
  });
  assert.equal(incident.kind, "WorkflowError");
  assert.match(incident.message, /stopped 6 times in a row/);
});
