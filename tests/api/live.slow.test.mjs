import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { after, test } from "node:test";
import { serveAs } from "../protocol/turns.mjs";
import { defer, startServer, until } from "../support/index.mjs";
import { freshSpace, range, start } from "../support/shortcuts.mjs";
import { openSockets } from "../support/usage.mjs";

const server = await startServer({ after });

async function open(t, api, query = "") {
  const headers = api.namespace ? { "pawl-namespace": api.namespace } : {};
  const [response] = await once(get(`${api.url}/v1/live${query}`, { headers, agent: false }), "response");
  assert.equal(response.statusCode, 200);
  defer(t, () => response.destroy());
  return response.on("error", () => {});
}

/** Resolves once the stream has given its first event. */
async function follow(t, api, query) {
  const response = await open(t, api, query);
  let text = "";
  response.setEncoding("utf8").on("data", (more) => (text += more));
  // A browser drops an event that has no data line.
  const count = () => text.match(/^event: change\ndata:.*\n\n/gm)?.length ?? 0;
  const hears = async (action) => {
    const before = count();
    await action();
    await until(() => count() > before);
  };
  await until(count);
  return { response, count, hears };
}

test("a stream tells of changes in its own namespace only", async (t) => {
  const [api, other] = [freshSpace(server), freshSpace(server)];
  const quiet = await follow(t, other);
  for (const stream of [await follow(t, api), await follow(t, server, `?namespace=${api.namespace}`)])
    await stream.hears(() => start(api, "W"));
  assert.equal(quiet.count(), 1);
});

test("agents that come and go, held events and a workflow's pause are changes too", async (t) => {
  const api = freshSpace(server);
  const stream = await follow(t, api);
  let agent;
  await stream.hears(async () => (agent = await serveAs(t, api, { tasks: { T: null } })));
  await stream.hears(() => agent.close());
  await stream.hears(() => api.post("/v1/events", { name: "E", workflow: "W", key: "k" }));
  await stream.hears(() => api.post("/v1/workflows/pause", { workflow: "W" }));
});

test("a busy namespace gives no more than four events a second", async (t) => {
  const api = freshSpace(server);
  const began = performance.now();
  const stream = await follow(t, api);
  while (stream.count() < 6) await start(api, "W");
  assert.ok(performance.now() - began >= 950);
});

test("many clients all hear, beside ones that never read, and those that leave are let go", async (t) => {
  const own = await startServer(t);
  const idle = openSockets(own.process.pid);
  const deaf = await Promise.all(range(20).map(() => open(t, own)));
  deaf.forEach((response) => response.socket.pause());
  const streams = await Promise.all(range(200).map(() => follow(t, own)));
  await start(own, "W");
  await until(() => streams.every((stream) => stream.count() > 1));

  const [last, ...leaving] = streams;
  for (const response of [...deaf, ...leaving.map((stream) => stream.response)]) response.destroy();
  await until(async () => {
    await last.hears(() => start(own, "W"));
    return openSockets(own.process.pid) <= idle + 1;
  });
});

test("a stop ends the open streams, and the server exits cleanly", async (t) => {
  const own = await startServer(t);
  const { response } = await follow(t, own);
  (await open(t, own)).socket.pause();
  const ended = new Promise((resolve) => response.on("close", resolve));
  await own.stop();
  await ended;
  assert.ok(response.complete);
});
