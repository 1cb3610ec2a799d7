// The connections between nodes.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { after, describe, test } from "node:test";
import { connect as connectSecurely } from "node:tls";
import { startCluster, until } from "../support/index.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { addFaultyNode, assertHolds, metric, range, startMany } from "./nodes.mjs";

const postgres = await startPostgres({ after });

const untilClosed = (socket) =>
  new Promise((resolve) =>
    socket
      .on("error", () => {})
      .on("close", resolve)
      .resume(),
  );

describe("links", { concurrency: 3 }, () => {
  test("are refused to a client without the secret", async (t) => {
    const cluster = await startCluster(t, { stores: [postgres.url("secret")] });
    const { hostname: host, port } = new URL(`tcp://${(await cluster.settled()).nodes[0].peerAddress}`);
    const withKey = (psk) =>
      connectSecurely({ host, port, pskCallback: () => ({ psk, identity: "pawl" }), checkServerIdentity: () => {} });
    const roster = await postgres.sql("SELECT encode(document, 'hex') FROM secret.roster");
    const secret = Buffer.from(/^9801(?:cf.{16}){2}01c420(.{64})/.exec(roster)[1], "hex");

    const member = withKey(secret);
    await once(member, "secureConnect");
    assert.equal(member.getProtocol(), "TLSv1.3");
    await untilClosed(member.end("not a hello"));
    await assert.rejects(once(withKey(randomBytes(32)), "secureConnect"));
    await assert.rejects(once(connectSecurely({ host, port, rejectUnauthorized: false }), "secureConnect"));
    const plain = () => connect({ host, port });
    const silent = range(300).map(plain);
    const talkers = ["GET / HTTP/1.1\r\n\r\n", Buffer.alloc(1 << 20, 0x16)].map((bytes) => {
      const socket = plain();
      socket.write(bytes);
      return socket;
    });
    await Promise.all([...silent, ...talkers].map(untilClosed));

    await assertHolds(cluster, await startMany(cluster));
    for (const node of cluster.nodes) assert.equal(await metric(node, "peer_links_closed_total"), 0);
  });

  test("carry large values, and count what they carry", async (t) => {
    const cluster = await startCluster(t, { stores: [postgres.url()] });
    const [near, far] = cluster.nodes;
    const input = randomBytes(3 << 20).toString("hex");
    for (let key = 0; (await metric(near, "peer_sent_bytes_total")) < input.length; key++) {
      const { id } = await near.post("/v1/instances", { workflow: "W", key: `${key}`, input: [input] });
      assert.ok((await far.get(`/v1/instances/${id}`)).input[0] === input);
    }
    await until(
      async () => (await metric(near, "peer_sent_bytes_total")) === (await metric(far, "peer_received_bytes_total")),
    );
  });

  test("that cannot be made are named in the log and the status", async (t) => {
    const cluster = await startCluster(t, { stores: [postgres.url()], nodes: 0 });
    const first = await addFaultyNode(t, cluster, "peers-unreachable");
    const second = await addFaultyNode(t, cluster, "peers-unreachable");
    for (const node of cluster.nodes)
      await node.process.printed(/uses the same stores, but cannot be reached at .*--peer-listen/, "stderr");
    const other = (await first.get("/v1/cluster")).nodes.find(({ self }) => !self);
    assert.match(other.problem, /cannot be reached at 127.0.0.1:\d+: host is unreachable/);
    const { status, body } = await second.request("GET", "/v1/cluster");
    assert.equal(status, 503);
    assert.match(body.detail, /who may use it: .* or the other nodes. Its log has the cause/);
    const ids = await startMany(first);
    first.recover("peers-unreachable");
    await cluster.settled();
    await assertHolds(second, ids);
  });
});
