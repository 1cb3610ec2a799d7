// Times each command of `pawl` on a full store, and checks what it prints.
import { rmSync, writeFileSync } from "node:fs";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { review } from "../../lib/bpmn/models.js";
import { check, milliseconds } from "../../lib/load.js";
import { percentile } from "../../lib/statistics.js";
import { SERVER } from "../processes.js";
import { untilQueuesAreEmpty } from "../stored/fill.js";
import { createPawl } from "./pawl.js";

const ROUNDS = 3;
const SPARE_PORT = 7399;

/** These do not read the store, or need what it lacks: damage, OpenSearch, a mirror or several shards. */
const UNTIMED = [
  ...["sandbox", "init", "dev", "cluster local", "discard", "search status", "search rebuild"],
  ...["store verify", "store cutover", "cluster add-shard", "cluster move"],
];

async function reading(time, { long }) {
  await time("list", /running|completed/);
  await time("list --state stuck", /stuck/);
  await time("list --workflow outage --key w84", /w84/);
  await time("count --by state,workflow", /outage/);
  await time("show --workflow outage --key w84", /refused request 85/);
  await time("show --limit 100", /completed/, long.id);
  await time("incidents", /refused request/);
  await time("workflows", /declined/);
  await time("versions", /outage/);
  await time("stats", /chain/);
  await time("stats --workflow chain --steps", /step/);
  await time("queues", /unserved/);
  await time("dependencies");
  await time("events", /held/);
  await time("namespaces", /default/);
  await time("alerts", /refused|stuck/);
  await time("audit", /127.0.0.1/);
  await time("cluster", /256/);
}

async function onInstances(time, { call, workflows }) {
  const start = async (line, input, ...more) =>
    (await time(line, /-\d/, "--input", JSON.stringify(input), ...more)).trim();
  const open = async (name, input = { value: 1, steps: 1 }) => {
    const { id } = await new workflows[name](input).dispatch();
    await untilQueuesAreEmpty(call);
    while ((await call("/v1/agents")).items.some(({ running }) => running > 0));
    return id;
  };
  const expect = async (id, state) => check(id, (await call(`/v1/instances/${id}?wait=60`)).state, state);
  await time("start chain --wait", /^4$/m, "--input", '{"value":1,"steps":3}');
  const delayed = await start("start chain --at 1h", { value: 1, steps: 1 });
  await time("begin", undefined, delayed);
  await expect(delayed, "completed");
  await time("erase", undefined, delayed);

  const counter = await open("closure");
  await time("update add --input 2", /^3$/m, "--instance", counter);
  await time("query value", /^3$/m, "--instance", counter);
  await time("pause", undefined, counter);
  await time("resume", undefined, counter);
  await time("send event --data 1", undefined, "--instance", counter);
  await expect(counter, "completed");

  const waiting = await open("wait");
  await time("deadline --step 1 --until 3d", undefined, waiting);
  await time("cancel", undefined, waiting);
  await expect(waiting, "cancelled");

  const [skipped, retried, restarted] = [await open("outage"), await open("outage"), await open("outage")];
  await time("skip --step 2 --result 0", undefined, skipped);
  await expect(skipped, "completed");
  await time("retry", undefined, retried);
  await time("restart --step 1 --yes", undefined, restarted);
  await time("kill", undefined, retried);
  await expect(retried, "killed");
}

async function onMany(time, { dir }) {
  const customer = ["-q", 'attributes.customer = "c1"'];
  await time("pause --wait", undefined, ...customer);
  await time("resume --wait", undefined, ...customer);
  writeFileSync(join(dir, "review.bpmn"), review("review").xml);
  await time("deploy --force review.bpmn", /review/);
  await time("migrate --to review --limit 100 --wait --yes", undefined, "-q", 'workflow = "review"');
  await time("jobs", /migrate/);
}

async function onSettings(time, { call }) {
  await time("policy set task step --priority 5");
  await time("policy list", /step/);
  await time("policy show task step", /5/);
  await time("policy set task step --concurrency 100");
  await time("policy unset task step concurrency");
  await time("policy reset task step");

  const input = ["--input", '{"value":1,"steps":1}'];
  await time("schedule preview --every 1h", /\d:\d\d/);
  await time("schedule create hourly --workflow chain --every 1h --overlap allow", /\d:\d\d/, ...input);
  await time("schedule list", /hourly/);
  await time("schedule run hourly", /-\d/);
  await time("schedule show hourly", /chain/);
  await time("schedule pause hourly");
  await time("schedule resume hourly");
  await time("schedule backfill hourly --to now", undefined, "--from", new Date(Date.now() - 7_200_000).toISOString());
  await time("schedule delete hourly");

  await time("alerts set --backlog-after 2h", /2h/);
  await time("retention set 30d --yes");
  await time("retention", /30/);
  await time("retention clear --yes");

  const [agent] = (await call("/v1/agents")).items;
  await time("agents", /chain/);
  await time("drain", undefined, agent.id);
  await time("drain --undo", undefined, agent.id);

  const hook = createServer((_, answer) => answer.end()).listen(0, "127.0.0.1");
  await once(hook, "listening");
  await time("webhooks add", undefined, `http://127.0.0.1:${hook.address().port}/`);
  const [{ id }] = JSON.parse(await time("webhooks --json", /127/)).items;
  await time("webhooks test", undefined, id);
  await time("webhooks remove", undefined, id);
  hook.close();
}

/** The rest run once, since each reads a share of the store. */
async function onEverything(time, { call, long, wide }) {
  const { total } = await call("/v1/search/counts");
  const { total: stuck } = await call("/v1/search/counts?state=stuck");
  await time("export", total);
  await time("export --state stuck --format csv", (lines) => lines > stuck);
  await time("list --state stuck --limit 0", stuck + 1);
  await time("list --sort -input.total", 101);
  await time("count --by input.country", /US/);
  await time("retry --all --dry-run");
  await time("retention set 1s --dry-run");
  await time("show", (lines) => lines > long.steps, long.id);
  await time("show --limit 1", /branch/, wide.id);
  await time("save", /chain/, long.id);
  await time("check", /is sound/);
  await time("backup backup.db");
  // Without that option it would first do as `check` has done.
  await time("restore backup.db --with-damage --store sqlite:restored.db");
}

/** Tokens close a server, so they go to one on the restored store. */
async function onRestored(timerOf, { kit, call, dir, note }) {
  const url = `http://127.0.0.1:${SPARE_PORT}`;
  const ask = (path) => kit.request(SPARE_PORT, path);
  const args = ["serve", "--listen", `127.0.0.1:${SPARE_PORT}`, "--store", "sqlite:restored.db"];
  let server;
  const serve = () => ((server = kit.launch("restored", SERVER, args)), kit.retry(() => ask("/healthz")));
  note("serve", await milliseconds(serve));
  const count = "/v1/search/counts";
  check("the restored instances", (await ask(count)).total, (await call(count)).total);

  const created = await timerOf(createPawl(dir, url))("token create --role admin --json");
  const time = timerOf(createPawl(dir, url, JSON.parse(created).token));
  await time("whoami", /admin/);
  const { id } = JSON.parse(await time("token create --role viewer --json"));
  await time("token list", /viewer/);
  await time("token revoke", undefined, id);
  server.kill();
  await once(server, "exit");
  for (const name of ["backup.db", "restored.db"]) rmSync(join(dir, name));
}

/** `expected` is a pattern for the output, the number of its lines, or a test of that number. */
function checkOutput(line, { text, lines }, expected) {
  if (typeof expected === "number") return check(`the lines of ${line}`, lines, expected);
  const fits = expected instanceof RegExp ? expected.test(text) : (expected?.(lines) ?? true);
  if (!fits) check(line, text, expected);
}

export async function measureCommands(setting) {
  const { dir, node, note } = setting;
  const pawl = createPawl(dir, node.url);
  const times = new Map();
  const timerOf =
    (run) =>
    async (line, expected, ...more) => {
      const outcome = await run(line, ...more);
      checkOutput(line, outcome, expected);
      times.set(line, [...(times.get(line) ?? []), outcome.ms]);
      return outcome.text;
    };
  for (let round = 0; round < ROUNDS; round++) {
    for (const measure of [reading, onInstances, onMany, onSettings]) await measure(timerOf(pawl), setting);
  }
  await onEverything(timerOf(pawl), setting);
  await onRestored(timerOf, setting);
  for (const [line, all] of times) note(line, percentile(all, 0.5));

  const known = ["serve", ...UNTIMED, ...times.keys()];
  const listed = [...(await pawl("--help")).text.matchAll(/^ {2}([a-z]\S*(?: \S+)?) {2}/gm)].map(([, name]) => name);
  const isKnown = (name) => known.some((line) => `${line} `.startsWith(`${name} `));
  check("the untimed commands", listed.filter((name) => !isKnown(name)).join(), "");
}
