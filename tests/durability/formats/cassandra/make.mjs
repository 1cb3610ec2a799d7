// Makes the Cassandra store for a new format, with the records of an SQLite one: node make.mjs SQLITE.db.gz N.cql.gz
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { dump, freshKeyspace } from "../../../backup/cql.mjs";
import { fillToFreeze } from "../../../backup/scenes.mjs";
import { runningDatabase } from "../../../support/databases.mjs";

const endings = [];
const t = { after: (ending) => endings.push(ending) };
const store = freshKeyspace(await runningDatabase(t, "cassandra"));
await fillToFreeze(t, store, process.argv[2]);
writeFileSync(process.argv[3], gzipSync(dump(store)), { flag: "wx" });
for (const ending of endings) await ending();
