import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, defer, startSqliteServer, tempDir, until } from "../support/index.mjs";

const FAULTS = ["full", "sync-fails", "sync-stalls"];

/** Starts a server on the disk of tests/faults/faulty_disk.c. */
export async function startOnFaultyDisk(t, options = {}) {
  const directory = tempDir(t);
  const env = { LD_PRELOAD: join(ROOT, "build/faults/faulty_disk.so"), FAULTS: directory, ...options.env };
  const server = await startSqliteServer(t, { ...options, env });
  const disk = {
    suffer: (fault) => writeFileSync(join(directory, fault), ""),
    recover: () => [...FAULTS, "stalled"].forEach((name) => rmSync(join(directory, name), { force: true })),
    untilStalled: () => until(() => existsSync(join(directory, "stalled"))),
  };
  defer(t, disk.recover);
  return { server, disk };
}
