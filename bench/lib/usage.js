// CPU time, memory and disk use, read from /proc and du.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const TICKS_PER_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Returns '' for a process that has just ended. */
function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return "";
    throw error;
  }
}

/** The given processes and all their descendants. */
function family(roots) {
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      const fields = readProc(pid, "stat").split(") ").at(-1).split(" ").map(Number);
      return { pid: Number(pid), parent: fields[1], ticks: sum(fields.slice(11, 15)) };
    });
  const members = new Set(all.filter(({ pid }) => roots.includes(pid)));
  for (const member of members) {
    for (const other of all) if (other.parent === member.pid) members.add(other);
  }
  return [...members];
}

/** CPU seconds so far by role. An engine inside this process counts as the driver. */
export function cpuSeconds(pidsByRole) {
  const { user, system } = process.cpuUsage();
  const seconds = { driver: (user + system) / 1e6 };
  for (const [role, pids] of Object.entries(pidsByRole)) {
    seconds[role] ??= sum(family(pids).map(({ ticks }) => ticks)) / TICKS_PER_SECOND;
  }
  return seconds;
}

export function memoryMiB(pidsByRole) {
  const pssKiB = ({ pid }) => Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0);
  return sum(family(Object.values(pidsByRole).flat()).map(pssKiB)) / 1024;
}

/** The most that one process has had resident. */
export function peakMiB(pid) {
  return Number(/^VmHWM:\s+(\d+)/m.exec(readProc(pid, "status"))[1]) / 1024;
}

export function diskMiB(paths) {
  const lines = execFileSync("du", ["-scbD", "--", ...paths], { encoding: "utf8" })
    .trim()
    .split("\n");
  return parseInt(lines.at(-1), 10) / 2 ** 20;
}
