// Certificates on the links between nodes.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connect } from "node:tls";
import { Authority } from "../support/certificates.mjs";
import { PAWL_BIN, run, startCluster, tempDir } from "../support/index.mjs";

const flags = ({ cert, key }, ca) => ["--peer-cert", cert, "--peer-key", key, "--peer-ca", ca];

const complains = (node, reason) => node.process.printed(new RegExp(`cannot be reached at .*${reason}`), "stderr");

test("certificates are switched on node by node, keep others out, and are replaced live", async (t) => {
  const [ours, theirs] = [new Authority(t, "ours"), new Authority(t, "theirs")];
  const trusted = join(tempDir(t), "ca.pem");
  copyFileSync(ours.path, trusted);
  const cluster = await startCluster(t, { nodes: 1, shards: 1 });
  const optional = await cluster.addNode({ args: [...flags(ours.issue(), ours.path), "--peer-cert-optional"] });
  await cluster.settled();
  assert.match(optional.process.stderr, /has linked without a certificate/);
  await cluster.nodes[0].stop();
  const strict = await cluster.addNode({ args: flags(ours.issue({ rsa: true }), trusted) });
  const { nodes } = await cluster.settled();
  await optional.stop();
  assert.match((await strict.request("GET", "/metrics")).text, /certificate_expiry_timestamp_seconds{use="peers"} 1/);

  // A good certificate does not replace the secret.
  const { cert, key } = ours.issue();
  const [host, port] = nodes.find(({ url }) => url === strict.url).peerAddress.split(":");
  const pair = { cert: readFileSync(cert), key: readFileSync(key), ca: ours.pem };
  const outsider = connect({ host, port, ...pair });
  outsider.write(Buffer.concat([Buffer.from([0, 0, 0, 32, 0]), Buffer.alloc(32)]));
  assert.equal(Buffer.concat(await outsider.toArray()).length, 5 + 32);

  const bare = await cluster.addNode();
  await complains(strict, "has no certificate");
  await complains(bare, "wants a certificate");
  await bare.kill();

  const both = join(tempDir(t), "both.pem");
  writeFileSync(both, ours.pem + theirs.pem);
  const foreign = await cluster.addNode({ args: flags(theirs.issue(), both) });
  await complains(strict, "not from an authority");
  await complains(foreign, "refuses this node's cert");
  copyFileSync(both, trusted);
  await cluster.settled();

  const { code, stderr } = await run(PAWL_BIN, [
    "serve",
    "--listen",
    "127.0.0.1:0",
    "--store",
    cluster.stores[0],
    ...flags(theirs.issue(), ours.path),
  ]);
  assert.match(stderr, /other nodes would refuse .* not from an authority/);
  assert.equal(code, 1);
});
