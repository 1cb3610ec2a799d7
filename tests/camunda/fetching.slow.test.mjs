import assert from "node:assert/strict";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { seededRandom, startServer, until } from "../support/index.mjs";
import { MIB, pluck, range } from "../support/shortcuts.mjs";
import { startOnFaultyDisk } from "../durability/faulty-disk.mjs";
import { CHECKED, fetchBody, fetchOne, fetchTasks, longPoll, report } from "./external.mjs";

/** A process with as many tasks at once as its variable `count` says. */
const CROWD = bpmn.straight(
  "crowd",
  bpmn.external("work", "work", tag("multiInstanceLoopCharacteristics", {}, tag("loopCardinality", {}, "${count}"))),
);

test("many pollers of every kind finish all tasks, and none is given twice", async (t) => {
  const random = seededRandom("many pollers");
  const camunda = new Camunda(await startServer(t));
  const topics = ["a", "b", "c"];
  await camunda.deploy(bpmn.straight("three", ...topics.map((topic) => bpmn.external(topic))));
  const total = 150;
  const given = [];
  async function work(index) {
    const filter = index % 3 === 0 ? { businessKey: `k${index % 2}` } : {};
    const sorting = index % 4 === 1 ? [{ sortBy: "createTime", sortOrder: "desc" }] : null;
    while (given.length < total * topics.length) {
      const tasks = await fetchTasks(
        camunda,
        topics.map((topicName) => ({ topicName, ...filter })),
        { workerId: `w${index}`, maxTasks: 1 + random.below(5), asyncResponseTimeout: random.pick([0, 200]), sorting },
      );
      given.push(...pluck(tasks, "id"));
      for (const task of tasks) assert.equal(task.businessKey, filter.businessKey ?? task.businessKey);
      await Promise.all(tasks.map((task) => report(camunda, task, "complete")));
    }
  }
  const starts = range(total).map((index) => camunda.start("three", {}, { businessKey: `k${index % 2}` }));
  await Promise.all([...starts, ...range(12).map(work)]);
  assert.equal(new Set(given).size, given.length, `seed ${random.seed}`);
  assert.deepEqual(await camunda.get("/process-instance/count"), { count: 0 });
});

test("a backlog that is not in memory is fetched whole, and searched to its end", async (t) => {
  const server = await startServer(t);
  const camunda = new Camunda(server);
  await camunda.run(CROWD, { count: 2500 });
  await camunda.start("crowd", { count: 3 }, { businessKey: "last" });
  await server.restart();
  const topic = { topicName: "work", variables: [] };
  assert.equal((await fetchTasks(camunda, { ...topic, businessKey: "last" })).length, 3);
  const tasks = await fetchTasks(camunda, topic, { maxTasks: 2 ** 31 - 1 });
  assert.equal(new Set(pluck(tasks, "id")).size, 2500);
});

test("an answer stops growing when it is large, and the rest stay queued", async (t) => {
  const camunda = new Camunda(await startServer(t));
  await camunda.run(CROWD, { count: 5, large: "x".repeat(3 * MIB) });
  assert.equal((await fetchTasks(camunda, "work")).length, 3);
  assert.equal((await fetchTasks(camunda, { topicName: "work", processVariables: { count: 5 } })).length, 2);
});

test("locks and retries outlive a crash, and a stop answers the long polls", async (t) => {
  const server = await startServer(t);
  const camunda = new Camunda(server);
  const { id } = await camunda.run(CHECKED);
  const kept = await fetchOne(camunda, "work");
  await camunda.start("checked");
  const failed = await fetchOne(camunda, "work");
  await report(camunda, failed, "failure", { retries: 2, errorMessage: "no", errorDetails: "because" });
  await fetchOne(camunda, { topicName: "work", lockDuration: 1 });
  await server.restart({ crash: true });

  const again = await fetchOne(camunda, "work", { workerId: "other" });
  assert.deepEqual([again.id, again.retries, again.errorMessage, again.errorDetails], [failed.id, 2, "no", "because"]);
  await report(camunda, kept, "complete");
  assert.deepEqual(pluck(await camunda.tasks(id), "taskDefinitionKey"), ["check"]);

  const polls = [longPoll(camunda, "work"), longPoll(camunda, { topicName: "work", businessKey: "k" })];
  await camunda.run(bpmn.straight("idle"));
  await server.stop();
  assert.deepEqual(await Promise.all(polls), [[], []]);
});

test("tasks that are claimed for clients who hang up come back at once", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  const camunda = new Camunda(server);
  await camunda.run(CROWD, { count: 200 });
  const topics = [{ topicName: "work" }, { topicName: "work", processDefinitionKey: "crowd" }];
  // A client that hangs up just as it is answered keeps its locks, so no claim may be committed before all have gone.
  disk.suffer("sync-stalls");
  const answers = range(40).map(async (index) => {
    const body = JSON.stringify(fetchBody(topics[index % 2], { maxTasks: 5 }));
    const head = `POST /engine-rest/external-task/fetchAndLock HTTP/1.1\r\nHost: localhost\r\nConnection: close`;
    return text(connect(server.port, "127.0.0.1").end(`${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`));
  });
  await disk.untilStalled();
  for (let turn = 0; turn < 5; turn++) await server.request("GET", "/healthz");
  disk.recover();
  const delivered = (await Promise.all(answers)).join("").split('"topicName"').length - 1;
  await camunda.untilListed("/external-task", { locked: true }, delivered);
  assert.equal((await fetchTasks(camunda, "work", { maxTasks: 200 })).length, 200 - delivered);
});

test("a long poll whose claim the disk has refused gets the task once the disk is back", async (t) => {
  const { server, disk } = await startOnFaultyDisk(t);
  const camunda = new Camunda(server);
  for (const filter of [{}, { processDefinitionKey: "checked" }]) {
    const { id } = await camunda.run(CHECKED);
    disk.suffer("full");
    const poll = longPoll(camunda, { topicName: "work", ...filter });
    await until(async () => (await server.request("GET", "/healthz")).status === 503);
    disk.recover();
    assert.deepEqual(pluck(await poll, "processInstanceId"), [id]);
  }
});
