// The default label of a release.
import { createHash } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { types } from "node:util";

const SDK = dirname(__dirname) + sep;
const LABEL_LENGTH = 8;

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

const isEsModule = (required: string) => types.isModuleNamespaceObject(require.cache[required]?.exports);

/** Only the debugger can list ES modules. It names every script at once when it is switched on, which is slow. */
async function compiledFiles(): Promise<string[]> {
  const files: string[] = [];
  try {
    const session = new (await import("node:inspector")).Session();
    session.connect();
    session.on("Debugger.scriptParsed", ({ params: { url } }) => {
      if (url.startsWith("file:///")) files.push(fileURLToPath(url));
    });
    session.post("Debugger.enable");
    session.disconnect();
  } catch {
    // This Node has no inspector, or forbids it. The boot file and CommonJS modules still count.
  }
  return files;
}

/** JSON is left out because it often holds one machine's settings. */
function isUsersSource(file: string): boolean {
  return !file.startsWith(SDK) && !file.split(sep).includes("node_modules") && !/\.(json|node)$/.test(file);
}

function hashOf(file: string): string {
  try {
    return sha256(readFileSync(file, "utf8").replaceAll("\r\n", "\n"));
  } catch {
    // A loader may give a name to code that is in no file.
    return "";
  }
}

/** A short hash of the source files that have been loaded. Their paths, order and line ends do not count. */
export async function hashLoadedCode(given: string): Promise<string> {
  const boot = realpathSync(given);
  const required = Object.keys(require.cache);
  const options = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
  const hasModules = !required.includes(boot) || options.includes("--import") || required.some(isEsModule);
  const files = new Set([boot, ...[...required, ...(hasModules ? await compiledFiles() : [])].filter(isUsersSource)]);
  return sha256(Array.from(files, hashOf).sort().join("")).slice(0, LABEL_LENGTH);
}
