// Cassandra's rows, read and written past Pawl's store.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { ROOT } from "../support/index.mjs";

// Their write times come from Cassandra's clock, and one in the future would hide every later write.
const CONDITIONAL = ["documents", "tenures", "records"];

/** The URL of a keyspace that does not exist yet, on the same server. */
export const freshKeyspace = (url) => url.replace(/(\?|$)/, `_${randomBytes(4).toString("hex")}$1`);

/** Runs one statement from each line, with `$` for the keyspace. Returns rows of texts. */
export function cql(url, input) {
  const output = execFileSync(join(ROOT, "build/asan/tests/backup/cql"), [url], { input, maxBuffer: 2 ** 26 });
  return `${output}`.split("\n").flatMap((line) => (line ? [line.split("\t")] : []));
}

const literal = (json) => json.replace(/^"(0x.*)"$/, "$1").replaceAll('"', "'");

/** A statement for each cell, with its write time and no expiry. */
function dumpTable(url, keyspace, table) {
  const columns = cql(
    url,
    `SELECT column_name, kind FROM system_schema.columns WHERE keyspace_name = '${keyspace}' AND table_name = '${table}'`,
  );
  const named = (...kinds) => columns.flatMap(([name, kind]) => (kinds.includes(kind) ? [name] : []));
  return named("regular", "static").flatMap((column) => {
    const keys = named("static").includes(column) ? named("partition_key") : named("partition_key", "clustering");
    const selected = [column, `writetime(${column})`, ...keys].map((each) => `toJson(${each})`);
    const rows = cql(url, `SELECT ${selected} FROM $.${table}`).filter(([value]) => value !== "null");
    return rows.map(([value, time, ...key]) => {
      const place = keys.map((name, index) => `${name} = ${literal(key[index])}`).join(" AND ");
      const stamp = CONDITIONAL.includes(table) ? 1 : time;
      return `UPDATE $.${table} USING TIMESTAMP ${stamp} SET ${column} = ${literal(value)} WHERE ${place}`;
    });
  });
}

/** The statements that make the keyspace again, with all that it has. */
export function dump(url) {
  const parts = cql(url, "DESCRIBE KEYSPACE $");
  const statements = parts.flatMap(([keyspace, type, name, definition]) => [
    definition.replace(keyspace, () => "$"),
    ...(type === "table" ? dumpTable(url, keyspace, name) : []),
  ]);
  return `${[...new Set(statements)].join("\n")}\n`;
}
