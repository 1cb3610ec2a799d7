import assert from "node:assert/strict";
import { once } from "node:events";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect, pack } from "../support/peer.mjs";
import { MIB, UNKNOWN_ID, entries, freshSpace, pluck, range } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const hex = (digits) => Buffer.from(digits, "hex");

async function assertClosesFor(t, frame, status, closeStatus) {
  const peer = await connect(t, server);
  peer.socket.send(frame);
  assert.deepEqual((await peer.take("error")).slice(0, 2), [0, status]);
  assert.equal(await peer.closed, closeStatus);
}

const UNREADABLE = {
  "is text": '[["pulse", 1]]',
  "is empty": hex(""),
  "is no array": pack({ pulse: 1 }),
  "is cut short": pack([["pulse", 1]]).subarray(0, -1),
  "has bytes after its end": hex("9090"),
  "has a reserved byte": hex("91c1"),
  "claims four billion messages": hex("ddffffffff"),
  "claims a map of four billion": hex("91dfffffffff"),
  "is nested deeply": hex(`${"91".repeat(100000)}90`),
  "has a message that is no array": pack(["pulse"]),
  "has a message with no name": pack([[1, 1]]),
  "has a request whose number is text": pack([["pulse", "1"]]),
  "gives credit before it serves": pack([["credit", 1, 1]]),
};
for (const [flaw, frame] of Object.entries(UNREADABLE))
  test(`a frame that ${flaw} gets an error and closes the connection`, (t) => assertClosesFor(t, frame, 400, 1002));

test("a frame has at most 128 MiB and 4,000,000 values", async (t) => {
  // [["pulse", 1, nil, PADDING]], whose last field is past those that the server knows.
  const padded = (type, count) => {
    const head = hex(`9194a570756c736501c0${type}${count.toString(16).padStart(8, "0")}`);
    const frame = Buffer.alloc(head.length + count);
    head.copy(frame);
    return frame;
  };
  const peer = await connect(t, server);
  for (const frame of [padded("c6", 128 * MIB - 15), padded("dd", 4000000 - 6)]) {
    peer.socket.send(frame);
    assert.equal((await peer.take("ok"))[0], 1);
  }
  await assertClosesFor(t, padded("c6", 128 * MIB - 14), 413, 1009);
  await assertClosesFor(t, padded("dd", 4000000 - 5), 400, 1002);
});

test("a bad request gets an error of its own, and the rest of its frame applies", async (t) => {
  const peer = await connect(t, freshSpace(server));
  const cases = [
    [["launch"], 400, /no message "launch"/],
    [["start"], 400, /command id/],
    [["start", "a", 5], 400, /workflow's name/],
    [["start", "a", "W", null, "{"], 400, /input is not valid JSON/],
    [["start", "a", "W", null, "[1\0]"], 400, /NUL/],
    [["start", "a", "W", null, ""], 400, /input is not valid JSON/],
    [["start", "a", "W", null, `${"[".repeat(2049)}${"]".repeat(2049)}`], 400, /nested/],
    [["startTask", "a", "T", null, { tries: 2 }], 400, /task option/],
    [["control", "a", "W", "k", "stop"], 400, /action/],
    [["control", "a", "W", "k", "kill"], 404, /key "k"/],
    [["get", null, "nonsense"], 404, /nonsense/],
    [["result", UNKNOWN_ID], 404, /no instance/],
    [["history", UNKNOWN_ID], 404, /no instance/],
    [["complete", UNKNOWN_ID, 0, 1], 400, /step/],
    [["decide", UNKNOWN_ID, 0], 400, /serve first/],
    [["serve", {}], 400, /agent/],
  ];
  const replies = await Promise.all(
    peer.batch([
      ...cases.map(([request]) => request),
      ["start", "a", "W", "k", `${"[".repeat(2048)}${"]".repeat(2048)}`],
    ]),
  );
  for (const [index, [request, status, detail]] of cases.entries()) {
    assert.equal(replies[index].status, status, request[0]);
    assert.match(replies[index].detail, detail);
  }
  assert.deepEqual(await peer.call("get", "W", "k"), [replies.at(-1).result, "W", null, "k", "running", null]);
});

test("a message may come in fragments, with a ping between them", async (t) => {
  const peer = await connect(t, server);
  const frame = pack([["pulse", 7]]);
  const answered = once(peer.socket, "pong");
  peer.socket.send(frame.subarray(0, 4), { fin: false });
  peer.socket.ping("there?");
  peer.socket.send(frame.subarray(4));
  assert.equal((await peer.take("ok"))[0], 7);
  assert.equal(String((await answered)[0]), "there?");
});

test("requests for one instance apply in the order sent", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  const sends = range(200).map((index) => ["send", `${index}`, "W", "k", "E", `${index}`]);
  const [started] = await Promise.all(peer.batch([["start", "first", "W", "k"], ...sends, ...sends]));
  assert.deepEqual(pluck(await entries(api, started.result, "EventReceived"), "value"), range(200));
});
