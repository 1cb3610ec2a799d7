import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { freshSpace, start, steer } from "../support/shortcuts.mjs";
import { AWAIT_GO, begin, complete, raiseMany, serveAs, startMany } from "./turns.mjs";

const server = await startServer({ after });

async function allOpen(peer, betweenPages = () => {}) {
  const found = [];
  for (let cursor = null; ; await betweenPages(found)) {
    const [instances, next] = await peer.call("open", cursor);
    found.push(...instances);
    if ((cursor = next) === null) return found;
  }
}

test("open lists the namespace's running, stuck and paused workflows with their versions", async (t) => {
  const api = freshSpace(server);
  const agent = await serveAs(t, api, { workflows: { W: ["V1"] } });
  assert.deepEqual(await agent.call("open"), [[], null, 0]);
  const running = await begin(agent, "W", [AWAIT_GO], "V1");
  await begin(agent, "W", [complete()], "V1");
  const [stuck] = await raiseMany(t, api, "Broken", 1);
  const paused = await steer(api, await agent.start("Idle"), "pause");
  await agent.startTask("T");
  await start(freshSpace(server), "W");
  const expected = [
    [running, "W", "V1"],
    [stuck, "Broken", null],
    [paused.id, "Idle", null],
  ];
  assert.deepEqual((await allOpen(agent)).sort(), expected.sort());
  assert.equal((await agent.call("open"))[2], 3);
  for (const cursor of ["nonsense", true, []]) assert.equal((await agent.request("open", cursor)).status, 400);
});

test("the pages of open have each instance once, even if its state changes between them", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  const ids = await startMany(peer, "W", 2500);
  let pages = 1;
  const found = await allOpen(peer, async (read) => {
    pages++;
    const known = new Set(read.map(([id]) => id));
    for (const id of [read.at(-1)[0], ids.find((other) => !known.has(other)) ?? ids[0]]) await steer(api, id, "pause");
  });
  assert.ok(pages > 1);
  assert.deepEqual(found.map(([id]) => id).sort(), ids.sort());
});
