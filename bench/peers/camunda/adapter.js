import { readdirSync } from "node:fs";
import { join } from "node:path";
import { home } from "../../lib/installed.js";
import { postgresVersion } from "../../lib/postgres.js";

const CAMUNDA = join(home, "camunda");
const PORT = 8080;
const JVM = ["-Xms2g", "-Xmx2g", "-XX:+UseParallelGC", "-cp", `${CAMUNDA}/classes:${CAMUNDA}/lib/*`];
const SETTINGS = {
  "server.address": "127.0.0.1",
  "server.port": PORT,
  "server.tomcat.max-keep-alive-requests": -1,
  "server.tomcat.keep-alive-timeout": -1,
  "spring.datasource.url": "jdbc:postgresql://127.0.0.1:5432/postgres?sslmode=disable",
  "spring.datasource.username": "postgres",
  "spring.datasource.hikari.maximum-pool-size": 20,
  "spring.datasource.hikari.initialization-fail-timeout": 60_000, // The database starts at the same time.
  "camunda.bpm.metrics.enabled": false,
  // By default each row of history is written again when its instance ends.
  "camunda.bpm.generic-properties.properties.historyRemovalTimeStrategy": "start",
  "logging.level.root": "WARN",
};

export default {
  name: "camunda",
  database: "PostgreSQL",
  runsCode: false,
  runsModels: true,
  warmUpFactor: 4,
  // Each completion reads all of an instance's branches, and two at once conflict.
  branches: { most: 1000, atOnce: 1 },
  version: () =>
    `${/camunda-engine-([\d.]+)\.jar/.exec(readdirSync(join(CAMUNDA, "lib")).join())[1]}, ${postgresVersion()}`,

  startServer(kit) {
    return this.start(kit);
  },

  async start(kit) {
    // The tables grow from nothing within seconds, and the planner's statistics must keep up.
    await kit.startPostgres({ autovacuum_naptime: "15s" });
    const settings = Object.entries(SETTINGS).map(([key, value]) => `--${key}=${value}`);
    kit.launch("server", "java", [...JVM, "peer.Peer", ...settings]);
    await kit.retry(() => kit.request(PORT, "/engine-rest/engine"));
    return { restPort: PORT, pids: kit.pids, stop: kit.stop };
  },
};
