// What a crowd of connected agents costs the server.
import { setTimeout as sleep } from "node:timers/promises";
import { measure, milliseconds, sustain } from "../../lib/load.js";
import { memoryMiB } from "../../lib/usage.js";
import { launchServer, price, serveIn } from "./launch.js";
import workflows from "./workflows.cjs";

const IDLE_SECONDS = 2;
const CONCURRENCY = 512;

export default async function run({ kit, seconds, report }, count) {
  const node = await launchServer(kit);
  const connect = async () => {
    await serveIn("C", kit, count);
    while ((await node.call("/v1/agents?limit=1000")).items.length < count) await sleep(20);
  };
  report("ms until all serve", await milliseconds(connect));
  // Each agent opens its second connection with its first pulse.
  await sleep(1500);
  const idle = await measure(kit, () => sleep(IDLE_SECONDS * 1000));
  report("idle server's MiB", memoryMiB({ server: kit.pids().server }));
  report("idle server's CPU % of a core", (100 * idle.cpu.server) / idle.elapsed);

  const total = workflows.totalOf(3);
  const load = (length) => sustain(CONCURRENCY, length, () => price("sequence", 3, total));
  await load(seconds / 4);
  const { outcome, elapsed, cpu } = await measure(kit, () => load(seconds / 2));
  report("three-step workflows/s", outcome.length / elapsed, "higher");
  for (const role of ["server", "agent"]) report(`CPU µs for each: ${role}`, (cpu[role] * 1e6) / outcome.length);
}
