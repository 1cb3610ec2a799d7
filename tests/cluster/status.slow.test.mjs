// What /v1/cluster, /metrics, the command line and the dashboard say of a cluster as its parts fail.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { commandLine } from "../cli/pawl.mjs";
import { card, goTo, main, openPage, row, shows, startBrowser } from "../dashboard/browser.mjs";
import { startAgent, startCluster, startSqliteServer, until } from "../support/index.mjs";
import { freshStore, startDatabase } from "../support/databases.mjs";
import { emptyStores, mirrorArgs } from "../support/mirror.mjs";
import { pluck, range, start } from "../support/shortcuts.mjs";
import { includes } from "./places.mjs";

const browser = await startBrowser({ after });
const cluster = await startCluster({ after }, { nodes: 3, ownServers: true });
const pawl = commandLine(cluster.env);
const hostOf = ({ url }) => new URL(url).host;
const metrics = async (node) => (await node.request("GET", "/metrics")).text;

const expand = (ranges) => range(256).filter((partition) => includes(ranges, partition));

test("one server on SQLite is one node and one shard", async (t) => {
  const server = await startSqliteServer(t);
  const { nodes, shards, partitions } = await server.get("/v1/cluster");
  assert.deepEqual([pluck(nodes, "url"), pluck(shards, "store")], [[server.url], [`sqlite:${server.path}`]]);
  assert.deepEqual(partitions, [
    { partitions: "0-255", count: 256, node: nodes[0].id, shard: shards[0].id, movingTo: null, state: "served" },
  ]);
  assert.match(await commandLine(server.env).text("cluster"), /^1 node on 1 shard\. All 256 partitions are served\./);
  const page = await openPage(t, browser, server, "/cluster");
  await shows(main(page), /Healthy.*in one SQLite file/);
});

test("a mirror is shown until it is cut over to", async (t) => {
  const server = await startSqliteServer(t, { args: mirrorArgs(await emptyStores(t, "postgres", 1)) });
  const page = await openPage(t, browser, server, "/cluster");
  await shows(card(page, "Mirror"), "In step Partitions in step 256 of 256");
  assert.match(await commandLine(server.env).text("cluster"), /^Mirror: in step\. Partitions in step: 256/m);
  await server.post("/v1/store/cutover");
  await shows(card(page, "Mirror"), "Cut over");
});

test("moves are shown while they last", async (t) => {
  const target = await startDatabase(t, "postgres");
  const own = await startCluster(t, { nodes: 1, shards: 1 });
  const command = commandLine(own.env);
  await command.text("cluster", "add-shard", freshStore(target.url()));
  target.freeze();
  await own.post("/v1/cluster/moves", { partitions: "0-31", to: 2 });
  const page = await openPage(t, browser, own, "/cluster");
  await shows(card(page, "Moves"), "Partitions left 32");
  assert.equal(await card(page, "Partitions").getByTitle("moving to shard 2").count(), 32);
  assert.match(await command.text("cluster", "--partitions"), /to move: 32.* 0-31 \(moving to shard 2\)/s);
  target.thaw();
  await card(page, "Moves").waitFor({ state: "hidden" });
  await shows(card(page, "Partitions"), "Shard 2 32 partitions");
});

test("each partition is shown once, with its node and its shard", async (t) => {
  const { nodes, shards, partitions } = await cluster.settled();
  const numbersIn = (items) => items.flatMap((item) => expand(item.partitions)).sort((a, b) => a - b);
  const where = (member, id) => numbersIn(partitions.filter((group) => group[member] === id));
  assert.deepEqual(numbersIn(partitions), range(256));
  for (const node of nodes) assert.deepEqual(expand(node.partitions), where("node", node.id));
  for (const shard of shards) assert.deepEqual(expand(shard.partitions), where("shard", shard.id));

  const text = await pawl.text("cluster", "--partitions");
  assert.match(text, /^3 nodes on 2 shards\. All 256/);
  for (const { node, shard, count, partitions: ranges } of partitions) {
    const { url } = nodes.find(({ id }) => id === node);
    assert.match(text, new RegExp(`^${shard} +${url} +served +${count} +${ranges}$`, "m"));
  }
  assert.deepEqual((await pawl.json("cluster")).partitions, partitions);
  assert.match(await metrics(cluster), /^pawl_cluster_nodes\{state="up"\} 3$/m);

  const page = await openPage(t, browser, cluster, "/cluster");
  await shows(main(page), "Healthy 3 nodes on 2 shards");
  for (const [index, node] of nodes.entries()) {
    await shows(row(card(page, "Nodes"), hostOf(node)), new RegExp(`^ ?${index + 1} .* Up ${node.count} `));
    assert.equal(
      await card(page, "Partitions")
        .getByTitle(`on node ${index + 1}`)
        .count(),
      node.count,
    );
  }
});

test("an agent is listed with its node", async (t) => {
  const node = cluster.nodes[2];
  await startAgent(t, node, new URL("../dashboard/boot.mjs", import.meta.url));
  await until(async () => (await commandLine(cluster.nodes[0].env).text("agents")).includes(node.url));
  await shows(main(await openPage(t, browser, cluster, "/agents")), `Cluster node ${hostOf(node)}`);
});

test("the page and --watch follow a node that dies and returns", async (t) => {
  const page = await openPage(t, browser, cluster, "/cluster");
  const watcher = pawl.launch(t, "cluster", "--watch");
  await watcher.printed(/3 nodes/);
  await cluster.nodes[2].kill();
  await shows(main(page), "Healthy 2 nodes on 2 shards");
  await watcher.printed(/2 nodes on 2 shards\. All 256/);
  await cluster.nodes[2].start();
  await shows(main(page), "Healthy 3 nodes on 2 shards");
});

test("a shard that is down is named, and lists say what they lack until it is back", async (t) => {
  const { shards } = await cluster.settled();
  const ids = [];
  for (const key of range(40)) ids.push((await start(cluster, "Order", { key: String(key) })).id);
  const database = cluster.databases[1];
  const { id, partitions } = shards.find(({ store }) => store.includes(database.address));
  const page = await openPage(t, browser, cluster, "/instances", { tolerate: /503/ });
  await shows(main(page), "Order");
  await database.stop();

  for (const node of cluster.nodes) {
    await until(async () => (await metrics(node)).includes(`pawl_shard_up{shard="${id}"} 0\n`));
  }
  const text = await pawl.text("cluster");
  assert.ok(text.includes(`128 of 256 partitions are served.\nOn a shard that is down: ${partitions}\n`), text);
  assert.match(text, new RegExp(`^Shard ${id} has been down for \\d+ s: \\S`, "m"));
  for (const command of ["list", "workflows", "versions", "stats", "incidents", "queues", "events", "jobs"]) {
    const { stderr } = await pawl.exits(0, command);
    assert.ok(stderr.includes(`incomplete. It lacks 128 of 256 partitions (${partitions})`), `${command}: ${stderr}`);
    assert.deepEqual((await pawl.json(command)).missing, { partitions, count: 128 }, command);
  }
  assert.match((await pawl.exits(0, "retry", "--all", "--dry-run")).stderr, /incomplete/);
  const listed = (await pawl.json("list")).items.map(({ id }) => id);
  const lost = ids.findIndex((id) => !listed.includes(id));
  assert.match(
    (await pawl.exits(1, "show", "--workflow", "Order", "--key", String(lost))).stderr,
    /may be on one that is down/,
  );
  const instancePage = await openPage(t, browser, cluster, `/instances/${ids[lost]}`, { tolerate: /503/ });
  await shows(main(instancePage), /shard of partition \d+ is down/);
  await instancePage.close();

  const banner = page.getByRole("alert").filter({ hasText: "incomplete" });
  await shows(banner, "128 of 256 partitions do not answer");
  await banner.getByRole("link").click();
  await shows(main(page), new RegExp(`128 partitions unserved.*Shard ${id} has been down for`));
  assert.equal(await card(page, "Partitions").getByTitle("on a shard that is down").count(), 128);
  await goTo(page, "Overview");
  await banner.waitFor();

  await database.start();
  await banner.waitFor({ state: "hidden" });
  await shows(main(page), "Running 40");
  await cluster.settled();
  assert.equal((await pawl.exits(0, "list")).stderr, "");
});
