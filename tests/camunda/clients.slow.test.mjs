// Camunda's own clients, unmodified. `make test` installs them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BasicAuthInterceptor, Client, File, Variables } from "camunda-external-task-client-js";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { AGENT_BIN, defer, Process, ROOT, run, startServer, tempDir, until } from "../support/index.mjs";

const example = (path) => join(ROOT, "examples/bpmn-order", path);
const PYTHON = join(ROOT, "build/clients/python/bin/python");
const JAVA_FLAGS = ["-XX:TieredStopAtLevel=1", "-cp", join(ROOT, "build/clients/java/*")];

for (const [name, command, args] of [
  ["the JavaScript client", process.execPath, [example("js/workers.mjs")]],
  ["the Python client", PYTHON, [example("python/workers.py")]],
  ["the Java client", "java", [...JAVA_FLAGS, example("java/Workers.java")]],
  ["Node tasks", process.execPath, [AGENT_BIN, "--boot", example("pawl/tasks.mjs")]],
]) {
  test(`the example's orders run on ${name}`, async (t) => {
    const server = await startServer(t);
    const workers = new Process(command, args, { env: server.env });
    const driver = new Process(process.execPath, [example("run.mjs")], { env: server.env });
    defer(t, () => Promise.all([workers.kill(), driver.kill()]));
    await until(() => !driver.running || !workers.running);
    assert.ok(workers.running, workers.stderr);
    assert.deepEqual(driver.stdout.split("\n"), [
      "order-11 -> shipped: DHL",
      "order-12 -> cancelled: The card was declined",
      "order-13 -> cancelled: The payment timed out",
      "order-14 -> cancelled: It was not shipped in time",
      "",
    ]);
    assert.deepEqual((await workers.kill()).stdout.trim().split("\n").sort(), [
      "order-11: charged 120",
      "order-11: reserved a kettle",
      "order-12: released reservation-order-12",
      "order-12: reserved a piano",
      "order-13: released reservation-order-13",
      "order-13: reserved a lamp",
      "order-14: charged 300",
      "order-14: refunded 300",
      "order-14: released reservation-order-14",
      "order-14: reserved a parka",
    ]);
  });
}

const PROPERTIES = tag("camunda:properties", {}, tag("camunda:property", { name: "colour", value: "blue" }));
const ECHO = bpmn.model(
  "echo",
  bpmn.chain(
    bpmn.startEvent("start"),
    bpmn.external("work", "echo", bpmn.extensions(PROPERTIES)),
    bpmn.userTask("check"),
  ),
  bpmn.boundaryEvent("note", { attachedToRef: "work", cancelActivity: false }, bpmn.message("Note")),
);
const SCALARS = { text: "héllo", integer: 7, long: 2 ** 40, double: 1.5, yes: true, nothing: null };

/** `work` serves the task. Resolves to the variables afterwards, once what all clients set has been checked.
 * Its Basic login has an agent's token, which alone gives the namespace. */
async function echo(t, from, work) {
  const server = (await startServer(t, { secured: true })).in("shop");
  const camunda = new Camunda(server);
  const file = { type: "File", value: btoa("in a file"), valueInfo: { filename: "in.txt", mimeType: "text/plain" } };
  const given = { ...SCALARS, date: new Date("2030-01-02T03:04:05.678Z"), list: [1, "two"], file };
  const { id } = await camunda.run(
    ECHO,
    { ...given, json: { type: "Json", value: '{"a":1}' } },
    { businessKey: "echo" },
  );
  await work(await server.as("agent", ["shop"]));
  assert.equal((await camunda.tasks(id)).length, 1);
  const variables = await camunda.get(`/process-instance/${id}/variables?deserializeValues=false`);
  assert.deepEqual(
    ["count", "ratio", "flag"].map((name) => `${variables[name].type} ${variables[name].value}`),
    [`Long ${2 ** 40}`, "Double 0.5", "Boolean true"],
  );
  assert.equal(variables.upload.valueInfo.filename, "out.txt");
  assert.equal((await camunda.request("GET", `/process-instance/${id}/variables/upload/data`)).text, `from ${from}`);
  return { ...variables, seen: JSON.parse(variables.seen.value) };
}

const SEEN = { ...SCALARS, file: "in a file", colour: "blue" };
const script = (command, args) => async (server) => {
  const { code, stderr } = await run(command, args, { env: server.env });
  assert.equal(code, 0, stderr);
};

test("the JavaScript client reads and writes typed variables and files", async (t) => {
  const localPath = join(tempDir(t), "out.txt");
  writeFileSync(localPath, "from js");
  async function handle({ task, taskService }) {
    await taskService.unlock(task);
    await taskService.lock(task, 60_000);
    await taskService.extendLock(task, 120_000);
    const file = (await task.variables.get("file").load()).content.toString();
    const seen = { ...task.variables.getAll(), file, ...task.extensionProperties };
    const upload = await new File({ localPath }).load();
    const results = { seen, upload, count: 2 ** 40, ratio: 0.5, flag: true, due: new Date(1000) };
    await taskService.complete(task, new Variables().setAll(results));
  }
  const { seen, due } = await echo(t, "js", async ({ url, token }) => {
    const interceptors = new BasicAuthInterceptor({ username: "demo", password: token });
    const client = new Client({ baseUrl: `${url}/engine-rest`, autoPoll: false, interceptors });
    client.subscribe("echo", { includeExtensionProperties: true }, handle);
    client.on("handler:error", (error) => client.emit("error", error));
    client.start();
    client.stop();
    await once(client, "handler:success");
  });
  assert.deepEqual(seen, { ...SEEN, date: "2030-01-02T03:04:05.678Z", list: '[1,"two"]', json: { a: 1 } });
  assert.deepEqual([due.type, Date.parse(due.value)], ["Date", 1000]);
});

test("the Python client reads and writes variables and files, and sends a message", async (t) => {
  const { seen } = await echo(t, "python", script(PYTHON, [join(ROOT, "tests/camunda/clients/echo.py")]));
  assert.deepEqual(
    { ...seen, date: Date.parse(seen.date) },
    { ...SEEN, date: Date.parse("2030-01-02T03:04:05.678Z"), list: [1, "two"], json: '{"a":1}', note: "noted" },
  );
});

test("the Java client reads and writes typed variables, objects and files", async (t) => {
  const { seen, due } = await echo(
    t,
    "java",
    script("java", [...JAVA_FLAGS, join(ROOT, "tests/camunda/clients/Echo.java")]),
  );
  assert.deepEqual(seen, {
    ...SEEN,
    date: "2030-01-02T03:04:05.678Z",
    list: [1, "two"],
    json: '{"a":1}',
    note: "noted",
    failure: "not yet: details",
  });
  assert.deepEqual([due.type, Date.parse(due.value)], ["Date", 1000]);
});
