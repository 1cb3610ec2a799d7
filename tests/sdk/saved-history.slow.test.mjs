import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { replay, ReplayError } from "pawl/testing";
import { commandLine } from "../cli/pawl.mjs";
import { AGENT_BIN, run, startAgent, startServer, tempDir } from "../support/index.mjs";
import { freshSpace, start } from "../support/shortcuts.mjs";
import "./fixtures/saved.mjs";

const boot = fileURLToPath(new URL("fixtures/saved.mjs", import.meta.url));
const api = freshSpace(await startServer({ after }));
await startAgent({ after }, api, boot);
const pawl = commandLine(api.env);
const folder = tempDir({ after });

async function save(key, input, data, state) {
  const { id } = await start(api, "Saved", { key, input });
  await api.request("POST", "/v1/events", { body: { name: "Go", data, instance: id } });
  await api.untilInstance(id, state);
  const file = join(folder, `${key}.json`);
  await pawl.exits(0, "save", "--workflow", "Saved", "--key", key, "--output", file);
  return { id, file };
}

const replayOnAgent = (EDIT, ...files) =>
  run(process.execPath, [AGENT_BIN, "--boot", boot, ...files.flatMap((file) => ["--replay", file])], {
    env: { EDIT, PAWL_URL: "none" },
  });

const short = await save("short", { steps: 1, size: 1 }, { value: 1 }, "completed");

test("a long history with large values is saved whole, and replays", async () => {
  const { id, file } = await save("long", { steps: 1000, size: 1_500_000 }, { value: 1 }, "completed");
  const { workflow, version, hasEnded } = await replay(file);
  assert.deepEqual([workflow, version, hasEnded], ["Saved", "Saved", true]);
  assert.equal((await pawl.exits(0, "save", id)).stdout, readFileSync(file, "utf8"));
});

test("the agent replays a file in any encoding, and names the step and line that do not fit", async () => {
  const text = `\ufeff${readFileSync(short.file, "utf8").replaceAll("\n", "\r\n")}`;
  const forms = [Buffer.from(text), Buffer.from(text, "utf16le"), Buffer.from(text, "utf16le").swap16()];
  const files = forms.map((bytes, index) => {
    const file = join(folder, `form ${index}.json`);
    writeFileSync(file, bytes);
    return file;
  });
  const [same, edited, missing] = await Promise.all([
    replayOnAgent("", ...files),
    replayOnAgent("step", short.file),
    replayOnAgent("", "nowhere.json"),
  ]);
  assert.deepEqual([same.code, same.stderr.match(/fits this code, for \d turns and to its end/g).length], [0, 3]);
  assert.deepEqual([edited.code, missing.code], [1, 2]);
  assert.match(edited.stderr, /does not fit this code at step 3 \(.*saved\.mjs:9\)/);
  assert.match(missing.stderr, /Cannot read the history nowhere\.json/);
});

test("the error of a stuck instance happens again, until it is fixed", async () => {
  const { file } = await save("stuck", { steps: 1, size: 1 }, null, "stuck");
  const error = await replay(file).then(assert.fail, (thrown) => thrown);
  assert.ok(error instanceof ReplayError && error.cause instanceof TypeError);
  assert.deepEqual([error.kind, error.step, error.file, error.line], ["WorkflowError", 4, boot, 11]);
  assert.equal((await replayOnAgent("fix", file)).code, 0);
});

test("what is no history of this code is refused with the reason", async () => {
  const text = readFileSync(short.file, "utf8");
  const saved = JSON.parse(text);
  const file = join(folder, "wrong.json");
  for (const [content, reason] of [
    ["", /it is empty/],
    [text.slice(0, 200), /cut short/],
    ["null", /no "format".*pawl save/],
    [(await api.request("GET", `/v1/instances/${short.id}/history`)).text, /no "format"/],
    [{ format: 2 }, /has format 2/],
    [{ items: [] }, /must begin with a start/],
    [{ items: [saved.items[0], ["turn", "noon"]] }, /item 2 is malformed/],
    [{ workflow: "Other" }, /workflow Other, which is not defined/],
    [{ version: "Saved_v7" }, /needs version Saved_v7/],
  ]) {
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify({ ...saved, ...content }));
    await assert.rejects(replay(file), reason);
  }
  await assert.rejects(replay(folder), /Cannot read/);

  const task = await api.request("POST", "/v1/tasks", { body: { name: "Echo" } });
  assert.match((await pawl.exits(1, "save", task.body.id)).stderr, /is a task, so it has no workflow code/);
  assert.match((await pawl.exits(1, "save", short.id, "--namespace", "other")).stderr, /no instance/);
  assert.match((await pawl.exits(1, "save", short.id, "--output", join(folder, "no/such"))).stderr, /No such file/);
});
