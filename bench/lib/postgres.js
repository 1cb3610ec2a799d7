// The PostgreSQL of the peers that need one: on port 5432, with every commit synced.
import { once } from "node:events";
import { chownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { home } from "./installed.js";

export const POSTGRES = join(home, "postgres");

const NOBODY = 65534;
const SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  fsync: "on",
  synchronous_commit: "on",
  shared_buffers: "512MB",
  max_wal_size: "4GB",
  dynamic_shared_memory_type: "sysv", // Goes away with the run's IPC namespace, even after an interrupt.
};

/** Makes an empty database and launches its server, but does not wait for that to be ready. */
export async function startPostgres(kit, moreSettings = {}) {
  // PostgreSQL does not run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const data = join(kit.dir, "postgres");
  mkdirSync(data);
  if (user.uid) chownSync(data, user.uid, user.gid);

  const initdbArgs = ["-D", data, "-U", "postgres", "--auth=trust", "--no-locale", "--encoding=UTF8"];
  const [code] = await once(kit.launch("database", join(POSTGRES, "bin/initdb"), initdbArgs, user), "exit");
  if (code !== 0) throw new Error(`initdb exited with ${code}`);

  const settings = Object.entries({ ...SETTINGS, ...moreSettings }).map(([key, value]) => `--${key}=${value}`);
  kit.launch("database", join(POSTGRES, "bin/postgres"), ["-D", data, ...settings], { ...user, killSignal: "SIGQUIT" });
}
