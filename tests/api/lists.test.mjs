import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import {
  failedTask,
  freshSpace,
  jsonOfSize,
  pluck,
  range,
  refused,
  start,
  steer,
  tryGet,
} from "../support/shortcuts.mjs";

const server = await startServer({ after });

/** The whole list, after checking that pages of any size add up to it. */
async function paged(api, path) {
  const whole = await api.list(path);
  for (const limit of [1, 2, 3]) {
    const limited = `${path}${path.includes("?") ? "&" : "?"}limit=${limit}`;
    assert.ok((await api.get(limited)).items.length <= limit);
    assert.deepEqual(await api.list(limited), whole, limited);
  }
  return whole;
}

const isNewestFirst = (times) => times.every((time, index) => index === 0 || time <= times[index - 1]);

test("instances are listed newest first, by workflow, state, key and kind", async () => {
  const api = freshSpace(server);
  const made = [];
  for (const index of range(12)) {
    const instance = await start(api, `W${index % 2}`, { key: `k${index % 3}` });
    made.push(index < 6 ? await steer(api, instance.id, "kill") : instance);
  }
  const task = await api.post("/v1/tasks", { name: "W0" });
  for (const filter of [{}, { workflow: "W1" }, { state: "killed" }, { key: "k1" }, { key: "k2", state: "running" }]) {
    const listed = await paged(api, `/v1/instances?${new URLSearchParams({ kind: "workflow", ...filter })}`);
    const wanted = made.filter((instance) => Object.entries(filter).every(([name, value]) => instance[name] === value));
    assert.deepEqual(pluck(listed, "id").sort(), pluck(wanted, "id").sort(), JSON.stringify(filter));
    assert.ok(isNewestFirst(pluck(listed, "startedAt")));
  }
  assert.deepEqual(pluck(await api.list("/v1/instances?kind=task"), "id"), [task.id]);
});

test("runs of one key that start in the same commit are each listed once", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  const requests = range(9).flatMap((run) => [
    ["start", `start-${run}`, "W", "k", `${run}`],
    ["control", `kill-${run}`, "W", "k", "kill"],
  ]);
  await Promise.all(peer.batch(requests));
  for (const path of ["/v1/instances", "/v1/instances?key=k"])
    assert.deepEqual(pluck(await paged(api, path), "input"), range(9).reverse());
});

test("a page has 100 items unless it is told otherwise", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  await Promise.all(range(101).map(() => peer.start("W")));
  const first = await api.get("/v1/instances");
  const second = await api.get(`/v1/instances?cursor=${first.next}`);
  assert.deepEqual([first.items.length, second.items.length, second.next], [100, 1, null]);
});

test("a long history comes in order, whatever the page size", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  const id = await peer.start("W");
  const data = (index) => JSON.stringify([index, "x".repeat(200)]);
  await Promise.all(range(1500).map((index) => peer.call("send", `${index}`, null, id, "E", data(index))));
  const history = await api.list(`/v1/instances/${id}/history?limit=97`);
  assert.deepEqual(
    history.slice(1).map(({ value }) => value[0]),
    range(1500),
  );
  assert.deepEqual(await api.history(id), history);
});

test("workflows, namespaces, events and incidents are paged", async () => {
  const api = freshSpace(server);
  const names = ["A", "A b", "AA", "B", "a", "é"];
  for (const name of names) {
    const { id } = await start(api, name);
    await steer(api, id, "kill");
    await api.post("/v1/events", { name, instance: id });
    await api.post("/v1/events", { name, workflow: "W", key: "k" });
    await failedTask(api, name, "broken");
    await start(server.in(`paged-${names.indexOf(name)}`), "W");
  }
  assert.deepEqual(pluck(await paged(api, "/v1/workflows"), "name"), names);
  assert.deepEqual(pluck(await paged(api, "/v1/incidents"), "name").sort(), names);
  assert.deepEqual(pluck(await paged(api, "/v1/events?state=held"), "name"), names.toReversed());
  assert.deepEqual(pluck(await paged(api, "/v1/events?state=undeliverable"), "name").sort(), names);
  assert.equal((await paged(api, "/v1/events")).length, 12);
  const spaces = pluck(await paged(api, "/v1/namespaces"), "name");
  assert.deepEqual(
    spaces.filter((name) => name.startsWith("paged-")),
    range(6).map((index) => `paged-${index}`),
  );
});

test("a list leaves out values over 64 KiB", async () => {
  const api = freshSpace(server);
  for (const size of [65536, 65537])
    await api.post("/v1/instances", `{"workflow":"W${size}","input":${jsonOfSize(size)}}`);
  assert.equal((await api.list("/v1/instances?workflow=W65536"))[0].input.length, 65534);
  assert.deepEqual((await api.list("/v1/instances?workflow=W65537"))[0].input, { $pawl: "omitted", bytes: 65537 });
});

test("a brief history leaves out values over 64 KiB, and says where to read them", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W");
  for (const size of [65536, 65537, 5])
    await api.post("/v1/events", `{"name":"E","instance":"${id}","data":${jsonOfSize(size)}}`);
  const path = `/v1/instances/${id}/history`;
  const [, kept, large, small] = await api.list(`${path}?brief=true`);
  assert.deepEqual([kept.value.length, kept.cursor, small.value], [65534, undefined, "xxx"]);
  assert.deepEqual(large.value, { $pawl: "omitted", bytes: 65537 });
  const { items } = await api.get(`${path}?limit=1&cursor=${large.cursor}`);
  assert.deepEqual(items, [(await api.list(`${path}?brief=false`))[2]]);
  assert.equal(items[0].value.length, 65535);
});

test("a history can be followed from its resume cursor, in pages of up to 10,000", async (t) => {
  const api = freshSpace(server);
  const peer = await connect(t, api);
  const id = await peer.start("W");
  const path = `/v1/instances/${id}/history?limit=10000`;
  let { resume } = await api.get(path);
  for (const count of [0, 1, 1200, 0, 2]) {
    await Promise.all(range(count).map((index) => peer.call("send", `${count}-${index}`, null, id, "E", `${index}`)));
    const page = await api.get(`${path}&cursor=${resume}`);
    assert.deepEqual([pluck(page.items, "value"), page.next], [range(count), null]);
    ({ resume } = page);
  }
});

test("a cursor that no page gave is refused", async () => {
  const api = freshSpace(server);
  const { id } = await start(api, "W");
  for (const path of ["/v1/instances", "/v1/events", "/v1/incidents", `/v1/instances/${id}/history`])
    await refused(tryGet(api, `${path}?cursor=nonsense`), 400, "invalid", /cursor/);
  for (const cursor of [1, 2, 3, 5, 8, 100000])
    await refused(tryGet(api, `/v1/instances/${id}/history?cursor=${cursor}`), 400, "invalid", /cursor/);
});
