// A BPMN reference that keeps everything in memory. It never counts as the best peer.
import { join } from "node:path";
import { connect } from "../../lib/front.js";
import { npmFolders, npmVersion } from "../../lib/installed.js";

export default {
  name: "bpmn-engine",
  durable: false,
  installed: () => npmFolders("bpmn-engine"),
  version: () => npmVersion("bpmn-engine"),

  start(kit) {
    kit.launch("worker", process.execPath, ["--max-old-space-size=12288", join(import.meta.dirname, "worker.js")]);
    return connect(kit);
  },
};
