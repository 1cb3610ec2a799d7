import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, plain, rejected, typed } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { UNKNOWN_ID } from "../support/shortcuts.mjs";
import { inputs } from "./commands.mjs";

const server = await startServer({ after });

async function scopes() {
  const camunda = Camunda.fresh(server);
  const { id } = await camunda.run(bpmn.straight("p", bpmn.userTask("a", inputs({ inner: "i" }))), { outer: "o" });
  const [task] = await camunda.tasks(id);
  return {
    camunda,
    read: async (path) => plain(await camunda.get(path)),
    instance: `/process-instance/${id}/variables`,
    execution: `/execution/${task.executionId}/localVariables`,
    task: `/task/${task.id}/variables`,
    local: `/task/${task.id}/localVariables`,
  };
}

function upload(camunda, path, parts) {
  const write = ([disposition, content, type]) =>
    `--part\r\nContent-Disposition: form-data; ${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ""}\r\n${content}\r\n`;
  const body = `${parts.map(write).join("")}--part--\r\n`;
  return camunda.request("POST", `${path}/data`, body, { "content-type": "multipart/form-data; boundary=part" });
}

test("a write goes to the nearest scope that has the name, unless it is local", async () => {
  const { camunda, read, instance, execution, task, local } = await scopes();
  await camunda.post(task, { modifications: typed({ inner: 1, fresh: 2 }) });
  await camunda.put(`${local}/outer`, { value: 3 });
  await camunda.put(`${execution}/a%2Fb`, { value: 4 });
  assert.deepEqual(await read(instance), { outer: "o", fresh: 2 });
  assert.deepEqual(await read(execution), { inner: 1, "a/b": 4 });
  assert.deepEqual(await read(local), { outer: 3 });
  assert.deepEqual(await read(task), { outer: 3, inner: 1, fresh: 2, "a/b": 4 });
  await camunda.delete(`${execution}/fresh`);
  await camunda.delete(`${task}/inner`);
  await camunda.post(local, { deletions: ["outer", "absent"] });
  assert.deepEqual(await read(task), { outer: "o", fresh: 2, "a/b": 4 });
});

test("an Object is read as JSON unless that is turned off", async () => {
  const { camunda, instance } = await scopes();
  await camunda.put(`${instance}/list`, { value: [1, 2] });
  assert.deepEqual((await camunda.get(`${instance}/list`)).value, [1, 2]);
  assert.equal((await camunda.get(`${instance}/list`, { deserializeValue: false })).value, "[1,2]");
  assert.equal((await camunda.get(instance, { deserializeValues: false })).list.value, "[1,2]");
  await rejected(camunda.request("GET", `${instance}?deserializeValues=maybe`), 400);
});

test("data goes up and down as bytes, a file or an object", async () => {
  const { camunda, instance, local } = await scopes();
  await upload(camunda, `${instance}/bytes`, [['name="data"', "abc"]]);
  assert.deepEqual(await camunda.get(`${instance}/bytes`), { type: "Bytes", value: "YWJj", valueInfo: {} });
  assert.equal((await camunda.request("GET", `${instance}/bytes/data`)).text, "abc");

  const file = ['name="data"; filename="a.txt"', "héllo", "text/plain; encoding=UTF-8"];
  await upload(camunda, `${local}/file`, [file, ['name="valueType"', "File"]]);
  const { text, headers } = await camunda.request("GET", `${local}/file/data`);
  assert.deepEqual([text, headers["content-type"]], ["héllo", "text/plain; charset=UTF-8"]);
  assert.match(headers["content-disposition"], /filename="a.txt"/);

  const type = ['name="type"', "java.util.ArrayList"];
  await upload(camunda, `${instance}/list`, [['name="data"', "[1]", "application/json"], type]);
  assert.deepEqual((await camunda.get(`${instance}/list`)).value, [1]);
  await rejected(camunda.request("GET", `${instance}/list/data`), 400, /not a binary value/);

  for (const [parts, message] of [
    [[type], /needs a part "data"/],
    [[file, ['name="other"', "x"]], /one part "data"/],
    [[file, type], /Unrecognized content type/],
    [[['name="data"', "[", "application/json"], type], /JSON/],
    [[file, ['name="valueType"', "Long"]], /Unsupported value type/],
    [
      [
        ['name="data"', "x"],
        ['name="valueType"', "file"],
      ],
      /without filename/,
    ],
  ]) {
    await rejected(upload(camunda, `${instance}/bad`, parts), 400, message);
  }
});

test("what is missing or bad has Camunda's statuses, and changes nothing", async () => {
  const { camunda, read, instance, task } = await scopes();
  await rejected(camunda.request("GET", `${instance}/x`), 404, /process instance variable with name x does not exist/);
  await rejected(camunda.request("GET", `${task}/x/data`), 404, /task variable with name x/);
  await rejected(camunda.request("GET", `/process-instance/${UNKNOWN_ID}/variables`), 500, /doesn't exist/);
  await rejected(camunda.request("PUT", `/task/${UNKNOWN_ID}/variables/x`, { value: 1 }), 500, /doesn't exist/);
  await rejected(Camunda.fresh(server).request("GET", instance), 500, /doesn't exist/);
  await rejected(camunda.request("PUT", `${instance}/x`, { type: "Long", value: "x" }), 400, /Cannot convert/);
  await rejected(camunda.request("POST", instance, { modifications: 1, deletions: ["outer"] }), 400);
  for (const name of ["x".repeat(256), "\x1fx", ""]) {
    await rejected(camunda.request("POST", instance, { modifications: typed({ good: 1, [name]: 1 }) }), 400, /name/);
  }
  assert.deepEqual(await read(instance), { outer: "o" });
});
