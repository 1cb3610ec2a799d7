// One node on the PostgreSQL that DBOS and Camunda get.
import { ABILITIES, connect } from "./adapter.js";
import { launchNodes, settled } from "./processes.js";
import { postgres, urlsOf } from "./stores.js";

const launch = async (kit) => launchNodes(kit, 1, urlsOf(await postgres(kit)));

export default {
  name: "pawl-postgres",
  database: "PostgreSQL",
  ...ABILITIES,
  restartable: true,
  start: async (kit) => connect(kit, await launch(kit)),
  startServer: async (kit) => settled(kit, await launch(kit)),
};
