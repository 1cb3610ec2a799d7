// What a process holds, as Linux reports it.
import { readFileSync, readdirSync, statSync } from "node:fs";

export function openSockets(pid) {
  const isSocket = (name) => statSync(`/proc/${pid}/fd/${name}`, { throwIfNoEntry: false })?.isSocket();
  return readdirSync(`/proc/${pid}/fd`).filter(isSocket).length;
}

export const openFiles = (pid) => readdirSync(`/proc/${pid}/fd`).length;

function memory(pid, field) {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** The most memory that it has ever had resident, in MiB. */
export const peakMemory = (pid) => memory(pid, "VmHWM");

/** The memory that it has now and that no file backs, in MiB. */
export const heldMemory = (pid) => memory(pid, "RssAnon") + memory(pid, "VmSwap");

export function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11);
  return (Number(user) + Number(system)) / 100;
}
