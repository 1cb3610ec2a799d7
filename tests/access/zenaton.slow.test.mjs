// Zenaton's API token is Pawl's token, and its application and environment are the namespace.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PYTHON as INTERPRETER } from "../conformance/languages.mjs";
import { ROOT, run, startServer } from "../support/index.mjs";

const server = await startServer({ after }, { secured: true });
const { token } = await server.as("client", ["shop.live"]);

const NODE = `
  const { Client, Task } = require("./sdk/node");
  Client.init("shop", process.argv[1], "live");
  new (Task("Greet", async () => {}))().dispatch();`;
const PYTHON = `
import sys
from zenaton.abstracts.task import Task
from zenaton.client import Client
from zenaton.traits.zenatonable import Zenatonable
class Greet(Task, Zenatonable):
    def handle(self): pass
Client("shop", "".join(sys.argv[1:]), "live")
Greet().dispatch()`;

for (const [language, command, program] of [
  ["Node", process.execPath, ["-e", NODE]],
  ["Python", INTERPRETER, ["-c", PYTHON]],
]) {
  for (const [where, args, env] of [
    ["the client's second argument", [token], {}],
    ["ZENATON_API_TOKEN", [], { ZENATON_API_TOKEN: token }],
  ]) {
    test(`${language} takes the token from ${where}`, async () => {
      const count = async () => (await server.in("shop.live").list("/v1/instances?kind=task")).length;
      const before = await count();
      const options = { cwd: ROOT, env: { PAWL_URL: server.url, PYTHONPATH: "sdk/python", ...env } };
      const { code, stderr } = await run(command, [...program, ...args], options);
      assert.equal(code, 0, stderr);
      assert.equal(await count(), before + 1);
    });
  }
}
