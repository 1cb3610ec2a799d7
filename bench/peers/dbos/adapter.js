import { join } from "node:path";
import { connect } from "../../lib/front.js";
import { npmFolders, npmVersion } from "../../lib/installed.js";
import { POSTGRES, postgresVersion } from "../../lib/postgres.js";

/** DBOS is a library, so its only server is the database. */
async function startServer(kit) {
  const { sql } = await kit.startPostgres();
  await kit.retry(() => sql("SELECT"));
}

export default {
  name: "dbos",
  database: "PostgreSQL",
  installed: () => [POSTGRES, ...npmFolders("@dbos-inc/dbos-sdk")],
  version: () => `${npmVersion("@dbos-inc/dbos-sdk")}, ${postgresVersion()}`,
  startServer,

  async start(kit) {
    await kit.startPostgres();
    kit.launch("worker", process.execPath, [join(import.meta.dirname, "worker.js")]);
    return connect(kit);
  },

  async launchPython(kit) {
    await startServer(kit);
    return kit.launchClient("worker", kit.python, [join(import.meta.dirname, "worker.py")]);
  },
};
