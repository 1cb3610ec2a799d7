// Policies that agents declare.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { configure, Task } from "pawl";
import { ROOT, run, startAgent, startServer, startSqliteServer, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { freshSpace, pluck, range } from "../support/shortcuts.mjs";
import { Methods, Properties, Taxed } from "./declaring-boot.mjs";
import { Gate } from "./gate.mjs";
import { change, declare, policyOf, tryDeclare } from "./layers.mjs";

const server = await startServer({ after });
const BOOT = new URL("declaring-boot.mjs", import.meta.url);
const declaredFor = async (api, path) => (await policyOf(api, path)).declared;

function sdkSpace() {
  const api = freshSpace(server);
  configure({ url: api.url, namespace: api.namespace });
  return api;
}

test("an agent declares what stands beside its handlers, and Zenaton's members keep their meaning", async (t) => {
  const api = sdkSpace();
  const agent = await startAgent(t, api, BOOT, { env: { POLICY: '{ concurrency: { limit: 2, key: "customer" } }' } });
  const policies = await api.list("/v1/policies");
  assert.deepEqual(Object.fromEntries(policies.map(({ name, declared }) => [name, declared])), {
    stripe: { rate: { perSecond: 900 } },
    Charge: { concurrency: { limit: 2, key: "customer" } },
    Payout: { dependency: "stripe" },
    Refund: { dependency: "stripe" },
    Order: { concurrency: { limit: 4, key: "customer" }, priority: 2 },
    Order_v1: { priority: 1 },
    Order_v2: { concurrency: 3, priority: 2 },
    Properties: { concurrency: 3 },
    Taxed: { rate: { perSecond: 100 } },
  });
  const resultOf = async (job) => (await job.dispatch()).result();
  assert.equal(await resultOf(new Methods()), 3);
  assert.deepEqual(await resultOf(new Properties()), [7, "emails", 0.2, 3]);
  assert.equal(await resultOf(new Taxed({ rate: 0.19 })), 0.19);
  await agent.printed(/warning: "queue" of Properties is taken as a property/, "stderr");
});

test("a release replaces and removes limits, and an old agent that reconnects does not bring them back", async (t) => {
  const api = freshSpace(server);
  const old = await startAgent(t, api, BOOT, { env: { POLICY: "{ concurrency: 2 }" } });
  await change(api, "PATCH", "task/Charge", { priority: 1 });
  await declare(t, api, { task: { Charge: null, Refund: { concurrency: 9 } } });
  await change(api, "DELETE", "workflow/Taxed?declared=true");
  await server.restart();
  await old.printed(/serving[^]*serving/, "stderr");
  const charge = await policyOf(api, "task/Charge");
  assert.deepEqual([charge.declared, charge.effective], [null, { priority: 1 }]);
  assert.deepEqual(await declaredFor(api, "task/Refund"), { concurrency: 9 });
  assert.deepEqual(await declaredFor(api, "workflow/Taxed"), { rate: { perSecond: 100 } });
});

test("a refused declaration ends the agent with the server's message, and stores nothing", async (t) => {
  const api = freshSpace(server);
  for (const [POLICY, message] of [
    ["{ concurrency: NaN }", /the policy of the task Charge: concurrency is "NaN", and must be a whole number/],
    ["{ fairness: { key: (order) => order.id } }", /fairness\.key is \["Function"\], and must be a path/],
    ['{ dependency: { name: "stripe", rate: { perSecond: 1 } } }', /stripe: rate is declared twice/],
  ]) {
    const { code, stderr } = await (await startAgent(t, api, BOOT, { env: { POLICY }, wait: false })).exited;
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
  const task = Object.fromEntries(range(5001).map((index) => [index, { priority: 1 }]));
  for (const [policies, status, detail] of [
    [{ task }, 413, /5001 policies/],
    [{ tasks: {} }, 400, /must be {task, workflow, dependency}/],
    [{ workflow: { W: { dependency: { name: "D" } } } }, 400, /only for tasks/],
    [{ task: { T: { dependency: { name: 1 } } } }, 400, /dependency is 1, and must be a name/],
    [{ task: { T: { dependency: { name: "D", queue: "q" } } } }, 400, /dependency D has the unknown member "queue"/],
  ]) {
    const reply = await tryDeclare(t, api, policies);
    assert.equal(reply.status, status);
    assert.match(reply.detail, detail);
  }
  assert.deepEqual(await api.list("/v1/policies"), []);
});

test("what changes nothing writes nothing but its audit entry", async (t) => {
  const AUDIT_WRITES = 2;
  const api = await startSqliteServer(t);
  const policies = { task: { A: { priority: 1 } }, dependency: { D: { rate: { perSecond: 1 / 3 } } } };
  const writes = () => api.metric("record_writes_total");
  await declare(t, api, { task: { A: null }, workflow: { B: null } });
  await change(api, "DELETE", "task/A");
  assert.equal(await writes(), AUDIT_WRITES);
  await declare(t, api, policies);
  // A new policy is followed by a few writes in the background.
  await until(async () => {
    const before = await writes();
    await declare(t, api, policies);
    await declare(t, api, undefined, { tasks: { A: null } });
    await change(api, "PUT", "task/A", {});
    return (await writes()) === before + AUDIT_WRITES;
  });
  assert.deepEqual(await declaredFor(api, "task/A"), { priority: 1 });
});

test("the first agent's limit holds for the backlog that was there before it", async (t) => {
  const gate = new Gate(freshSpace(server));
  await gate.add(range(10));
  const peer = await connect(t, gate.api.forAgent());
  const policies = JSON.stringify({ task: { Job: { concurrency: 2 } } });
  peer.send(["serve", 99, { agent: "first", tasks: { Job: null }, policies }], ["credit", 10, 0]);
  peer.keepAlive("first");
  const tasks = [await peer.takeTask(), await peer.takeTask()];
  assert.deepEqual(await gate.poll(10, 0.2), []);
  assert.deepEqual(
    peer.inbox.filter(([name]) => name === "task"),
    [],
  );
  await peer.call("complete", ...tasks[0].ref);
  await peer.takeTask();
});

test("a key is found in the data of init, among several arguments, and in an object that occurs twice", async () => {
  const gate = new Gate(sdkSpace());
  await gate.set({ concurrency: { limit: 1, key: "buyer.id" } });
  const Job = Task("Job", (...args) => args);
  const person = (id) => ({ id });
  const twice = (one) => ({ seller: one, buyer: one });
  const jobs = [
    Job({ buyer: person(1) }),
    Job(twice(person(2))),
    Job({ buyer: person(3) }, "more"),
    Job(new Map([["buyer", person(4)]])),
    Job(),
    Job(twice(person(1))),
    Job({ buyer: person(2n), $pawl: true }),
    Job({ buyer: person(undefined) }),
  ];
  const ids = [];
  for (const job of jobs) ids.push((await job.dispatch()).id);
  const call = (id) => ({ $pawl: "call", data: { buyer: person(id) }, arguments: [] });
  const [, other] = await gate.add([call(3), call(5)]);
  assert.deepEqual(pluck(await gate.takeAll(6), "instance").sort(), [...ids.slice(0, 5), other].sort());
});

test("the example runs", async (t) => {
  const api = freshSpace(server);
  await startAgent(t, api, join(ROOT, "examples/limits/tasks.mjs"));
  const { code, stdout, stderr } = await run(process.execPath, [join(ROOT, "examples/limits/run.mjs")], api);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /in the order 1,2,3,4\n/);
  assert.match(stdout, /went ahead of \d+\n/);
  assert.match(stdout, /20 quotes outlasted an outage/);
});
