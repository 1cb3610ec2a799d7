// Makes the PostgreSQL store for a new schema, with the records of an SQLite one: node make.mjs SQLITE.db.gz N.sql.gz
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { fillToFreeze } from "../../../backup/scenes.mjs";
import { startPostgres } from "../../../support/postgres.mjs";

const endings = [];
const t = { after: (ending) => endings.push(ending) };
const store = (await startPostgres(t)).url("frozen");
await fillToFreeze(t, store, process.argv[2]);
const dump = execFileSync("pg_dump", [store.split("?")[0], "--schema=frozen", "--no-owner"], { maxBuffer: 2 ** 26 });
// An older psql does not know these two commands.
writeFileSync(process.argv[3], gzipSync(dump.toString().replace(/^\\(un)?restrict .*\n/gm, "")), { flag: "wx" });
for (const ending of endings) await ending();
