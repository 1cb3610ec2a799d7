// The commands that start each language's agent and client.
import { join } from "node:path";
import { AGENT_BIN, ROOT } from "../support/index.mjs";

const here = (path) => join(ROOT, "tests/conformance", path);
export const PYTHON = join(ROOT, "build/python/bin/python");

export const LANGUAGES = {
  node: {
    agent: [process.execPath, AGENT_BIN, "--boot", here("node/boot.mjs")],
    client: [process.execPath, here("node/client.mjs")],
  },
  python: {
    agent: [PYTHON, "-m", "pawl.agent", "--boot", here("python/boot.py")],
    client: [PYTHON, here("python/client.py")],
  },
  c: {
    agent: [join(ROOT, "build/asan/c/tests/conformance/c/agent")],
    client: [join(ROOT, "build/asan/c/tests/conformance/c/client")],
  },
};
