import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, defer, startSqliteServer, tempDir, until } from "../support/index.mjs";

const FAULTS = ["full", "sync-fails", "sync-stalls"];

/** Starts a server on the disk of tests/faults/faulty_disk.c. `libraries` names more of that folder to load. */
export async function startOnFaultyDisk(t, { libraries = [], ...options } = {}) {
  const directory = tempDir(t);
  const paths = ["faulty_disk", ...libraries].map((name) => join(ROOT, `build/faults/${name}.so`));
  const env = { LD_PRELOAD: paths.join(" "), FAULTS: directory, ...options.env };
  const server = await startSqliteServer(t, { ...options, env });
  const disk = {
    suffer: (fault) => writeFileSync(join(directory, fault), ""),
    recover: () => [...FAULTS, "stalled"].forEach((name) => rmSync(join(directory, name), { force: true })),
    untilStalled: () => until(() => existsSync(join(directory, "stalled"))),
  };
  defer(t, disk.recover);
  return { server, disk };
}
