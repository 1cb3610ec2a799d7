// Times Pawl through the interfaces and at the sizes that the other workloads leave out.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { medianMs, milliseconds, repeat } from "../lib/load.js";
import { percentile } from "../lib/statistics.js";

const MIB = 2 ** 20;
const CONCURRENCY = 64;
const CROWD = 100_000;

const perSecond = async (count, work) => (count * 1000) / (await milliseconds(() => repeat(CONCURRENCY, count, work)));

function expect(actual, expected) {
  if (actual !== expected) throw new Error(`wrong result: ${String(actual).slice(0, 200)}`);
}

async function overHttp({ call, report }) {
  const chain = async (value) => {
    const { result } = await call("/v1/instances?wait=60", { workflow: "chain", input: { value, steps: 3 } });
    expect(result, value + 3);
  };
  report("three-step workflows/s over HTTP", await perSecond(30_000, chain), "higher");
  await perSecond(20_000, (input) => call("/v1/tasks", { name: "plain", input }));
  const work = async () => {
    const [task] = (await call("/v1/tasks/poll", { names: ["plain"], wait: 60 })).items;
    await call(`/v1/tasks/${task.id}/complete`, { result: task.input });
  };
  report("tasks/s by HTTP workers", await perSecond(20_000, work), "higher");
}

async function onCommandLine({ binary, report }) {
  const pawl = (...args) => promisify(execFile)(binary, args);
  report(
    "pawl start --wait ms",
    await medianMs(() => pawl("start", "chain", "--wait", "--input", '{"value":1,"steps":3}')),
  );
  report("pawl list ms", await medianMs(() => pawl("list")));
}

async function withPayloads({ workflows, report }) {
  const record = (id) => ({ id, name: `customer ${id}`, total: id / 8 });
  const payloads = {
    "1 MiB of text": "x".repeat(MIB),
    "16 MiB of text": "x".repeat(16 * MIB),
    "100,000 objects": Array.from({ length: 100_000 }, (_, id) => record(id)),
  };
  for (const [name, payload] of Object.entries(payloads)) {
    const echo = async () => expect((await (await workflows.echo(payload).dispatch()).result()).length, payload.length);
    report(`${name} through a task and back ms`, await medianMs(echo));
  }
}

async function inOneBurst({ workflows, report }) {
  const run = async (_, value) =>
    expect(await (await workflows.chain({ value, steps: 3 }).dispatch()).result(), value + 3);
  report(
    "100,000 started at once s",
    (await milliseconds(() => Promise.all(Array.from({ length: CROWD }, run)))) / 1000,
  );
}

async function duringRetry({ call, workflows, report }) {
  const counts = async () => (await call("/v1/workflows")).items.find(({ name }) => name === "flaky").counts;
  await perSecond(CROWD, (value) => workflows.flaky(value).dispatch());
  while ((await counts()).stuck < CROWD) await sleep(100);
  const others = [];
  const elapsed = await milliseconds(async () => {
    await call("/v1/incidents/retry", { workflow: "flaky" });
    while ((await counts()).completed < CROWD) {
      others.push(await milliseconds(async () => (await workflows.chain({ value: 0, steps: 3 }).dispatch()).result()));
    }
  });
  report("retry of 100,000 s", elapsed / 1000);
  report("another workflow meanwhile, p50 ms", percentile(others, 0.5));
  report("another workflow meanwhile, worst ms", percentile(others, 1));
}

export async function measureInterfaces(setting) {
  for (const measure of [overHttp, onCommandLine, withPayloads, inOneBurst, duringRetry]) await measure(setting);
}
