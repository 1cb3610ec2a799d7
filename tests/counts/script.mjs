// The requests that are counted. Each frame waits for all answers to the last, so the batches are the same in each run.
import assert from "node:assert/strict";
import { once } from "node:events";
import { bpmn, Camunda, typed } from "../support/camunda.mjs";
import { connect } from "../support/peer.mjs";
import { range } from "../support/shortcuts.mjs";

export const BATCH = 64;

const MODEL = bpmn.model(
  "order",
  bpmn.chain(
    bpmn.startEvent("start"),
    bpmn.serviceTask("price", { "camunda:expression": "${quantity * 7}", "camunda:resultVariable": "total" }),
    bpmn.exclusiveGateway("large", { default: "large-end" }),
    bpmn.endEvent("end"),
  ),
  bpmn.flow("large", "check", "${total > 10}"),
  bpmn.chain(bpmn.external("check"), "end"),
);

/** A client and an agent, which speak as the SDKs do. */
class Chains {
  #started = 0;

  async connect(scope, api) {
    this.client = await connect(scope, api);
    this.agent = await connect(scope, api);
    const offer = { agent: "agent", workflows: { chain: ["chain"] }, tasks: { step: null } };
    this.clock = await this.agent.call("serve", offer);
    this.agent.send(["credit", 1000, 1000]);
    await this.agent.call("pulse");
  }

  /** Runs `count` workflows of `steps` steps side by side. */
  async run(count, steps) {
    const keys = range(count).map(() => `key-${String(this.#started++).padStart(6, "0")}`);
    const ids = await results(this.client.batch(keys.map((key) => ["start", `start-${key}`, "chain", key, "0"])));
    await this.#await("activate", count);
    const ends = this.client.batch(ids.map((id) => ["result", id]));
    await this.client.call("pulse");

    const decide = (id, done, delivered) => {
      const command = done < steps ? ["task", "step", null, `${done}`] : ["complete", null, null, `${done}`];
      return ["decide", id, done, this.clock, null, false, delivered, [command]];
    };
    await results(
      this.agent.batch(
        ids.map((id) => decide(id, 0, [])),
        [["credit", 0, count]],
      ),
    );
    for (let step = 1; step <= steps; step++) {
      for (const [, , number, attempt] of await this.#await("task", count))
        assert.deepEqual([number, attempt], [step, 1]);
      const reports = ids.flatMap((id) => [["complete", id, step, 1, `${step}`], decide(id, step, [[step, 1]])]);
      await results(this.agent.batch(reports, [["credit", count, 0]]));
    }
    for (const end of await results(ends)) assert.deepEqual(end.slice(4, 6), ["completed", `${steps}`]);
  }

  async #await(name, count) {
    const { inbox, socket } = this.agent;
    while (inbox.length < count) await once(socket, "message");
    assert.deepEqual(
      inbox.map(([kind]) => kind),
      Array(count).fill(name),
    );
    return inbox.splice(0);
  }
}

async function results(replies) {
  return (await Promise.all(replies)).map((reply) =>
    "result" in reply ? reply.result : assert.fail(reply.detail ?? reply.code),
  );
}

async function runModel(camunda, number) {
  const { id } = await camunda.start("order", { quantity: 2 }, { businessKey: `order-${number}` });
  const fetch = { workerId: "worker", maxTasks: 1, topics: [{ topicName: "check", lockDuration: 60_000 }] };
  const [task] = await camunda.post("/external-task/fetchAndLock", fetch);
  assert.deepEqual([task.processInstanceId, task.variables.total.value], [id, 14]);
  await camunda.post(`/external-task/${task.id}/complete`, { workerId: "worker", variables: typed({ isGood: true }) });
}

/** Runs one chain of `steps` steps, `batches` of three-step workflows, and `instances` of a model. */
export async function play(api, { steps, batches, instances }) {
  const chains = new Chains();
  await chains.connect({ after() {} }, api);
  const camunda = new Camunda(api);
  await camunda.deploy(MODEL);

  for (const number of range(instances)) await runModel(camunda, number);
  assert.deepEqual(await camunda.get("/history/process-instance/count", { finished: true }), { count: instances });
  for (let batch = 0; batch < batches; batch++) await chains.run(BATCH, 3);
  await chains.run(1, steps);
  await Promise.all([chains.client.close(), chains.agent.close()]);
}
