// What the soak does again and again. Each activity checks its own outcome.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Camunda, bpmn, plain, typed } from "../support/camunda.mjs";
import { startAgent } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import jobs from "./boot.cjs";

export const BOOT = new URL("boot.cjs", import.meta.url);
const { Cart, Declined, Echo, Retried, Steps, Stuck } = jobs;

const SHIPPING = bpmn.straight(
  "shipping",
  bpmn.external("pack"),
  bpmn.intermediateCatchEvent("delivered", bpmn.message("Delivered")),
  bpmn.intermediateCatchEvent("rest", bpmn.timer("PT1S")),
  bpmn.scriptTask(
    "bill",
    { scriptFormat: "javascript", "camunda:resultVariable": "bill" },
    "<script>'total ' + (weight + tip)</script>",
  ),
);

const resultOf = async (job, options) => (await job.dispatch(options)).result();

/** Runs `action` with a `t` that ends when it does. */
async function briefly(action) {
  let cleanUp;
  try {
    await action({ after: (given) => (cleanUp = given) });
  } finally {
    await cleanUp?.();
  }
}

async function talk(n) {
  const run = await new Cart(n).dispatch({ key: `cart-${n}` });
  assert.equal(await run.update("add", 5), n + 5);
  assert.equal(await run.query("total"), n + 5);
  await Cart.whereId(`cart-${n}`).send("Paid", 2);
  assert.equal(await run.result(), n + 7);
}

async function cancel(n) {
  const run = await new Cart(n).dispatch();
  await run.query("total");
  await run.cancel("The customer has left");
  await assert.rejects(run.result(), { name: "CancelledError" });
}

async function echoLarge(n) {
  const value = `${n} `.repeat(20_000);
  assert.ok((await resultOf(new Echo(value))) === value);
}

async function repair(api, n) {
  const run = await new Stuck(n).dispatch();
  // An agent that comes or goes may cut the first attempt off, and then none fails.
  const { state } = await api.untilInstance(run.id, ({ state }) => state !== "running");
  if (state !== "completed") await api.post(`/v1/instances/${run.id}/retry`, {});
  assert.equal(await run.result(), n);
}

async function ship(api, n) {
  const camunda = new Camunda(api);
  const businessKey = `parcel-${n}`;
  const workerId = "packer";
  const { id } = await camunda.start("shipping", { n }, { businessKey });
  const fetch = async () => {
    const topics = [{ topicName: "pack", lockDuration: 600_000, businessKey }];
    const request = { workerId, maxTasks: 1, asyncResponseTimeout: 600_000, topics };
    const [task] = await camunda.post("/external-task/fetchAndLock", request);
    assert.deepEqual(plain(task.variables), { n });
    return `/external-task/${task.id}`;
  };
  if (n % 4 === 0) await camunda.post(`${await fetch()}/failure`, { workerId, retries: 1, retryTimeout: 100 });
  await camunda.post(`${await fetch()}/complete`, { workerId, variables: typed({ weight: n }) });
  await camunda.post("/message", { messageName: "Delivered", businessKey, processVariables: typed({ tip: 3 }) });
  assert.equal((await api.get(`/v1/instances/${id}?wait=600`)).state, "completed");
  const [bill] = await camunda.get("/history/variable-instance", { processInstanceId: id, variableName: "bill" });
  assert.equal(bill.value, `total ${n + 3}`);
}

async function search(api, n) {
  const run = await new Cart(n).dispatch({ attributes: { shopper: n } });
  const { items } = await api.get(`/v1/instances?q=${encodeURIComponent(`attributes.shopper = ${n}`)}`);
  assert.deepEqual(
    items.map(({ id }) => id),
    [run.id],
  );
  await run.kill();
  for (const path of ["search/counts?by=state", "stats", "queues", "agents", "incidents"]) await api.get(`/v1/${path}`);
  assert.equal(await api.metric("failed_commits_total"), 0);
}

async function watchLive(api) {
  let changes = 0;
  for await (const chunk of await api.open("GET", "/v1/live")) {
    if (chunk.includes("event: change") && ++changes === 3) return;
  }
  assert.fail("The live stream has ended");
}

async function askAmiss(api, n) {
  assert.equal((await api.request("POST", "/v1/instances", { body: `{"workflow": ${n}` })).status, 400);
  assert.equal((await api.request("GET", `/engine-rest/process-instance/${n}`)).status, 404);
}

/** A client that vanishes while it waits for a result. */
const vanish = (api, n) =>
  briefly(async (t) => {
    const peer = await connect(t, api);
    const id = await peer.start("Cart", { input: JSON.stringify({ total: n }) });
    peer.request("result", id);
    await peer.call("get", null, id);
    await peer.close();
    assert.equal((await api.post(`/v1/instances/${id}/kill`)).state, "killed");
  });

/** An agent that takes work for a while, and then stops or is killed. */
const visit = (api, n) =>
  briefly(async (t) => {
    const agent = await startAgent(t, api, BOOT, { env: { PAWL_CA_FILE: process.env.PAWL_CA_FILE } });
    await sleep(2000);
    if (n % 2 === 0) assert.equal((await agent.stop()).code, 0, agent.stderr);
  });

/** Sets the server up, and gives each activity by name as `[seconds between two, (n) => promise]`. */
export async function prepareActivities(api, keepSeconds) {
  await new Camunda(api).deploy(SHIPPING);
  const { status } = await api.request("PUT", "/v1/retention", { body: { keep: keepSeconds * 1000 } });
  assert.equal(status, 200);
  return {
    steps: [0.05, async (n) => assert.equal(await resultOf(new Steps(n)), 8 * n)],
    retries: [0.2, async (n) => assert.equal(await resultOf(new Retried(n)), n + 1)],
    failures: [0.2, (n) => assert.rejects(resultOf(new Declined(n)), { message: `${n} is declined` })],
    talks: [0.2, talk],
    cancellations: [0.5, cancel],
    largeValues: [2, echoLarge],
    incidents: [2, (n) => repair(api, n)],
    processes: [0.25, (n) => ship(api, n)],
    searches: [2, (n) => search(api, n)],
    liveStreams: [1, () => watchLive(api)],
    badRequests: [1, (n) => askAmiss(api, n)],
    connections: [1, (n) => vanish(api, n)],
    agents: [30, (n) => visit(api, n)],
  };
}
