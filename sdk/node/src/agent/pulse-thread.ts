import { writeSync } from "node:fs";
import { workerData } from "node:worker_threads";
import type { Connection } from "../connection/connection";
import { ownLine } from "./output";
import { NOWHERE, PULSE_MS, type PulseData } from "./pulse";
import { endIfOrphaned } from "./supervised";

/** For longer than the agent takes to notice that its server is frozen. */
const PULSES_BEFORE_RETURN = 5;

const { settings, agent, supervisor, blockSeconds, missedBeats, place } = workerData as PulseData;
let connection: Connection | undefined;

function pulse(): void {
  if (connection?.isOpen) connection.request(["pulse", 0, agent], "once", () => undefined);
}

let followed = NOWHERE;
let pulsesApart = 0;

/**
 * A main loop that is blocked cannot know whether its server is still there, so the thread then finds its own. Nor does
 * it hurry back to a server that it has left: closing a connection that is heard would cut the agent's lease short.
 */
function followAgent(): void {
  const where = Atomics.load(place, 0);
  if (!connection || where === NOWHERE || Atomics.load(missedBeats, 0) > 1) return;
  pulsesApart = where === connection.place ? 0 : pulsesApart + 1;
  if (where === followed && pulsesApart < PULSES_BEFORE_RETURN) return;
  followed = where;
  pulsesApart = 0;
  connection.moveTo(where);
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

async function connect(): Promise<void> {
  const { Connection } = await import("../connection/connection.js");
  connection = new Connection(settings, { opened: pulse });
  followAgent();
}

// Loading the connection's code at once would take a core from the agent's first work.
setTimeout(() => void connect(), PULSE_MS / 2);
setInterval(() => {
  if (supervisor !== undefined) endIfOrphaned(supervisor);
  followAgent();
  if (Atomics.add(missedBeats, 0, 1) * PULSE_MS < blockSeconds * 1000) pulse();
  else endProcess();
}, PULSE_MS);
