// Deleting a definition while its instances start.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bpmn, Camunda, rejected } from "../support/camunda.mjs";
import { startServer, until } from "../support/index.mjs";
import { pluck, range } from "../support/shortcuts.mjs";

const waiting = (key) => bpmn.straight(key, bpmn.userTask("wait"));
const startedBy = (key, event) => bpmn.model(key, bpmn.chain(bpmn.startEvent("start", event), bpmn.userTask("wait")));
const running = async (camunda) => pluck(await camunda.api.list("/v1/instances?state=running"), "id").sort();

/** Resolves to the deletion's status, and the ids of the instances whose starts were acknowledged. */
async function race(camunda, key, deletion) {
  const start = () => camunda.request("POST", `/process-definition/key/${key}/start`, {});
  const [{ status }, ...starts] = await Promise.all([camunda.request("DELETE", deletion), ...range(6).map(start)]);
  const started = starts.filter((each) => each.status === 200).map(({ body }) => body.id);
  return { status, started: started.sort() };
}

describe("a deletion", { concurrency: true }, () => {
  for (const key of ["p", "caller"]) {
    test(`without cascade takes no instance along that ${key} starts meanwhile`, async (t) => {
      const server = await startServer(t);
      for (let round = 0; round < 15; round++) {
        const camunda = Camunda.fresh(server);
        const { id } = await camunda.deploy(waiting("p"));
        await camunda.deploy(bpmn.straight("caller", bpmn.callActivity("call", { calledElement: "p" })));
        const { status, started } = await race(camunda, key, `/deployment/${id}`);
        assert.deepEqual(await running(camunda), started);
        assert.equal(status === 204, started.length === 0);
        if (status !== 204) await camunda.start(key);
      }
    });
  }

  test("with cascade leaves no instance behind", async (t) => {
    const server = await startServer(t);
    for (let round = 0; round < 15; round++) {
      const camunda = Camunda.fresh(server);
      const { id } = await camunda.deploy(waiting("p"));
      assert.equal((await race(camunda, "p", `/deployment/${id}?cascade=true`)).status, 204);
      assert.deepEqual(await running(camunda), []);
    }
  });

  test("leaves nothing of what a start timer starts meanwhile", async (t) => {
    const server = await startServer(t);
    for (let round = 0; round < 15; round++) {
      const camunda = Camunda.fresh(server);
      const { id } = await camunda.deploy(startedBy("p", bpmn.timer("R/PT0.001S")));
      await until(async () => (await running(camunda)).length > 0);
      await camunda.delete(`/deployment/${id}?cascade=true`);
      await camunda.deploy(waiting("q"));
      assert.deepEqual(await running(camunda), []);
    }
  });

  test("is refused if the version that comes back shares a start message with another process", async (t) => {
    const camunda = new Camunda(await startServer(t));
    await camunda.deploy(startedBy("p", bpmn.message("go")));
    const { id, definitions } = await camunda.deploy(waiting("p"));
    const rival = await camunda.deploy(startedBy("q", bpmn.message("go")));
    await camunda.start("p");
    for (const path of [`/deployment/${id}`, `/process-definition/${definitions[0].id}`]) {
      await rejected(camunda.request("DELETE", `${path}?cascade=true`), 500, /message with name 'go'.*process q/);
      assert.equal((await running(camunda)).length, 1);
    }
    await camunda.delete(`/deployment/${rival.id}`);
    await camunda.delete(`/deployment/${id}?cascade=true`);
    await camunda.post("/message", { messageName: "go" });
  });
});
