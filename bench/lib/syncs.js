// Counts syncs where every kind of them arrives, at the file system's tracepoint. That adds nothing to other calls.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { statfsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const TRACEPOINTS = {
  0xef53: "ext4:ext4_sync_file_enter",
  0x58465342: "xfs:xfs_file_fsync",
  0x9123683e: "btrfs:btrfs_sync_file_enter",
};
const LEAN = ["--quiet", "--all-cpus", "--synth=no", "--no-buildid", "--no-bpf-event", "--clockid=monotonic"];

/** Seconds on the clock of the syncs. */
export const syncClock = () => Number(process.hrtime.bigint()) / 1e9;

/**
 * Starts to record the syncs on the kind of file system that `dir` is on. Resolves to a function that ends that and
 * gives `{ pid, time }` of each, or to undefined where they cannot be recorded.
 */
export async function recordSyncs(dir) {
  const tracepoint = TRACEPOINTS[statfsSync(dir).type];
  const file = join(dir, "syncs.perf");
  if (tracepoint) {
    // perf starts the shell once it records, and stops when that has read its input.
    const args = ["record", ...LEAN, "--event", tracepoint, "--output", file, "--", "sh", "-c", "echo; cat"];
    const perf = spawn("perf", args, { stdio: ["pipe", "pipe", "ignore"] });
    const ended = once(perf, "close").catch(() => {});
    if (await Promise.race([once(perf.stdout, "data"), ended.then(() => false)])) {
      return async () => {
        perf.stdin.end();
        await ended;
        const script = ["script", "--input", file, "--fields", "pid,time"];
        const { stdout } = await promisify(execFile)("perf", script, { maxBuffer: Infinity });
        return [...stdout.matchAll(/(\d+) +([\d.]+):/g)].map(([, pid, time]) => ({ pid: +pid, time: +time }));
      };
    }
  }
  console.error("  syncs are not counted: that needs perf, root, and ext4, XFS or Btrfs");
}
