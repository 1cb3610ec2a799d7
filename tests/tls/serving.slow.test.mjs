// HTTPS on the API's port, and its certificate's files.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, describe, test } from "node:test";
import { connect as connectTls } from "node:tls";
import { Authority } from "../support/certificates.mjs";
import { Api, PAWL_BIN, run, startSqliteServer, tempDir, until } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { openSockets } from "../support/usage.mjs";

const authority = new Authority({ after });
const first = authority.issue();
const second = authority.issue({ rsa: true, days: 5 });
const server = await startSqliteServer({ after }, authority.serving(first));

async function shakeHands({ port }, options) {
  const socket = connectTls({ host: "127.0.0.1", port, ca: authority.pem, ...options });
  await once(socket, "secureConnect");
  return socket;
}

async function shownBy(node) {
  const socket = await shakeHands(node);
  const name = socket.getPeerCertificate().subject.CN;
  socket.destroy();
  return name;
}

async function metric(node, name) {
  const { text } = await node.request("GET", "/metrics");
  return Number(new RegExp(`^pawl_certificate_${name}{use="clients"} (.*)`, "m").exec(text)[1]);
}

describe("TLS", { concurrency: 3 }, () => {
  test("it speaks 1.2 and 1.3, and nothing older or weaker", async () => {
    for (const version of ["TLSv1.2", "TLSv1.3"]) {
      const socket = await shakeHands(server, { minVersion: version, maxVersion: version });
      socket.write("GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
      assert.match(await text(socket), /^HTTP\/1.1 200 [^]*ready/);
    }
    const old = { minVersion: "TLSv1", maxVersion: "TLSv1.1", ciphers: "ALL:@SECLEVEL=0" };
    await assert.rejects(shakeHands(server, old), /alert/);
    await assert.rejects(shakeHands(server, { maxVersion: "TLSv1.2", ciphers: "ECDHE-ECDSA-AES128-SHA" }), /alert/);
  });

  test("plain HTTP is told what to do", async () => {
    const { status, body } = await new Api(server.url.replace("https", "http")).request("GET", "/healthz");
    assert.deepEqual([status, body.detail], [400, "this port speaks TLS. Use https://"]);
  });

  test("large values, a stream, a WebSocket and the server's own pages pass through", async (t) => {
    const api = server.in("through");
    const [stream] = await once(
      get(`${api.url}/v1/live`, { ca: authority.pem, headers: { "pawl-namespace": "through" } }),
      "response",
    );
    let events = "";
    stream.on("data", (chunk) => (events += chunk));
    const input = Array.from({ length: 500_000 }, (_, i) => i).join();
    const { id } = await api.post("/v1/instances", { workflow: "W", input });
    assert.ok((await api.get(`/v1/instances/${id}`)).input === input);
    await until(() => events.includes("event: change"));
    stream.destroy();
    await (await connect(t, api)).start("W");
    assert.equal((await api.request("GET", "/v1/instances", { headers: { origin: api.url } })).status, 200);
  });

  test("a long poll ends when its client goes, and is answered when the server stops", async (t) => {
    const node = await startSqliteServer(t, authority.serving(first));
    const atRest = openSockets(node.process.pid);
    const { id } = await node.post("/v1/instances", { workflow: "W" });
    const poll = async () => {
      const socket = await shakeHands(node);
      socket.write(`GET /v1/instances/${id}?wait=3600 HTTP/1.1\r\nHost: localhost\r\n\r\n`);
      await node.get("/healthz");
      return socket;
    };
    (await poll()).destroy();
    await until(() => openSockets(node.process.pid) === atRest);
    const answer = text(await poll());
    await node.stop();
    assert.match(await answer, /^HTTP\/1.1 20\d /);
  });

  test("files that cannot be used stop the start, with the cause", async (t) => {
    const folder = tempDir(t);
    const saved = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name));
    const locked = await run("openssl", ["pkey", "-in", first.key, "-aes128", "-passout", "pass:secret"]);
    const cases = [
      [{ ...first, key: second.key }, /the key in .*server-2.key does not belong to the first certificate in/],
      [authority.issue({ days: -1 }), /the certificate in .* expired at 2/],
      [{ ...first, cert: join(folder, "absent") }, /cannot read .*absent: No such file/],
      [{ ...first, cert: folder }, /not a regular file/],
      [{ ...first, cert: saved("huge", "x".repeat(2 ** 20 + 1)) }, /limit of 1 MiB/],
      [{ cert: first.key, key: first.cert }, /server-1.key has no certificate/],
      [{ ...first, key: saved("locked", locked.stdout) }, /locked has a password/],
      [{ ...first, cert: saved("cut", `${readFileSync(first.cert)}-----BEGIN CERT`) }, /in the middle of a cert/],
    ];
    const serve = ["serve", "--listen", "127.0.0.1:0", "--store", `sqlite:${folder}/pawl.db`];
    for (const [files, expected] of cases) {
      const { code, stderr } = await run(PAWL_BIN, [...serve, ...authority.serving(files).args]);
      assert.match(stderr, expected);
      assert.equal(code, 1, stderr);
    }
    assert.match((await run(PAWL_BIN, [...serve, "--tls-cert", first.cert])).stderr, /go together/);
  });

  test("new files are taken however they come, and bad ones are not, while connections go on", async (t) => {
    const folder = tempDir(t);
    const files = { cert: join(folder, "data/cert"), key: join(folder, "data/key") };
    const mount = (name, pair, encode) => {
      mkdirSync(join(folder, name));
      for (const part of ["cert", "key"])
        writeFileSync(join(folder, name, part), encode(readFileSync(pair[part], "utf8")));
      symlinkSync(name, join(folder, "next"));
      renameSync(join(folder, "next"), join(folder, "data"));
    };
    const asOnWindows = (pem) => `\ufeff${pem.replaceAll("\n", "\r\n")}`;
    mount("a", first, asOnWindows);
    const node = await startSqliteServer(t, authority.serving(files));
    const peer = await connect(t, node);

    mount("b", second, (pem) => Buffer.from(asOnWindows(pem), "utf16le"));
    await until(async () => (await shownBy(node)) === second.name);
    const { validTo } = new X509Certificate(readFileSync(second.cert));
    assert.equal(await metric(node, "expiry_timestamp_seconds"), Date.parse(validTo) / 1000);

    const refuses = async (pattern) => {
      node.process.signal("SIGHUP");
      await node.process.printed(pattern, "stderr");
      assert.deepEqual([await shownBy(node), await metric(node, "refused")], [second.name, 1]);
    };
    writeFileSync(files.cert, readFileSync(first.cert).subarray(0, 300));
    await refuses(/keeping the certificate that is in use: .* in the middle/);
    rmSync(files.cert);
    await refuses(/in use: cannot read/);
    copyFileSync(first.cert, files.cert);
    await refuses(/in use: .* does not belong/);
    copyFileSync(first.key, join(folder, "new"));
    renameSync(join(folder, "new"), files.key);
    await until(async () => (await shownBy(node)) === first.name);
    assert.equal(await metric(node, "refused"), 0);
    await peer.call("pulse", null);
  });
});
