// What a process holds, as Linux reports it.
import { readFileSync, readdirSync, statSync } from "node:fs";

export function openSockets(pid) {
  const isSocket = (name) => statSync(`/proc/${pid}/fd/${name}`, { throwIfNoEntry: false })?.isSocket();
  return readdirSync(`/proc/${pid}/fd`).filter(isSocket).length;
}

/** The most memory that it has ever had resident, in MiB. */
export function peakMemory(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}
