// Each PostgreSQL schema that has been released must open, whole, in every later release.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { assertThawedGoesOn } from "./scenes.mjs";
import { FORMATS } from "./support.mjs";

const FOLDER = new URL("postgres/", FORMATS);

for (const name of readdirSync(FOLDER).filter((file) => file.endsWith(".sql.gz"))) {
  test(`the PostgreSQL store ${name} opens, and all in it goes on`, async (t) => {
    const store = freshStore(await runningDatabase(t, "postgres"));
    const dump = gunzipSync(readFileSync(new URL(name, FOLDER))).toString();
    const input = dump.replaceAll(/\bfrozen\b/g, store.split("schema=")[1]);
    execFileSync("psql", [store.split("?")[0], "--quiet", "--set=ON_ERROR_STOP=1"], { input });
    await assertThawedGoesOn(t, store);
  });
}
