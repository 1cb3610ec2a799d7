// Times Pawl through the interfaces and at the sizes that the other workloads leave out.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { check, medianMs, milliseconds, repeat, reportGrowth, sizesOf } from "../lib/load.js";
import { percentile } from "../lib/statistics.js";

export { measureHttp } from "./http.js";

async function chain(workflows, value) {
  check("chain", await (await workflows.chain({ value, steps: 3 }).dispatch()).result(), value + 3);
}

export async function measureOthers({ binary, workflows, instances, report }) {
  const pawl = (...args) => promisify(execFile)(binary, args);
  report(
    "pawl start --wait ms",
    await medianMs(() => pawl("start", "chain", "--wait", "--input", '{"value":1,"steps":3}')),
  );
  report("pawl list ms", await medianMs(() => pawl("list")));
  await reportGrowth(report, "started at once, ms", sizesOf(10_000, instances), (count) =>
    milliseconds(() => repeat(count, count, (value) => chain(workflows, value))),
  );
}

export async function measureRetry({ call, workflows, instances, report }) {
  const counts = async () => (await call("/v1/workflows")).items.find(({ name }) => name === "flaky").counts;
  let total = 0;
  await reportGrowth(report, "retried, ms", sizesOf(10_000, instances), async (count) => {
    total += count;
    await repeat(512, count, (value) => workflows.flaky(value).dispatch());
    while ((await counts()).stuck < count) await sleep(100);
    const others = [];
    let elapsed;
    async function retry() {
      await call("/v1/incidents/retry", { workflow: "flaky" });
      while ((await counts()).completed < total) await sleep(10);
    }
    async function runOthers() {
      while (elapsed === undefined) others.push(await milliseconds(() => chain(workflows, others.length)));
    }
    await Promise.all([milliseconds(retry).then((spent) => (elapsed = spent)), runOthers()]);
    const meanwhile = `another workflow during ${count.toLocaleString("en-US")}`;
    report(`${meanwhile}, p50 ms`, percentile(others, 0.5));
    report(`${meanwhile}, mean ms`, elapsed / others.length);
    report(`${meanwhile}, worst ms`, percentile(others, 1));
    return elapsed;
  });
}
