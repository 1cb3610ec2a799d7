import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { describe, test } from "node:test";
import { bpmn, Camunda, multipart, rejected } from "../support/camunda.mjs";
import { startServer, startSqliteServer, until } from "../support/index.mjs";
import { pluck, range } from "../support/shortcuts.mjs";
import { startOnFaultyDisk } from "./faulty-disk.mjs";

const waiting = (key) => bpmn.straight(key, bpmn.userTask("wait"));
const LISTS = ["/deployment", "/process-definition", "/job-definition", "/job", "/process-instance"];
const everything = (camunda) => Promise.all(LISTS.map((path) => camunda.get(path)));

describe("the catalog", { concurrency: true }, () => {
  test("is the same after a crash and after a stop", async (t) => {
    const server = await startServer(t);
    const camunda = Camunda.fresh(server);
    const large = "x".repeat(200_000);
    const timed = bpmn.model("timed", bpmn.startEvent("start", bpmn.timer("R/PT1H")));
    const { id } = await camunda.deploy({ "timed.bpmn": timed, "large.txt": large });
    // These are enough for the record to get a snapshot.
    const many = await Promise.all(range(40).map(() => camunda.deploy(waiting("p"))));
    await camunda.delete(`/deployment/${many[3].id}`);
    await camunda.delete(`/process-definition/${many[4].definitions[0].id}`);
    await camunda.put("/process-definition/key/timed/suspended", { suspended: true });
    const instance = await camunda.start("p");
    const before = await everything(camunda);
    for (const crash of [true, false]) {
      await server.restart({ crash });
      assert.deepEqual(await everything(camunda), before);
    }
    assert.equal((await camunda.request("GET", `/deployment/${id}/resources/${id}-2/data`)).text, large);
    await camunda.complete(instance.id, "wait");
    const { version } = await camunda.get("/process-definition/key/p");
    assert.equal((await camunda.deploy(waiting("p"))).definitions[0].version, version + 1);
  });

  test("fires a start timer once, however the server crashes around it", async (t) => {
    const server = await startServer(t);
    const camunda = new Camunda(server);
    await camunda.deploy(bpmn.model("p", bpmn.chain(bpmn.startEvent("s", bpmn.timer("PT0.05S")), bpmn.userTask("u"))));
    await server.restart({ crash: true });
    await camunda.untilListed("/process-instance");
    await server.restart({ crash: true });
    assert.deepEqual([(await camunda.get("/process-instance")).length, await camunda.get("/job")], [1, []]);
  });

  test("outlives a stored file that can no longer be read", async (t) => {
    const server = await startSqliteServer(t);
    const camunda = new Camunda(server);
    await camunda.deploy(waiting("p"));
    const { id } = await camunda.deploy([bpmn.straight("p", bpmn.receiveTask("wait")), waiting("q")]);
    await camunda.start("p");
    await server.stop();
    // It stands for a file that a later release refuses. Adding CRC-32's own polynomial leaves each checksum as it is.
    const POLYNOMIAL = [0x41, 0x06, 0x71, 0xdb, 0x01];
    const spoilt = Buffer.from("eTask").map((byte, at) => byte ^ POLYNOMIAL[at]);
    const stored = readFileSync(server.path, "latin1");
    writeFileSync(
      server.path,
      stored.replaceAll("</receiveTask", () => `</receiv${spoilt.toString("latin1")}`),
      "latin1",
    );
    await server.start();

    assert.match((await server.list("/v1/deployments"))[0].problems[0].file, /model1\.bpmn/);
    await until(() => /can no longer be run: model1\.bpmn:\d+/.test(server.process.stderr));
    await rejected(camunda.request("POST", "/process-definition/key/p/start", {}), 404);
    await camunda.start("q");
    assert.equal((await camunda.deploy(waiting("p"))).definitions[0].version, 3);
    await camunda.delete(`/deployment/${id}?cascade=true`);
    assert.deepEqual(await server.list("/v1/instances?state=running"), []);
  });

  for (const fault of ["full", "sync-fails"]) {
    test(`takes a deployment once when a disk with the fault "${fault}" has recovered`, async (t) => {
      const { server, disk } = await startOnFaultyDisk(t);
      const camunda = new Camunda(server);
      await camunda.deploy(waiting("p"));
      const deploy = () => {
        const { body, headers } = multipart({ "p.bpmn": waiting("p") });
        return camunda.request("POST", "/deployment/create", body, { ...headers, "idempotency-key": "second" });
      };
      disk.suffer(fault);
      await rejected(deploy(), 503);
      disk.recover();
      await until(async () => (await deploy()).status === 200);
      assert.equal(Object.values((await deploy()).body.deployedProcessDefinitions)[0].version, 2);
      await server.restart({ crash: true });
      assert.deepEqual(pluck(await camunda.get("/process-definition"), "version").sort(), [1, 2]);
    });
  }
});
