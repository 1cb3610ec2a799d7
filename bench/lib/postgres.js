// The PostgreSQL of the engines that need one, with every commit synced.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { home } from "./installed.js";
import { output } from "./machine.js";

export const POSTGRES = join(home, "postgres");

const NOBODY = 65534;
const SETTINGS = {
  port: 5432,
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  fsync: "on",
  synchronous_commit: "on",
  shared_buffers: "512MB",
  max_wal_size: "4GB",
  dynamic_shared_memory_type: "sysv", // Goes away with the run's IPC namespace, even after an interrupt.
};

export const postgresVersion = () => output(join(POSTGRES, "bin/pg_config"), "--version");

/** The statistics views lag by up to ten seconds, so rows are counted in the log, which a slot keeps meanwhile. */
async function markRows(sql) {
  await sql("CREATE EXTENSION IF NOT EXISTS pg_walinspect");
  const [[from]] = await sql(
    "SELECT pg_current_wal_flush_lsn() FROM pg_create_physical_replication_slot('rows', true)",
  );
  return async () => {
    const [[rows]] = await sql(`SELECT sum(count) FROM pg_get_wal_stats('${from}', pg_current_wal_flush_lsn(), true)
      WHERE "resource_manager/record_type" ~ '^Heap/(INSERT|UPDATE|HOT_UPDATE|DELETE)'`);
    await sql("SELECT pg_drop_replication_slot('rows')");
    return Number(rows);
  };
}

/**
 * Makes an empty database and launches its server, but does not wait for that to be ready. Resolves to its `url`, and
 * `sql(text)`, which gives rows of strings.
 */
export async function startPostgres(kit, moreSettings = {}) {
  const settings = { ...SETTINGS, ...moreSettings };
  // PostgreSQL does not run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const data = join(kit.dir, `postgres-${settings.port}`);
  mkdirSync(data);
  if (user.uid) chownSync(data, user.uid, user.gid);

  const initdbArgs = ["-D", data, "-U", "postgres", "--auth=trust", "--no-locale", "--encoding=UTF8"];
  const [code] = await once(kit.launch("database", join(POSTGRES, "bin/initdb"), initdbArgs, user), "exit");
  if (code !== 0) throw new Error(`initdb exited with ${code}`);

  const args = ["-D", data, ...Object.entries(settings).map(([key, value]) => `--${key}=${value}`)];
  kit.launch("database", join(POSTGRES, "bin/postgres"), args, { ...user, killSignal: "SIGQUIT" });

  const url = `postgresql://postgres@127.0.0.1:${settings.port}/postgres?sslmode=disable`;
  async function sql(text) {
    const { stdout } = await promisify(execFile)(join(POSTGRES, "bin/psql"), [url, "-XAtc", text]);
    return stdout
      .trim()
      .split("\n")
      .map((line) => line.split("|"));
  }
  kit.rowMarkers.push(() => markRows(sql));
  return { url, sql };
}
