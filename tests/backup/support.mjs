import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { commandLine } from "../cli/pawl.mjs";

export const FORMATS = new URL("../durability/formats/", import.meta.url);
export const asOptions = (stores) => stores.flatMap((store) => ["--store", store]);
export const offline = commandLine({});
export const through = (server) => commandLine({ PAWL_URL: server.address ?? server.url });
export const sql = (path, statements) => execFileSync("sqlite3", [path, statements], { encoding: "utf8" }).trim();
export const filesIn = (folder) => readdirSync(folder).sort();

/** Unpacks a store of tests/durability/formats into `folder`. */
export function thaw(folder, name) {
  const path = join(folder, "frozen.db");
  writeFileSync(path, gunzipSync(readFileSync(new URL(name, FORMATS))));
  return path;
}

/** All records, chunks and hints of an SQLite store whose journal is empty. */
export const contents = (path) =>
  sql(
    path,
    `SELECT hex(address), max(revision), group_concat(hex(bytes), '')
       FROM (SELECT * FROM parts WHERE length(bytes) > 0 ORDER BY address, revision) GROUP BY address;
     SELECT hex(address), kind, number, hex(sha3(bytes)) FROM chunks ORDER BY 1, 2, 3;
     SELECT hex(name), position, hex(address), item FROM hints JOIN hint_groups ON id = group_id ORDER BY 1, 2, 3, 4`,
  );

/** Changes one letter, wherever the file has `text`. */
export function flip(path, text) {
  const bytes = readFileSync(path);
  for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) bytes[at] ^= 1;
  writeFileSync(path, bytes);
}
