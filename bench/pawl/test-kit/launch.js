import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { SERVER } from "../processes.js";

export async function probeTestKit(kit, language) {
  const [command, file] = language === "Python" ? [kit.python, "probe.py"] : [process.execPath, "probe.cjs"];
  const env = { ...process.env, PAWL_BIN: SERVER };
  const { stdout } = await promisify(execFile)(command, [join(import.meta.dirname, file)], { cwd: kit.dir, env });
  return JSON.parse(stdout);
}
