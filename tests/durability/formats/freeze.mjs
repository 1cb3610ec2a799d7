import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

/** Kills the server, so that its store has rows in the journal as well as in the tables, and saves that as `path`. */
export async function freeze(server, path) {
  await server.kill();
  execFileSync("sqlite3", [server.path, "PRAGMA wal_checkpoint(TRUNCATE)"]);
  writeFileSync(path, gzipSync(readFileSync(server.path)), { flag: "wx" });
}
