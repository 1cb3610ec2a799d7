import { writeSync } from "node:fs";
import { workerData } from "node:worker_threads";
import { Connection, ignore } from "../connection/connection";
import { ownLine } from "./output";
import { PULSE_MS, type PulseData } from "./pulse";

const { settings, agent, blockSeconds, missedBeats } = workerData as PulseData;
const connection = new Connection(settings, { opened: pulse });

function pulse(): void {
  if (connection.isOpen) connection.request(["pulse", 0, agent], "once", ignore);
}

/** A thread's process.stderr, process.exit() and any signal that has a handler would all need the main loop. */
function endProcess(): void {
  try {
    writeSync(
      2,
      ownLine(`a task or workflow has blocked the event loop for over ${blockSeconds} s; ending the process`),
    );
  } catch {
    // Stderr is closed or full, which is no reason to hang on.
  }
  process.kill(process.pid, "SIGKILL");
  // A container's first process survives its own signal. Without this thread it at least loses its lease.
  process.exit();
}

setInterval(() => {
  if (Atomics.add(missedBeats, 0, 1) * PULSE_MS < blockSeconds * 1000) pulse();
  else endProcess();
}, PULSE_MS);
