// Requests that schemathesis makes from the OpenAPI document, against a real server. docs/proof.md describes the checks.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, run, seededRandom, startSqliteServer, tempDir } from "../support/index.mjs";
import { addReceiver } from "../support/receiver.mjs";
import { failedTask } from "../support/shortcuts.mjs";

const DOCUMENT = "src/api/openapi.json";
const EXAMPLES = process.env.PAWL_TEST_EXAMPLES;
const EFFORT = EXAMPLES ? ["--max-examples", EXAMPLES] : ["--max-examples", "3", "--phases", "fuzzing", "--no-shrink"];

/** The paths whose requests have a field with a name like an address's. */
function pathsWithAddresses() {
  const document = JSON.parse(readFileSync(join(ROOT, DOCUMENT), "utf8"));
  const isAddress = (name) => /url|uri$|host|address/i.test(name);
  const hasAddress = (part, seen) => {
    if (typeof part !== "object" || part === null || seen.has(part)) return false;
    seen.add(part);
    const target = part.$ref
      ?.split("/")
      .slice(1)
      .reduce((parent, name) => parent[name], document);
    const names = [...Object.keys(part.properties ?? {}), part.in ? part.name : ""];
    const inner = Object.entries(part).filter(([name]) => name !== "responses");
    return names.some(isAddress) || [target, ...inner.map(([, value]) => value)].some((one) => hasAddress(one, seen));
  };
  return Object.keys(document.paths).filter((path) => hasAddress(document.paths[path], new Set()));
}

test("the server answers generated requests as its OpenAPI document says", async (t) => {
  assert.deepEqual(pathsWithAddresses(), ["/v1/webhooks", "/v1/cluster/shards"], "Pin the new field in hooks.py");
  const directory = tempDir(t);
  const server = await startSqliteServer(t);
  const admin = await server.as("admin");
  const receiver = await addReceiver(t, admin);
  await failedTask(admin, "task", "It has an incident to list");

  const seed = String(seededRandom(1).below(2 ** 31));
  const options = [
    "--url",
    server.site.address,
    "--header",
    `Authorization: Bearer ${admin.token}`,
    "--seed",
    seed,
    ...EFFORT,
    ...(process.env.PAWL_TEST_ARGS?.match(/\S+/g) ?? []),
  ];
  const { code, stdout, stderr } = await run(
    join(ROOT, "build/schemathesis/bin/schemathesis"),
    [
      "--no-color",
      "--config-file",
      join(ROOT, "tests/openapi/schemathesis.toml"),
      "run",
      join(ROOT, DOCUMENT),
      ...options,
    ],
    {
      cwd: directory,
      env: {
        SCHEMATHESIS_HOOKS: join(ROOT, "tests/openapi/hooks.py"),
        PAWL_TEST_WEBHOOK: receiver.url,
        PAWL_TEST_SHARD: `sqlite:${join(directory, "shard.db")}`,
        PAWL_TEST_TOKEN_ID: admin.tokenId,
        PYTHONDONTWRITEBYTECODE: "1",
        NO_PROXY: "127.0.0.1",
      },
    },
  );
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /[1-9]\d* generated/);
  t.diagnostic(stdout.slice(stdout.lastIndexOf("SUMMARY")));
});
