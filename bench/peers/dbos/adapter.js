import { join } from "node:path";
import { connect } from "../../lib/front.js";
import { npmFolders } from "../../lib/installed.js";
import { POSTGRES } from "../../lib/postgres.js";

export default {
  name: "dbos",
  database: "PostgreSQL",
  installed: () => [POSTGRES, ...npmFolders("@dbos-inc/dbos-sdk")],

  async start(kit) {
    await kit.startPostgres();
    kit.launch("worker", process.execPath, [join(import.meta.dirname, "worker.js")]);
    return connect(kit);
  },

  async launchPython(kit) {
    const { sql } = await kit.startPostgres();
    await kit.retry(() => sql("SELECT"));
    return kit.launchClient("worker", kit.python, [join(import.meta.dirname, "worker.py")]);
  },
};
