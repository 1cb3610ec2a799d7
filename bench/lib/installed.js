// Where `run` has installed the peers.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const home = join(import.meta.dirname, "..");

/** One of the programs in `c/`. */
export const program = (name) => join(home, "bin", name);

const manifestOf = (name) => JSON.parse(readFileSync(join(home, "node_modules", name, "package.json"), "utf8"));

export const npmVersion = (name) => manifestOf(name).version;

/** The folders of the named npm packages and of all that they depend on. */
export function npmFolders(...names) {
  const wanted = new Set(names);
  const folders = [];
  for (const name of wanted) {
    const folder = join(home, "node_modules", name);
    if (!existsSync(folder)) continue;
    folders.push(folder);
    const manifest = manifestOf(name);
    for (const needed of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }))
      wanted.add(needed);
  }
  return folders;
}
