import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, rejected, tag, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck } from "../support/shortcuts.mjs";
import { catching, compute, counter, once, startedBy, throwing, waiter, waitingAt } from "./commands.mjs";

const server = await startServer({ after });
const [GO, PING, PONG] = ["go", "ping", "pong"].map(bpmn.signal);
const signal = (camunda, body, headers) => camunda.request("POST", "/signal", { name: "go", ...body }, headers);
const thrower = (key, ...events) => bpmn.straight(key, ...events.map((event, at) => throwing(`throw${at}`, event)));

test("a signal reaches all subscriptions and start events, or none if one fails", async () => {
  const camunda = Camunda.fresh(server);
  assert.equal((await signal(camunda)).status, 204);
  await rejected(signal(camunda, { name: null }), 400, /No signal name given/);
  await camunda.deploy([waiter("p", GO, compute("use", "b", "${a}")), startedBy("q", GO), startedBy("r", GO)]);
  await Promise.all([camunda.start("p", { a: 1 }), camunda.start("p")]);
  await rejected(signal(camunda), 500, /Unknown property/);
  assert.deepEqual(await waitingAt(camunda), []);
  await signal(camunda, { variables: typed({ a: 1 }) });
  assert.deepEqual(await waitingAt(camunda), ["after", "after", "begun", "begun"]);
});

test("a signal is for one execution or one tenant, and applies once", async () => {
  const camunda = Camunda.fresh(server);
  const own = await camunda.run(counter("p", GO), { n: 0 });
  await camunda.deploy(counter("p", GO), { "tenant-id": "t" });
  const rented = await camunda.post("/process-definition/key/p/tenant-id/t/start", { variables: typed({ n: 0 }) });
  const counts = async () => pluck(await Promise.all([own, rented].map(({ id }) => camunda.variables(id))), "n");
  const [{ executionId }] = await camunda.get("/event-subscription", { processInstanceId: own.id });
  await rejected(signal(camunda, { executionId, name: "other" }), 500, /has not subscribed/);
  await rejected(signal(camunda, { executionId: "nonsense" }), 500, /Cannot find execution/);
  for (const [body, wanted, headers] of [
    [{ executionId }, [1, 0]],
    [{ tenantId: "t" }, [1, 1]],
    [{ withoutTenantId: true }, [2, 1]],
    [{}, [3, 2], once("key")],
    [{}, [3, 2], once("key")],
  ]) {
    assert.equal((await signal(camunda, body, headers)).status, 204);
    assert.deepEqual(await counts(), wanted);
  }
});

test("a request returns when its signal, and those that it led to, have arrived", async () => {
  const camunda = Camunda.fresh(server);
  const payload = bpmn.extensions(tag("camunda:in", { variables: "all" }));
  const loaded = tag("signalEventDefinition", { signalRef: bpmn.ref("signal", "go") }, payload);
  await camunda.deploy([
    thrower("first", loaded),
    startedBy("second", GO, throwing("throw", PING)),
    waiter("third", PING, throwing("throw", PONG)),
    waiter("fourth", PONG),
  ]);
  await Promise.all([camunda.start("third"), camunda.start("fourth")]);
  const date = { type: "Date", value: "2020-01-02T03:04:05.006+0000" };
  await camunda.start("first", { date, large: "x".repeat(100_000) });
  assert.deepEqual(await waitingAt(camunda), ["after", "after", "begun"]);
  const [{ id }] = await camunda.get("/process-instance", { processDefinitionKey: "second" });
  const variables = await camunda.get(`/process-instance/${id}/variables`);
  assert.deepEqual([variables.date.type, variables.large.value.length], ["Date", 100_000]);
});

test("two signals of one step arrive in order", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(waiter("p", PING, catching("second", PONG)));
  await camunda.run(thrower("q", PING, PONG));
  assert.deepEqual(await waitingAt(camunda), ["after"]);
});

test("instances that signal each other do not block each other", async () => {
  const camunda = Camunda.fresh(server);
  const player = (key, hears, says) =>
    waiter(key, hears, throwing("say", says), catching("again", hears), throwing("repeat", says));
  await camunda.run(player("a", PING, PONG));
  await camunda.run(player("b", PONG, PING));
  await signal(camunda, { name: "ping" });
  assert.deepEqual(await waitingAt(camunda), ["after", "after"]);
});

test("a receiver that fails gets an incident, and the thrower goes on", async () => {
  const camunda = Camunda.fresh(server);
  const failing = compute("use", "b", "${a}");
  await camunda.run([waiter("p", GO, failing)]);
  await camunda.deploy(startedBy("q", GO, failing));
  assert.equal((await camunda.run(thrower("r", GO))).ended, true);
  for (const incident of await camunda.untilListed("/incident", {}, 2)) {
    assert.match(incident.incidentMessage, /Unknown property/);
  }
});

test("a process that starts itself by a signal comes to an incident", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.model("p", bpmn.chain(bpmn.startEvent("start", GO), throwing("throw", GO))));
  assert.equal((await signal(camunda)).status, 204);
  await camunda.untilListed("/incident");
});

test("a signal that a timer leads to arrives with nobody waiting", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.run(waiter("p", GO));
  await camunda.run(bpmn.straight("q", catching("soon", bpmn.timer("PT0.01S")), throwing("throw", GO)));
  await camunda.untilListed("/task");
});
