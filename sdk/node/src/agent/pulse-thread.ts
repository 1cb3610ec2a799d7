import { workerData } from "node:worker_threads";
import { Connection, ignore } from "../connection/connection";
import { PULSE_MS, type PulseData } from "./pulse";

/** A main loop that has been blocked for this long is taken to hang, and its tasks go to other agents. */
const MAX_BLOCKED_MS = 5 * 60_000;

const { settings, agent, missedBeats } = workerData as PulseData;
const connection = new Connection(settings, { opened: pulse });

function pulse(): void {
  const isAlive = Atomics.load(missedBeats, 0) * PULSE_MS < MAX_BLOCKED_MS;
  if (isAlive && connection.isOpen) connection.request(["pulse", 0, agent], "once", ignore);
}

setInterval(() => {
  Atomics.add(missedBeats, 0, 1);
  pulse();
}, PULSE_MS);
