// Named queues, priorities between queues, spreading and draining, with agents that are played by hand.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";
import { RANKED, fetchBody } from "../camunda/external.mjs";
import { Camunda } from "../support/camunda.mjs";
import { Api, seededRandom, startServer, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { claim, freshSpace, pluck, range, refused, show, start, tryPost } from "../support/shortcuts.mjs";
import { answerEach, complete, serveAs } from "./turns.mjs";

const server = await startServer({ after });

const addTask = (api, name, more) => api.post("/v1/tasks", { name, ...more });
const poll = async (api, body) => (await api.post("/v1/tasks/poll", { max: 100, ...body })).items;
const serve = (t, api, offer) => serveAs(t, api.forAgent(), offer);
const nodesOf = (api) => api.site.urls.map((url) => new Api(url, api.namespace));
const tasksOf = (agent) => agent.inbox.filter(([type]) => type === "task");

/** Resolves once every node knows what each agent has free. */
async function untilFree(api, slots) {
  await until(async () => {
    for (const node of nodesOf(api))
      assert.deepEqual(pluck(await node.list("/v1/agents"), "free").sort(), slots.toSorted());
    return true;
  });
}

test("a task goes only to a worker that serves its queue", async (t) => {
  const api = freshSpace(server);
  const gpu = await addTask(api, "T", { queue: "gpu", priority: 3, input: "gpu" });
  assert.deepEqual([gpu.queue, gpu.priority], ["gpu", 3]);
  await addTask(api, "T", { queue: "default", input: "plain" });
  await addTask(api, "T", { queue: "eu", input: "eu" });
  assert.deepEqual(pluck(await poll(api, { names: ["T"] }), "input"), ["plain"]);
  const [wait] = (await show(api, gpu.id)).waitingFor;
  assert.deepEqual([wait.queue, wait.priority, wait.served], ["gpu", 3, false]);
  assert.deepEqual(pluck(await poll(api, { names: ["T"], queues: ["eu", "default"] }), "input"), ["eu"]);

  const agent = await serve(t, api, { tasks: { T: null }, queues: ["gpu", "big"] });
  assert.equal((await agent.takeTask()).id, gpu.id);
  const client = await connect(t, api);
  const big = await client.call("startTask", randomUUID(), "T", null, null, { queue: "big" });
  assert.equal((await agent.takeTask()).id, big);
  for (const node of nodesOf(api)) assert.deepEqual(pluck(await node.list("/v1/agents"), "queues"), [["gpu", "big"]]);
});

test("a run's tasks follow its queue and priority unless they have their own, and a child takes only the priority", async (t) => {
  const api = freshSpace(server);
  const plain = await serve(t, api, { workflows: { W: ["W"], Child: ["Child"] } });
  const agent = await serve(t, api, { workflows: { W: ["W"] }, queues: ["eu"] });
  const { instance } = await api.post("/v1/events", {
    name: "E",
    workflow: "W",
    key: "k",
    start: { queue: "eu", priority: 7 },
  });
  const turn = await agent.takeTurn();
  assert.equal(turn.id, instance);
  await agent.decide(turn, [
    ["task", "T", null, '"follows"'],
    ["task", "T", null, '"own"', null, null, { queue: "default", priority: -2 }],
    ["child", "Child"],
    ["spawn", "W", "spawned", null, null, { queue: "eu", priority: 9 }],
    ["dispatch", "T", null, '"dispatched"', null, null, { queue: "far", priority: 4 }],
  ]);
  const routing = async (id) => show(api, id).then(({ queue, priority }) => [queue, priority]);
  const waits = (await show(api, instance)).waitingFor.filter(({ type }) => type === "task");
  assert.deepEqual(pluck(waits, "priority"), [7, -2]);
  assert.equal((await claim(api, "T")).input, "own");
  assert.equal((await claim(api, "T", { queues: ["eu"] })).input, "follows");
  assert.deepEqual(await routing((await claim(api, "T", { queues: ["far"] })).instance), ["far", 4]);
  assert.deepEqual(await routing((await plain.takeTurn()).id), ["default", 7]);
  assert.deepEqual(await routing((await agent.takeTurn()).id), ["eu", 9]);
});

test("versions rank within each queue, and a dry run asks the agents of each instance's own", async (t) => {
  const api = freshSpace(server);
  await serve(t, api, { workflows: { W: ["W_v1"] } });
  const agent = await serve(t, api, { workflows: { W: ["W"], X: ["X"] }, queues: ["eu"], rehearses: true });
  const { id } = await start(api, "W", { queue: "eu" });
  assert.equal((await agent.takeTurn()).id, id);
  const stuck = await start(api, "X", { queue: "eu" });
  assert.equal((await show(api, stuck.id)).waitingFor[0].served, true);
  await agent.takeTurn();
  await agent.call("raise", stuck.id, 0, "WorkflowError", "bug");
  answerEach(agent, "rehearse", (number) => agent.send(["rehearsed", number, [null]]));

  const other = await serve(t, api, { workflows: { X: ["X"] }, queues: ["us"] });
  await start(api, "X", { queue: "us" });
  await other.call("raise", (await other.takeTurn()).id, 0, "WorkflowError", "bug");
  await api.post(`/v1/agents/${other.agent}/drain`);
  for (const node of nodesOf(api)) {
    const { clean, unserved, unchecked } = (await node.post("/v1/incidents/retry", { dryRun: true })).rehearsal;
    assert.deepEqual([clean, unserved, unchecked], [1, 1, 0]);
  }
});

test("a fetchAndLock serves the default queue, or those of its header", async () => {
  const api = freshSpace(server);
  await new Camunda(api).deploy(RANKED);
  await start(api, "ranked", { input: { topic: "T", priority: 1 }, queue: "eu" });
  const fetch = (headers) => tryPost(api, "/engine-rest/external-task/fetchAndLock", fetchBody("T"), headers);
  assert.deepEqual((await fetch()).body, []);
  assert.equal((await api.get("/engine-rest/external-task?topicName=T")).length, 1);
  assert.equal((await fetch({ "pawl-queue": "default, eu" })).body.length, 1);
  assert.equal((await fetch({ "pawl-queue": "a,,b" })).status, 400);
});

test("a bad queue or priority is refused with its cause", async (t) => {
  const api = freshSpace(server);
  const post = (more) => tryPost(api, "/v1/instances", { workflow: "W", ...more });
  await refused(post({ queue: "a,b" }), 400, "invalid", /queue.*no comma/);
  await refused(post({ queue: "" }), 400, "invalid", /queue/);
  await refused(post({ priority: 1.5 }), 400, "invalid", /priority.*integer/);
  await refused(post({ priority: 1_000_001 }), 400, "invalid", /priority/);
  const queues = range(33).map(String);
  await refused(tryPost(api, "/v1/tasks/poll", { names: ["T"], queues }), 400, "invalid", /at most 32 queues/);
  const peer = await connect(t, api);
  assert.match((await peer.request("serve", { agent: "a", queues })).detail, /at most 32 queues/);
  assert.match((await peer.request("start", "c", "W", null, null, { priority: "1" })).detail, /priority must be/);
});

test("each free slot goes to the highest priority of all that an agent serves", async (t) => {
  const random = seededRandom(7);
  for (const slots of [1, 7]) {
    const api = freshSpace(server);
    const priorities = range(42).map(() => random.below(5) - 2);
    const add = (priority) =>
      addTask(api, random.pick(["A", "B", "C"]), { priority, input: priority, queue: random.pick(["default", "eu"]) });
    await Promise.all(priorities.map(add));
    const agent = await serve(t, api, {
      tasks: { A: null, B: null, C: null },
      queues: ["default", "eu"],
      credit: slots,
    });
    for (priorities.sort((a, b) => b - a); priorities.length > 0; agent.send(["credit", slots, 0])) {
      await until(() => tasksOf(agent).length === slots);
      const taken = agent.inbox.splice(0).map((task) => Number(task[5]));
      assert.deepEqual(
        taken.sort((a, b) => b - a),
        priorities.splice(0, slots),
      );
    }
  }
});

test("turns go by priority between workflows, and a step's tasks by priority too", async (t) => {
  const api = freshSpace(server);
  const priorities = [0, -1, 5, 0, 2, 5, -3, 1];
  for (const [index, priority] of priorities.entries()) await start(api, `W${index % 3}`, { priority });
  const workflows = { W0: ["W0"], W1: ["W1"], W2: ["W2"] };
  const agent = await serve(t, api, { workflows, tasks: { A: null, B: null }, credit: 1 });
  for (const expected of priorities.toSorted((a, b) => b - a)) {
    const turn = await agent.takeTurn();
    assert.equal((await show(api, turn.id)).priority, expected);
    await agent.decide(turn, [complete()]);
    agent.send(["credit", 0, 1]);
  }
  await start(api, "W0");
  await agent.decide(await agent.takeTurn(), [
    ["task", "A"],
    ["task", "B", null, null, null, null, { priority: 1 }],
  ]);
  assert.equal((await agent.takeTask()).name, "B");
});

test("urgent work that an agent does not serve holds up nothing of its own", async (t) => {
  const api = freshSpace(server);
  await serve(t, api, { tasks: { Urgent: null, T: null }, credit: 0 });
  const agent = await serve(t, api, { tasks: { T: null }, credit: 1 });
  await addTask(api, "Urgent", { priority: 9 });
  const { id } = await addTask(api, "T");
  assert.equal((await agent.takeTask()).id, id);
});

test("tasks follow free slots, and none waits while there is one", async (t) => {
  const api = freshSpace(server);
  const slots = [40, 4, 20];
  const agents = [];
  for (const credit of slots) agents.push(await serve(t, api, { tasks: { T: null }, credit }));
  const client = await connect(t, api);
  async function shares(added, total) {
    await Promise.all(range(added).map(() => client.startTask("T")));
    await until(() => agents.flatMap(tasksOf).length === total);
    return agents.map((agent) => tasksOf(agent).length);
  }
  await untilFree(api, slots);
  // A poll that does not wait has every node read its queue. In a cluster, the client is beside the smallest agent.
  await poll(api, { names: ["T"] });
  assert.deepEqual(await shares(12, 12), [12, 0, 0]);
  assert.deepEqual(await shares(60, 64), slots);
});

test("among a crowd of agents, the few free slots are all found", async (t) => {
  const api = freshSpace(server);
  const slots = range(70).map((index) => (index % 33 === 0 ? 1 + index : 0));
  const agents = await Promise.all(slots.map((credit) => serve(t, api, { tasks: { T: null }, credit })));
  const client = await connect(t, api);
  await Promise.all(range(110).map(() => client.startTask("T")));
  await until(() => agents.flatMap(tasksOf).length === 1 + 34 + 67);
  assert.deepEqual(
    agents.map((agent) => tasksOf(agent).length),
    slots,
  );
});

test("runs that start one by one are shared among idle agents", async (t) => {
  const api = freshSpace(server);
  const agents = [];
  while (agents.length < 2)
    agents.push(await serve(t, api, { workflows: { W: ["W"] }, tasks: { T: null }, credit: 50 }));
  for (const agent of agents) {
    answerEach(agent, "activate", (id, _workflow, _version, position) => {
      agent.send(["credit", 0, 1]);
      agent.decide({ id, position }, [["task", "T"]]);
    });
  }
  await untilFree(api, [50, 50]);
  const client = await connect(t, api);
  for (const count of range(20)) {
    await client.start("W");
    await until(() => agents.flatMap(tasksOf).length === count + 1);
  }
  for (const agent of agents) assert.ok(tasksOf(agent).length >= 6, `One has ${tasksOf(agent).length} of 20`);
});

test("a drained agent takes nothing new, is idle once it has finished, and stays drained on any node", async (t) => {
  const api = freshSpace(server);
  const offer = { agent: "a1", name: "web-1:7:1", tasks: { T: null } };
  const agent = await serve(t, api, offer);
  await addTask(api, "T");
  const held = await agent.takeTask();
  await serve(t, api, { name: "web-1:7:2" });
  await serve(t, api, { name: "web-10:7:1" });
  await untilFree(api, [99_999, 100_000, 100_000]);
  const states = ({ items }) => items.map(({ name, drained, idle }) => [name, drained, idle]).sort();
  assert.deepEqual(states(await api.post("/v1/agents/web-1/drain")), [
    ["web-1:7:1", true, false],
    ["web-1:7:2", true, true],
  ]);
  await agent.take("drained");
  await refused(tryPost(api, "/v1/agents/web/drain"), 404, "not-found", /"web"/);

  const later = await addTask(api, "T");
  const again = await serve(t, api, { ...offer, holding: [held.ref] });
  await again.take("drained");
  await again.call("complete", ...held.ref);
  await until(async () => (await api.get("/v1/agents?name=a1")).items[0].idle);
  assert.equal((await show(api, later.id)).waitingFor[0].state, "queued");

  assert.deepEqual(states(await api.post("/v1/agents/a1/resume")), [["web-1:7:1", false, false]]);
  await again.take("resumed");
  assert.equal((await again.takeTask()).id, later.id);
});

test("resuming does not give work to an agent that is stopping", async (t) => {
  const api = freshSpace(server);
  const agent = await serve(t, api, { agent: "a1", drained: true });
  await agent.take("drained");
  agent.send(["drain"]);
  await agent.call("pulse");
  await untilFree(api, [0]);
  const [{ drained, draining }] = (await api.post("/v1/agents/a1/resume")).items;
  assert.deepEqual([drained, draining], [false, true]);
});
