import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { bpmn, Camunda, typed } from "../support/camunda.mjs";
import { seededRandom, startServer, until } from "../support/index.mjs";
import { counter, once, startedBy, throwing, waiter, waitingAt } from "./commands.mjs";

const GO = bpmn.signal("go");
const THROWER = bpmn.straight("thrower", throwing("throw", GO));
const tryThrow = (camunda, key) =>
  camunda.request("POST", "/process-definition/key/thrower/start", {}, once(key)).catch(() => undefined);

async function startMany(camunda, count, variablesOf) {
  for (let at = 0; at < count; at += 50) {
    await Promise.all(Array.from({ length: 50 }, (_, index) => camunda.start("p", variablesOf(at + index))));
  }
}

test("a signal arrives after a SIGKILL between its throw and its delivery", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  const camunda = new Camunda(server);
  await camunda.deploy([THROWER, waiter("p", GO), startedBy("q", GO)]);
  await camunda.start("p");
  // The sync that stalls is nearly always that of the throw, whose bytes then survive the kill.
  await until(async () => {
    await camunda.deploy({ "note.txt": "The log has begun." });
    disk.suffer("sync-stalls");
    const request = tryThrow(camunda, "key");
    await disk.untilStalled();
    await server.kill();
    await request;
    disk.recover();
    await server.start();
    return (await camunda.get("/history/process-instance", { processDefinitionKey: "thrower" })).length === 1;
  });
  await camunda.untilListed("/task", {}, 2);
  assert.deepEqual(await waitingAt(camunda), ["after", "begun"]);
});

test("each receiver gets each signal once, whenever the server is killed or stopped", async (t) => {
  const random = seededRandom(7);
  const server = await startServer(t);
  const camunda = new Camunda(server);
  await camunda.deploy([THROWER, counter("p", GO), startedBy("q", GO)]);
  await startMany(camunda, 600, () => ({ n: 0 }));
  for (let round = 1; round <= 6; round++) {
    const request = tryThrow(camunda, `round${round}`);
    await sleep(random.below(60));
    await server.restart({ crash: round % 3 !== 0 });
    await request;
    assert.equal((await tryThrow(camunda, `round${round}`)).status, 200);
    const variables = [{ name: "n", operator: "eq", value: round }];
    await until(async () => {
      assert.deepEqual(await camunda.post("/process-instance/count", { variables }), { count: 600 }, random.seed);
      assert.deepEqual(await camunda.get("/task/count"), { count: round }, random.seed);
      return true;
    });
  }
});

test("while syncs fail at random, every request is answered and no signal is lost", async (t) => {
  const random = seededRandom(8);
  const { server, disk } = await startOnFaultyDisk(t);
  const camunda = new Camunda(server);
  await camunda.deploy([THROWER, startedBy("q", GO)]);
  const throws = Promise.all(
    Array.from({ length: 40 }, async (_, index) => {
      await sleep(random.below(1000));
      await until(async () => (await tryThrow(camunda, `key${index}`)).status === 200);
    }),
  );
  for (let round = 0; round < 8; round++) {
    await sleep(random.below(200));
    disk.suffer("sync-fails");
    await sleep(random.below(40));
    disk.recover();
  }
  await throws;
  await camunda.untilListed("/task", {}, 40);
});

test("processes that each start three more by a signal come to incidents", async (t) => {
  const camunda = new Camunda(await startServer(t));
  const echo = (key) => bpmn.model(key, bpmn.chain(bpmn.startEvent("start", GO), throwing("throw", GO)));
  await camunda.deploy(["a", "b", "c"].map(echo));
  await camunda.post("/signal", { name: "go" });
  await until(async () => (await camunda.get("/incident/count")).count === 3 ** 9);
});

test("a message is found among more subscriptions than one slice holds", async (t) => {
  const camunda = new Camunda(await startServer(t));
  await camunda.deploy(waiter("p", bpmn.message("paid")));
  await startMany(camunda, 600, (n) => ({ n }));
  for (const n of [0, 299, 599]) await camunda.post("/message", { messageName: "paid", correlationKeys: typed({ n }) });
  const results = await camunda.post("/message", { messageName: "paid", all: true, resultEnabled: true });
  assert.equal(results.length, 597);
});
