import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { commandLine } from "../cli/pawl.mjs";
import { defer, PAWL_BIN, Process, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";

/** Runs tests/kit/fixtures/script.cjs, with a folder of its own for any file that it might make. */
function script(t, part, env) {
  const cwd = tempDir(t);
  const path = fileURLToPath(new URL("fixtures/script.cjs", import.meta.url));
  const child = new Process(process.execPath, [path, part], { cwd, env: { PAWL_BIN, TMPDIR: cwd, ...env } });
  defer(t, () => child.kill());
  return Object.assign(child, { cwd });
}

function hasEnded(pid) {
  try {
    return /^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return true;
  }
}

describe("the sandbox", { concurrency: true }, () => {
  test("an ordinary server has no virtual clock, and a kit leaves it alone", async (t) => {
    const server = await startSqliteServer(t);
    const peer = await connect(t, server);
    for (const request of [
      ["sleep", 1000],
      ["idle", true, []],
      ["steps", `${"0".repeat(32)}-1`],
      ["clock", 1],
    ]) {
      assert.match((await peer.request(...request)).detail, /there is no message/);
    }
    assert.deepEqual(peer.inbox, []);
    for (const option of ["--time=1", "--max-jumps=1", "--sandbox"]) await commandLine({}).exits(2, "serve", option);
    await commandLine({}).exits(2, "sandbox", "--store", "sqlite:pawl.db");

    // It never stops its kit, and exits all the same.
    const { code, stdout, stderr } = await script(t, "forget", server.env).exited;
    assert.deepEqual([code, stdout, stderr], [0, "kept\n", ""]);
    assert.deepEqual((await server.request("GET", "/v1/namespaces")).body.items, []);
  });

  test("SIGKILL of the test leaves no process and no file", async (t) => {
    const child = script(t, "hang");
    await child.printed(/running/);
    const sandbox = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8").trim();
    assert.match(sandbox, /^\d+$/);
    await child.kill();
    await until(() => hasEnded(sandbox));
    assert.deepEqual(readdirSync(child.cwd), []);
  });

  test("the death of the sandbox fails what the test waits for", async (t) => {
    const child = script(t, "hang");
    await child.printed(/running/);
    process.kill(Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8")), "SIGKILL");
    assert.match((await child.exited).stderr, /sandbox has ended: SIGKILL/);
  });

  test("a task that is held for longer than a lease, as by a debugger, keeps its attempt", async (t) => {
    assert.equal((await script(t, "freeze").exited).stdout, "kept\n");
  });
});
