import { join } from "node:path";
import { connect } from "../../lib/front.js";
import { home, npmFolders, npmVersion } from "../../lib/installed.js";
import { output } from "../../lib/machine.js";

const SERVER = join(home, "tools/bin/temporal");
const HTTP_PORT = 7243;
const PRAGMAS = { journal_mode: "WAL", synchronous: "FULL" };
const DYNAMIC_CONFIG = {
  "frontend.enableServerVersionCheck": false,
  "system.enableEagerWorkflowStart": true,
  "system.enableActivityEagerExecution": true,
  "history.transferProcessorMaxPollRPS": 200, // The default of 20 adds 50 ms to every step.
  "matching.numTaskqueueReadPartitions": 1,
  "matching.numTaskqueueWritePartitions": 1,
  "limit.historyCount.error": 200_000, // 10,000 steps need more than the default 51,200 events.
};

const flags = (flag, settings) => Object.entries(settings).flatMap(([key, value]) => [flag, `${key}=${value}`]);

async function startServer(kit) {
  launchServer(kit);
  await kit.retry(() => kit.request(HTTP_PORT, "/api/v1/namespaces/default"));
}

function launchServer(kit) {
  kit.launch(
    "server",
    SERVER,
    [
      "server",
      "start-dev",
      "--headless",
      "--ip",
      "127.0.0.1",
      "--http-port",
      String(HTTP_PORT),
      "--db-filename",
      "temporal.db",
      "--log-level",
      "error",
      "--disable-config-file",
      "--disable-config-env",
      ...flags("--sqlite-pragma", PRAGMAS),
      ...flags("--dynamic-config-value", DYNAMIC_CONFIG),
    ],
    { env: { TEMPORAL_VERSION_CHECK_DISABLED: "1", GOGC: "400" } },
  );
}

export default {
  name: "temporal",
  installed: () => [SERVER, ...npmFolders("@temporalio/client", "@temporalio/worker")],
  version: () => `${/Server ([\d.]+)/.exec(output(SERVER, "--version"))[1]}, SDK ${npmVersion("@temporalio/worker")}`,
  startServer,

  start(kit) {
    launchServer(kit);
    kit.launch("worker", process.execPath, [join(import.meta.dirname, "worker.js")]);
    return connect(kit);
  },

  async launchPython(kit) {
    await startServer(kit);
    return kit.launchClient("worker", kit.python, [join(import.meta.dirname, "worker.py")]);
  },
};
