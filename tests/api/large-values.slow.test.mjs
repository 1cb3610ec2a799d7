import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { MIB, claim, jsonOfSize, range, refused, show, start, tryPost } from "../support/shortcuts.mjs";

test("a 16 MiB value goes from a start through a task and an event to the result, and survives a crash", async (t) => {
  const server = await startServer(t);
  const text = randomBytes(12 * MIB).toString("base64");
  const json = JSON.stringify(text);
  const agent = await connectAgent(t, server, { workflows: ["W"] });
  const { id } = await start(server, "W", { input: text });
  const turn = await agent.takeTurn();
  const [[first]] = await agent.call("history", id, null);
  assert.ok(first[2] === json);
  await agent.decide(turn, [
    ["task", "T", null, json],
    ["wait", null, null, '{"events":["E"]}'],
  ]);
  const task = await claim(server, "T", { lease: 600 });
  assert.ok(task.input === text);
  await server.post(`/v1/tasks/${task.id}/complete`, { result: text });
  await server.post("/v1/events", { name: "E", instance: id, data: text });
  await server.restart({ crash: true });

  const next = await connectAgent(t, server, { workflows: ["W"] });
  for (const step of [1, 2]) {
    const later = await next.takeTurn();
    assert.ok(later.items.some(([kind, ref, , , value]) => kind === "outcome" && ref === step && value === json));
    await next.decide(later, step === 1 ? [] : [["complete", null, null, json]], [step]);
  }
  await server.restart();
  const { input, result } = await show(server, id);
  assert.ok(input === text && result === text);
});

test("a value has at most 32 MiB, and an inbox 256 MiB", async (t) => {
  const server = await startServer(t);
  const send = (size) =>
    tryPost(server, "/v1/events", `{"name":"E","workflow":"W","key":"k","data":${jsonOfSize(size)}}`);
  await refused(send(32 * MIB + 1), 413, "too-large", /data.*32 MiB/);
  for (let count = 0; count < 8; count++) assert.equal((await send(32 * MIB)).status, 202);
  await refused(send(2), 429, "inbox-full", /256 MiB/);
});

test("an inbox has at most 1,000,000 events", async (t) => {
  const server = await startServer(t);
  const peer = await connect(t, server);
  const id = await peer.start("W");
  for (const round of range(200)) {
    const replies = await Promise.all(peer.batch(range(5000).map((n) => ["send", `${round}.${n}`, null, id, "E"])));
    assert.ok(replies.every(({ result }) => result?.[0] === "accepted"));
  }
  await refused(tryPost(server, "/v1/events", { name: "E", instance: id }), 429, "inbox-full", /1000000/);
});
