// `make test-clone`. It compiles everything anew, which `make test` has no time for.
import { test } from "node:test";
import { tempDir } from "../support/index.mjs";
import { environment, installSdk, playFirstWorkflow, shell, snapshot } from "./support.mjs";

test("a clone of the git URL installs, and runs the README's first workflow once it is gone", async (t) => {
  const prefix = tempDir(t);
  const script = 'git clone --quiet "$1" pawl; make -C pawl install PREFIX="$2"; rm -rf pawl';
  await shell(script, { cwd: tempDir(t), env: environment(prefix) }, await snapshot(t), prefix);
  for (const language of ["node", "python"]) {
    const place = { cwd: tempDir(t), prefix };
    await installSdk(language, place);
    await playFirstWorkflow(t, language, place);
  }
});
