// Counts all that the release build does, from its start on an empty store until it has stopped.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { Agent } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Api } from "../support/http.mjs";
import { Process, ROOT } from "../support/process.mjs";

const VALGRIND = ["--quiet", "--tool=cachegrind", "--cache-sim=no", "--fair-sched=yes", "--vgdb=no"];
// Make's tests set GLib's allocator and warnings for the sanitizers.
const ENV = { LD_PRELOAD: join(ROOT, "build/counts/counting.so"), G_SLICE: undefined, G_DEBUG: undefined };

/** Gives `{ instructions, rows, syncs, bytes }` of a server that `play(api)` has used. */
export async function count(play) {
  const folder = mkdtempSync(join(tmpdir(), "pawl-counts-"));
  const profile = join(folder, "profile");
  const serve = [join(ROOT, "build/pawl"), "serve", "--listen", "127.0.0.1:0"];
  const args = [...VALGRIND, `--cachegrind-out-file=${profile}`, ...serve];
  const server = new Process("valgrind", args, { cwd: folder, env: ENV });
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  try {
    const [, url] = await server.printed(/listening on (\S+)\n/);
    await play(new Api({ urls: [url], agent }));
    const { code, stderr } = await server.stop();
    assert.equal(code, 0, stderr);
    const instructions = Number(/^summary: (\d+)/m.exec(readFileSync(profile, "utf8"))[1]);
    return { instructions, ...JSON.parse(/^tally (.+)/m.exec(stderr)[1]) };
  } finally {
    agent.destroy();
    await server.kill();
    rmSync(folder, { recursive: true });
  }
}
