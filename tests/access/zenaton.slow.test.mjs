// Zenaton's API token is Pawl's token, and its application and environment are the namespace.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { ROOT, run, startServer } from "../support/index.mjs";

const server = await startServer({ after }, { secured: true });
const { token } = await server.as("client", ["shop.live"]);

const NODE = `
  const { Client, Task } = require("./sdk/node");
  Client.init("shop", process.argv[1], "live");
  new (Task("FromNode", async () => {}))().dispatch();`;

for (const [where, args, env] of [
  ["Client.init", [token], {}],
  ["ZENATON_API_TOKEN", [], { ZENATON_API_TOKEN: token }],
]) {
  test(`Node takes the token from ${where}`, async () => {
    const before = (await server.in("shop.live").list("/v1/instances?kind=task")).length;
    const options = { cwd: ROOT, env: { PAWL_URL: server.url, ...env } };
    const { code, stderr } = await run(process.execPath, ["-e", NODE, ...args], options);
    assert.equal(code, 0, stderr);
    assert.equal((await server.in("shop.live").list("/v1/instances?kind=task")).length, before + 1);
  });
}
