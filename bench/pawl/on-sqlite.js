// One node with its defaults.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ABILITIES, connect } from "./adapter.js";
import { launchC, launchPython } from "./languages.js";
import { launchNodes, SDK, SERVER, settled } from "./processes.js";
import { probeTestKit } from "./test-kit/launch.js";

function installed() {
  const { files, dependencies } = JSON.parse(readFileSync(join(SDK, "package.json"), "utf8"));
  const packages = Object.keys(dependencies).map((name) => join("node_modules", name));
  return [SERVER, ...[...files, ...packages].map((path) => join(SDK, path))];
}

function start(kit) {
  const nodes = launchNodes(kit, 1);
  const rowsWritten = () => nodes[0].metric("sqlite_rows_written_total");
  kit.rowMarkers.push(async () => {
    const before = await rowsWritten();
    return async () => (await rowsWritten()) - before;
  });
  return connect(kit, nodes);
}

export default {
  name: "pawl",
  ...ABILITIES,
  restartable: true,
  scalesOut: true,
  installed,
  start,
  startServer: (kit) => settled(kit, launchNodes(kit, 1)),
  measureFullStore: async (setting) => (await import("./full-store.js")).measureFullStore(setting),
  measureThreads: async (setting) => (await import("./threads.js")).measureThreads(setting),
  launchPython,
  launchC,
  probeTestKit,
  async measureSdks(measurement, setting, variant) {
    const { default: run } = await import(`./sdks/${measurement}.js`);
    await run(setting, variant);
  },
  async measureScaleOut(measurement, setting, variant) {
    const { default: run } = await import(`./cluster/${measurement}.js`);
    await run(setting, variant);
  },
};
