// The command line, and each language's client, search and agent, against a server that is secured or refuses.
import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { LANGUAGES, PYTHON } from "../conformance/languages.mjs";
import { Authority } from "../support/certificates.mjs";
import { defer, PAWL_BIN, Process, ROOT, run, startSqliteServer, tempDir } from "../support/index.mjs";

const TOKEN = "pawl_not-for-any-eyes";
const authority = new Authority({ after });
const good = authority.issue();
const server = await startSqliteServer({ after }, authority.serving(good));
const wrong = authority.issue({ hosts: "DNS:other.invalid" });
const misnamed = await startSqliteServer({ after }, authority.serving(wrong));
const caFile = join(tempDir({ after }), "ca.pem");
writeFileSync(caFile, `\ufeff${authority.pem.replaceAll("\n", "\r\n")}`);

const node = (script, env) => run(process.execPath, ["-e", script], { env, cwd: ROOT });
const python = (script, env) => run(PYTHON, ["-c", script], { env });

async function startWith([command, ...args], env) {
  const client = new Process(command, args, { env, stdin: "pipe" });
  client.stdin.write(`${JSON.stringify({ call: 1, do: "start", workflow: "Unserved" })}\n`);
  const [line] = await client.printed(/.*\n/);
  client.stdin.end();
  const { stderr } = await client.exited;
  return { code: "gives" in JSON.parse(line) ? 0 : 1, stderr: line + stderr };
}

/** Each makes one call. The C client shows only an error's code. */
const CALLERS = {
  "the command line": (env) => run(PAWL_BIN, ["start", "Unserved", "--retry-for", "3600"], { env }),
  "Node's client": (env) => node('require("pawl").Workflow.remote("Unserved")().dispatch()', env),
  "Node's search": (env) => node('require("pawl").count("")', env),
  "Python's client": (env) => python('import pawl; pawl.Client().start("Unserved")', env),
  "Python's search": (env) => python('import pawl; pawl.Client().count("")', env),
  "C's client": (env) => startWith(LANGUAGES.c.client, env),
};

/** Gives each request the next of `answers`, as status, code and headers, with a detail that betrays the token. */
async function startRefuser(t, ...answers) {
  const requests = [];
  const refuser = createServer(({ headers: { authorization } }, response) => {
    const [status, code, headers] = answers[Math.min(requests.length, answers.length - 1)];
    requests.push({ at: performance.now(), authorization });
    const body = JSON.stringify({ code, detail: `${code}: ${authorization}` });
    response.writeHead(status, { connection: "close", "content-length": body.length, ...headers }).end(body);
  });
  await once(refuser.listen(0, "127.0.0.1"), "listening");
  defer(t, () => void refuser.close());
  return { requests, env: { PAWL_URL: `http://127.0.0.1:${refuser.address().port}`, PAWL_TIMEOUT: "3600" } };
}

function assertFailed({ code, stderr }, pattern) {
  assert.match(stderr, pattern);
  assert.ok(!stderr.includes(TOKEN), stderr);
  assert.equal(code, 1, stderr);
}

describe("clients", { concurrency: 3 }, () => {
  for (const [name, call] of Object.entries(CALLERS)) {
    test(`${name} verifies the server, and passes one by that fails`, async () => {
      const env = { PAWL_TIMEOUT: "3600", NODE_TLS_REJECT_UNAUTHORIZED: "0", NODE_NO_WARNINGS: "1" };
      const { code, stderr } = await call({ ...env, PAWL_URL: `${misnamed.url},${server.url}`, PAWL_CA_FILE: caFile });
      assert.equal(code, 0, stderr);
      assertFailed(await call({ ...env, PAWL_URL: server.url }), /is not trusted.*PAWL_CA_FILE|"certificate"/);
      assertFailed(await call({ ...env, PAWL_URL: misnamed.url, PAWL_CA_FILE: caFile }), /not trusted|"certificate"/);
    });

    test(`${name} waits for Retry-After, and gives up at 401 without showing the token`, async (t) => {
      const later = { "retry-after": "1" };
      const { requests, env } = await startRefuser(
        t,
        [429, "busy", later],
        [503, "busy", later],
        [401, "unauthorized"],
      );
      assertFailed(await call({ ...env, ZENATON_API_TOKEN: TOKEN }), /unauthorized.*check PAWL_TOKEN|"unauthorized"/);
      assert.deepEqual(
        requests.map(({ authorization }) => authorization),
        Array(3).fill(`Bearer ${TOKEN}`),
      );
      assert.ok(requests[1].at - requests[0].at > 950 && requests[2].at - requests[1].at > 950);
    });
  }

  test("options name the authority too, and a file that is missing is an error", async () => {
    const env = { PAWL_URL: server.url, PAWL_CA_FILE: "/absent.pem" };
    const path = JSON.stringify(caFile);
    for (const { code, stderr } of await Promise.all([
      run(PAWL_BIN, ["list", "--ca-file", caFile], { env }),
      node(`const pawl = require("pawl"); pawl.configure({ caFile: ${path} }); pawl.count("")`, env),
      python(`import pawl; pawl.Client(ca_file=${path}).count("")`, env),
    ]))
      assert.equal(code, 0, stderr);
    for (const call of Object.values(CALLERS).slice(0, 4))
      assert.match((await call(env)).stderr, /annot use \/absent.pem \(PAWL_CA_FILE\): .*o such file/);
  });

  test("the token of Zenaton's client is sent, unless there is a PAWL_TOKEN", async (t) => {
    const { requests, env } = await startRefuser(t, [403, "forbidden"]);
    for (const own of [{}, { PAWL_TOKEN: "own" }]) {
      await node('const p = require("pawl"); p.Client.init("a", "given", "e"); p.count("")', { ...env, ...own });
      await python('import pawl, zenaton.client as z; z.Client("a", "given", "e"); pawl.Client().count("")', {
        ...env,
        ...own,
      });
    }
    assert.equal(requests.map(({ authorization }) => authorization.slice(7)).join(), "given,given,own,own");
  });

  for (const [
    language,
    {
      agent: [command, ...args],
    },
  ] of Object.entries(LANGUAGES)) {
    test(`an agent in ${language} waits for a good certificate, serves in its token's namespace, and exits when that is revoked`, async (t) => {
      const files = authority.issue();
      const own = await startSqliteServer(t, { ...authority.serving(files), secured: true });
      const shop = await own.as("agent", ["shop"]);
      const present = (pair) => {
        for (const part of ["cert", "key"]) copyFileSync(pair[part], files[part]);
        own.process.signal("SIGHUP");
      };
      present(wrong);
      await own.process.printed(/now using/, "stderr");
      const agent = new Process(command, args, {
        env: { PAWL_URL: own.url, PAWL_TOKEN: shop.token, PAWL_CA_FILE: caFile },
      });
      defer(t, () => agent.kill());
      await agent.printed(/waiting for a server.*is not trusted/, "stderr");
      present(good);
      await agent.printed(/serving/, "stderr");
      const input = "x".repeat(1_000_000);
      const { id } = await shop.post("/v1/instances", { workflow: "Relay", input });
      assert.ok((await shop.untilInstance(id, "completed")).result === input);
      await run(PAWL_BIN, ["token", "revoke", shop.tokenId], { env: { ...own.env, PAWL_CA_FILE: caFile } });
      assertFailed(await agent.exited, /status 401: .*check PAWL_TOKEN/);
      assert.ok(!agent.stderr.includes(shop.token));
    });
  }
});
