// Chains of steps whose client and worker are in Python or C. The client is a process of its own, so that no HTTP front
// stands before it. For each line "CONCURRENCY SECONDS STEPS" on its stdin, it keeps that many workflows going for that
// long, checks their results, and prints their latencies in ms as one line of JSON.
import { createInterface } from "node:readline";
import { measure, reportLoad } from "./load.js";

export function loaderOf(client) {
  const answers = createInterface(client.stdout)[Symbol.asyncIterator]();
  return async (...order) => {
    client.stdin.write(`${order.join(" ")}\n`);
    const { value, done } = await answers.next();
    if (done) throw new Error("the client has ended; see its log");
    return JSON.parse(value);
  };
}

/** `launch` names the adapter's method that starts an engine and gives its client. */
export function inLanguage(language, launch) {
  const withClient = (name, run) => ({
    name: `${language} ${name}`,
    needs: launch,
    startsItsOwn: true,
    run: async (setting) => run(setting, loaderOf(await setting.adapter[launch](setting.kit))),
  });
  const steady = (name, concurrency) =>
    withClient(name, async ({ engine, seconds, report }, load) => {
      await load(concurrency, seconds / 2, 3);
      reportLoad(report, concurrency, await measure(engine, () => load(concurrency, seconds, 3)));
    });
  const long = withClient("long 1,000", async ({ report }, load) => {
    await load(8, 2, 3);
    const [milliseconds] = await load(1, 0.02, 1000);
    report("s", milliseconds / 1000);
  });
  return [steady("throughput 64", 64), steady("throughput 512", 512), steady("latency", 1), long];
}
