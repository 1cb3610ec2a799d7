// Joins the sources into a few files, since Node takes longer to find and open a hundred than to run them. All code that
// reads `__dirname` lies directly in dist. tsc checks the types and writes their declarations.
import { join } from "node:path";
import { build } from "rolldown";

await build({
  cwd: import.meta.dirname,
  input: {
    index: "src/index.ts",
    "testing/index": "src/testing/index.ts",
    agent: "src/agent/main.ts",
    "pulse-thread": "src/agent/pulse-thread.ts",
    // The tests use these two.
    registry: "src/jobs/registry.ts",
    "env-file": "src/agent/env-file.ts",
  },
  platform: "node",
  external: (name) => !/^(\.|\/|src\/)/.test(name),
  plugins: [
    {
      // index.ts may replace its `module.exports`, so its code must stay in its own file.
      name: "index-apart",
      resolveId: (name) =>
        name === "../index" ? { id: join(import.meta.dirname, "src/index.js"), external: true } : null,
    },
  ],
  checks: { commonJsVariableInEsm: false },
  output: {
    format: "cjs",
    chunkFileNames: "part-[name].js",
    esModule: true,
    strict: true,
    keepNames: true,
    cleanDir: true,
  },
});
