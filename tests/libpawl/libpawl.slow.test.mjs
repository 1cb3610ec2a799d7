// What tests/conformance does not show of the C SDK. Its programs run under the sanitizers, so a leak fails them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { createServer as createTlsServer } from "node:tls";
import { defer, Process, ROOT, run, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { freshSpace, pluck, range, start, steer } from "../support/shortcuts.mjs";

const program = (name) => join(ROOT, process.env.PAWL_TEST_BUILD ?? "build/asan", "c/tests/libpawl", name);
const server = await startSqliteServer({ after });

async function succeed(exited) {
  const { code, stdout, stderr } = await exited;
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function serve(t, api, env, command = program("agent")) {
  const agent = new Process(command, [], { env: { ...api.env, ...env } });
  defer(t, () => agent.running && succeed(agent.stop()));
  await agent.printed(/serving/, "stderr");
  return agent;
}

async function listen(t, listener) {
  await once(listener.listen(0, "127.0.0.1"), "listening");
  defer(t, () => void listener.close());
  return listener.address().port;
}

/** Resolves to the text of the finished instance, whose input is JSON text. */
async function finish(api, path, member, name, input) {
  const { id } = await api.post(path, `{"${member}":"${name}","input":${input}}`);
  await api.untilInstance(id, "completed");
  return (await api.request("GET", `/v1/instances/${id}`)).text;
}

/** Gives numbers as JavaScript prints them, but integers by their digits and BigInt forms alike. */
const exactly = (text) =>
  JSON.parse(
    text
      .replace(/\{"\$pawl":"BigInt","value":"(-?\d{16,})"\}/g, "$1")
      .replace(/"(?:[^"\\]|\\.)*"|(?<![\d.])(-?\d{16,})/g, (whole, digits) => (digits ? `"${digits}n"` : whole)),
  );

describe("libpawl", { concurrency: 3 }, () => {
  test("the client", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const dead = await listen(
      t,
      createServer((socket) => socket.destroy()),
    );
    await succeed(run(program("client"), [], { env: { ...api.env, DEAD_URL: `http://127.0.0.1:${dead}` } }));
  });

  test("values pass unchanged, and each getter takes only its own kind", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const { cases } = JSON.parse(readFileSync(join(ROOT, "tests/values/cases.json"), "utf8"));
    const check = async ({ name, text, is = {}, c }) => {
      assert.deepEqual(
        exactly(await finish(api, "/v1/instances", "workflow", "Relay", text)).result,
        exactly(c?.writes ?? text),
        name,
      );
      const { date, bytes, double, ...found } = JSON.parse(
        await finish(api, "/v1/tasks", "name", "Inspect", text),
      ).result;
      if (bytes) found.hex = Buffer.from(bytes.value, "base64").toString("hex");
      if (double !== undefined) found.double = Number(double.value ?? double);
      assert.deepEqual(found, { ...is, ...(is.double && { double: Number(is.double) }) }, name);
      if (date && /\.\d{3}(\d{3})?Z"/.test(text)) assert.deepEqual(date, JSON.parse(text), name);
    };
    await Promise.all(cases.map(check));
    const { id } = await start(api, "Relay", { input: { $pawl: "call", arguments: [], keywords: { total: 1 } } });
    assert.match((await api.untilInstance(id, "stuck")).incidents[0].message, /total is a keyword argument/);
  });

  test("large numbers, shared objects and no value", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const task = async (name, text) => JSON.parse(await finish(api, "/v1/tasks", "name", name, text)).result;
    for (const number of [2 ** 53, 2 ** 60, -(2 ** 63), 2 ** 64, 1e20, 1.2345678901234567e20]) {
      assert.equal(await task("AsDouble", String(number)), number);
      assert.equal(await task("AsDouble", `{"$pawl":"BigInt","value":"${BigInt(number)}"}`), number);
    }
    for (const digits of ["9007199254740993", "9999999999999999999", "100000000000000000001"])
      assert.equal((await task("AsDouble", digits)) ?? null, null, digits);
    assert.equal((await task("Inspect", '{"$pawl":"DataView","value":"AP8Q"}')).bytes.value, "AP8Q");

    const shared = (id, value) => ({ $pawl: "shared", id, value });
    const ref = (id) => ({ $pawl: "ref", id });
    const echo = (value) => task("Echo", JSON.stringify(value));
    const city = { name: "Oslo" };
    assert.deepEqual(await echo({ bill: shared(1, { city: shared(2, city) }), ship: ref(1), from: ref(2) }), {
      bill: { city },
      ship: { city },
      from: city,
    });
    const doubling = range(40).map((id) => shared(id, id === 0 ? ["x".repeat(1000)] : [ref(id - 1), ref(id - 1)]));
    assert.deepEqual(await echo(doubling), doubling);
  });

  test("a failed constructor's NULL is an incident that names its place", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const expect = async (started, words) => {
      const { message } = (await api.untilInstance((await started).id, "stuck")).incidents[0];
      assert.ok(message.startsWith(`Cannot store the ${words} is NULL`), message);
    };
    await Promise.all([
      expect(api.post("/v1/tasks", { name: "Spoil" }), "result of Spoil: the value"),
      expect(api.post("/v1/tasks", { name: "Spoil", input: true }), "error of Spoil: data"),
      expect(start(api, "Spoiled", { input: "input" }), "input of Echo: the value"),
      expect(start(api, "Spoiled", { input: "data" }), "data of Go: the value"),
      expect(start(api, "Spoiled", { input: "error" }), "error of Spoiled: data"),
      expect(start(api, "Spoiled", { input: "next input" }), "next input of Spoiled: the value"),
      expect(start(api, "Spoiled", { input: "result" }), "result of Spoiled: the value"),
    ]);
  });

  test("a turn with more commands than a frame can hold is an incident", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const { id } = await start(api, "Flood", { input: 166_667 });
    assert.match((await api.untilInstance(id, "stuck")).incidents[0].message, /166667 commands at once/);
  });

  test("dropped functions leak nothing, and are replayed", async (t) => {
    const api = freshSpace(server);
    await serve(t, api, { CACHE: "3" });
    const ids = pluck(await Promise.all(range(12).map((input) => start(api, "Hoard", { input }))), "id");
    for (const id of ids) await api.untilInstance(id, ({ attributes }) => attributes?.stage === "waiting");
    for (const [input, id] of ids.slice(0, 10).entries()) {
      await api.post("/v1/events", { instance: id, name: "Go", data: "now" });
      assert.deepEqual((await api.untilInstance(id, "completed")).result, [[input], { name: "Go", data: "now" }]);
    }
  });

  test("a loop that ignores failing steps is an incident", async (t) => {
    const api = freshSpace(server);
    await serve(t, api);
    const { id } = await start(api, "Stubborn");
    await api.untilInstance(id, ({ waitingFor }) => waitingFor?.length > 0);
    await steer(api, id, "cancel");
    assert.match((await api.untilInstance(id, "stuck")).incidents[0].message, /while an error is pending/);
  });

  test("a stop finishes tasks within its grace, and hands the others on at no cost", async (t) => {
    const api = freshSpace(server);
    const patient = await serve(t, api);
    const short = await api.post("/v1/tasks", { name: "Nap", input: 0.3 });
    await patient.printed(/napping/);
    assert.equal(await succeed(patient.stop()), "napping\n");
    assert.equal((await api.get(`/v1/instances/${short.id}`)).state, "completed");

    const hasty = await serve(t, api, { GRACE: "0.01" });
    const long = await api.post("/v1/tasks", { name: "Nap", input: 3600 });
    await hasty.printed(/napping/);
    assert.match(await succeed(hasty.stop()), /aborted: stopping/);
    await serve(t, api);
    assert.equal((await api.untilInstance(long.id, "completed")).result, 0);
  });

  test("an incident is rehearsed, and put right by a release", async (t) => {
    const api = freshSpace(server);
    const rehearse = async () => (await api.post("/v1/incidents/retry", { dryRun: true })).rehearsal.clean;
    const old = await serve(t, api);
    const { id } = await start(api, "Buggy", { input: 7 });
    assert.equal((await api.untilInstance(id, "stuck")).incidents[0].message, "A bug");
    assert.equal(await rehearse(), 0);
    await succeed(old.stop());
    await serve(t, api, { FIXED: "1" });
    assert.equal(await rehearse(), 1);
    await api.post(`/v1/instances/${id}/restart`, { step: 1 });
    assert.equal((await api.untilInstance(id, "completed")).result, 7);
  });

  test("policies and schedules are declared, and a bad one ends the agent", async (t) => {
    const api = freshSpace(server);
    const refused = await run(program("agent"), [], { env: { ...api.env, POLICY: '{"rate": {"perSecond": -1}}' } });
    assert.equal(refused.code, 1, refused.stderr);
    assert.match(refused.stderr, /perSecond/);
    assert.doesNotMatch(refused.stderr, /Sanitizer/);
    await serve(t, api, { POLICY: '{"concurrency": {"limit": 2}}', SCHEDULES: '[{"cron": "0 9 1 1 *", "input": 7}]' });
    const schedule = await until(() => api.get("/v1/schedules/Echo"));
    assert.deepEqual([schedule.task, schedule.input], ["Echo", 7]);
  });

  test("an agent leaves a node that has fallen silent, and speaks TLS to the next", async (t) => {
    const api = freshSpace(server);
    const directory = tempDir(t);
    const [key, cert] = [join(directory, "key.pem"), join(directory, "cert.pem")];
    const subject = ["-subj", "/CN=pawl", "-addext", "subjectAltName=IP:127.0.0.1"];
    const newKey = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key];
    await succeed(run("openssl", ["req", "-x509", ...newKey, ...subject, "-out", cert]));
    const pairs = [];
    const proxy = (near) => {
      const far = connect(server.port, "127.0.0.1");
      for (const socket of [near, far]) socket.on("error", () => {}).on("close", () => near.destroy() && far.destroy());
      near.pipe(far).pipe(near);
      pairs.push([near, far]);
    };
    const options = { key: readFileSync(key), cert: readFileSync(cert) };
    const ports = await Promise.all(range(2).map(() => listen(t, createTlsServer(options, proxy))));
    const urls = ports.map((port) => `https://127.0.0.1:${port}`);
    const agent = await serve(t, api, { PAWL_URL: urls.join(), SSL_CERT_FILE: cert });
    for (const [near, far] of pairs) far.unpipe(near);
    await agent.printed(/has stopped answering[^]*serving/, "stderr");
    const input = "x".repeat(1_000_000);
    const { id } = await start(api, "Relay", { input });
    assert.ok((await api.untilInstance(id, "completed")).result === input);

    const wary = new Process(program("agent"), [], { env: { PAWL_URL: urls[0] } });
    await wary.printed(/waiting for a server.*certificate/, "stderr");
    await succeed(wary.stop());
  });

  test("the samples of docs/c.md build against an installed copy, which exports only its own names", async (t) => {
    const api = freshSpace(server);
    const cwd = tempDir(t);
    const prefix = join(cwd, "prefix");
    const shell = (script) =>
      succeed(run("sh", ["-ec", script], { cwd, env: { ...api.env, PKG_CONFIG_PATH: join(prefix, "lib/pkgconfig") } }));
    const install = ["install-libpawl", `PREFIX=${prefix}`, `DESTDIR=${cwd}/stage`];
    await succeed(run("make", ["-C", ROOT, ...install], { env: { MAKEFLAGS: "" } }));
    cpSync(join(cwd, "stage", prefix), prefix, { recursive: true, verbatimSymlinks: true });
    for (const [, code, name] of readFileSync(join(ROOT, "docs/c.md"), "utf8").matchAll(
      /```c\n(\/\* (\w+\.c) [^`]*)```/g,
    ))
      writeFileSync(join(cwd, name), code);
    await shell(`
      cc -Wall -Werror -o agent agent.c $(pkg-config --cflags --libs pawl)
      cc -Wall -Werror -o start start.c prefix/lib/libpawl.a $(pkg-config --cflags pawl) \\
        $(pkg-config --libs $(pkg-config --print-requires-private pawl) jansson) -lwslay -lm
      echo '#include <pawl.h>
        int main() { pawl_client_free(nullptr); }' | c++ -Wall -Wextra -Werror -x c++ -o plus - $(pkg-config --cflags --libs pawl)`);
    await serve(t, api, {}, join(cwd, "agent"));
    assert.equal(await shell("./plus; ./start"), '{"receipt":{"charged":120},"late":false}\n');
    const names = await shell(
      "nm -Dj --defined-only prefix/lib/libpawl.so; nm -gj --defined-only prefix/lib/libpawl.a",
    );
    assert.deepEqual(names.match(/^(?!pawl_|libpawl).+/gm), null);
  });
});
