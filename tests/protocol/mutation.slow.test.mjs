import assert from "node:assert/strict";
import { test } from "node:test";
import { seededRandom, startServer } from "../support/index.mjs";
import { connect, connectAgent, pack } from "../support/peer.mjs";
import { UNKNOWN_ID, pluck, range } from "../support/shortcuts.mjs";

const ROUNDS = 2500;
const ODD_VALUES = [null, true, false, 0, 1, 2, -1, 0.5, 1e300, NaN, -Infinity, 2n ** 63n - 1n, -(2n ** 63n), 2 ** 32]
  .concat(["", "1", "W", "{", "\0", "\x1f", "[]", "x".repeat(2000), "cancel", "wait", "child", "send", UNKNOWN_ID])
  .concat([[], [[]], [null], {}, { a: 1 }, Buffer.from("bytes")]);

const COMMANDS = [
  ["task", "T", null, "1", null, { timeout: 60000, attempts: 3, delay: 1, factor: 2, maxDelay: 10, jitter: 0.5 }],
  ["wait", null, null, '{"events":["E"],"time":[["days",1],["at","8:30"]]}', null, { zone: "Asia/Tokyo", since: 1 }],
  ["child", "Child", "c", "2"],
  ["dispatch", "T", null, "3", null, { atMostOnce: true }],
  ["spawn", "Child", null, "4"],
  ["send", "E", "k", "5", "Other"],
  ["kill", null, UNKNOWN_ID],
  ["cancel", null, null, "2"],
  ["complete", null, null, "6"],
];

/** Valid requests, without their numbers, about a new workflow and a running task. */
function requestsAbout(id, task) {
  const decide = ["decide", id, 0, 1, "W", true, [], COMMANDS, "a note"];
  return [
    ["start", `new-${id}`, "W", id, '{"a":1}'],
    ["startTask", `task-${id}`, "Idle", "1", COMMANDS[0][5]],
    ["send", "a", "W", id, "E", "[1]", ["2"]],
    ["control", "b", null, id, "pause"],
    ["get", null, id],
    ["history", id, 0],
    ["pulse", "someone"],
    ["open", null],
    ["rehearsed", [null, ["ModifiedDecider", "message"]]],
    ["serve", { agent: "a", name: "n", workflows: { X: ["X"] }, tasks: { Y: { timeout: 1 } }, holding: [task] }],
    ["complete", ...task, '"done"'],
    ["reject", ...task, '{"name":"E","message":"m"}'],
    ["fail", ...task, "message", "stack", 5],
    ["limit", ...task, 1000],
    ["release", ...task],
    ["raise", id, 0, "ModifiedDecider", "message", "stack", '{"step":1}'],
    ["decide", id, 0, 1, null, false, [1, [1, 1]], []],
    ...Array(8).fill(decide),
  ];
}

function mutateValue(value, random) {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
  if (keys.length === 0 || random.below(12) === 0) return random.pick(ODD_VALUES);
  const nested = keys.filter((key) => value[key] instanceof Object);
  const key = random.pick(nested.length > 0 && random.below(2) === 0 ? nested : keys);
  return Object.assign(Array.isArray(value) ? [] : {}, value, { [key]: mutateValue(value[key], random) });
}

function mutateBytes(frame, random) {
  for (let left = random.below(3); left >= 0; left--) frame[random.below(frame.length)] = random.below(256);
  return random.below(10) === 0 ? frame.subarray(0, random.below(frame.length)) : frame;
}

test("the server outlives mutated frames, and can read back all that they stored", async (t) => {
  const random = seededRandom(1);
  t.diagnostic(`seed ${random.seed}`);
  const server = await startServer(t);
  const steady = await connectAgent(t, server, { tasks: ["Held"], credit: ROUNDS });
  const ids = await Promise.all(range(ROUNDS).map(() => steady.start("W")));
  await Promise.all(range(ROUNDS).map(() => steady.startTask("Held")));

  const answers = new Set();
  let peer;
  for (const id of ids) {
    const [name, ...fields] = random.pick(requestsAbout(id, (await steady.takeTask()).ref));
    if (name === "serve" || !peer) {
      await peer?.close();
      peer = await (name === "serve" ? connect(t, server) : connectAgent(t, server, { pulses: false }));
    }
    const message = [name, 1e9, ...fields];
    peer.socket.send(random.below(4) ? pack([mutateValue(message, random)]) : mutateBytes(pack([message]), random));
    const { code } = await peer.request("get", null, id);
    for (const [kind, , status] of peer.inbox.splice(0)) answers.add(kind === "error" ? status : kind);
    if (code === "closed" || name === "serve") peer = undefined;
  }
  for (const answer of ["ok", 400, 404, 409]) assert.ok(answers.has(answer), `no frame got ${answer}`);
  assert.ok(!answers.has(500) && !answers.has(503));

  await server.restart();
  const listed = new Set(pluck(await server.list("/v1/instances"), "id"));
  assert.ok(ids.every((id) => listed.has(id)));
  for (const path of ["/v1/instances?kind=task", "/v1/incidents", "/v1/events"])
    assert.ok((await server.list(path)).length > 0, path);
  const reader = await connect(t, server);
  await Promise.all(ids.map((id) => reader.call("history", id)));
});
