// CPU time, memory and disk use, read from /proc and du.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const TICKS_PER_SECOND = Number(execFileSync("getconf", ["CLK_TCK"]));
const SECTOR_BYTES = 512;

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

export const familyPids = (roots) => family(roots).map(({ pid }) => pid);

/**
 * Bytes so far by role in calls of `write` and its kin, so also some that go to sockets. The counter `write_bytes` would
 * not do: it takes a change of one byte for a whole folio of the page cache, which may be megabytes.
 */
export function bytesWritten(pidsByRole) {
  const written = (pid) => Number(/^wchar: (\d+)/m.exec(readProc(pid, "io"))?.[1] ?? 0);
  return Object.fromEntries(
    Object.entries(pidsByRole).map(([role, pids]) => [role, sum(familyPids(pids).map(written))]),
  );
}

/** Bytes that anything has written so far to the device that `path` is on. NaN if it is on no single one. */
export function deviceBytes(path) {
  const device = execFileSync("stat", ["--format=%Hd %Ld", path], { encoding: "utf8" }).trim();
  const lines = readFileSync("/proc/diskstats", "utf8").split("\n");
  const fields = lines.map((line) => line.trim().split(/ +/)).find(([major, minor]) => `${major} ${minor}` === device);
  return SECTOR_BYTES * fields?.[9];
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

/** Reports the memory of all processes, and that of the server and its database if the engine has either. */
export function reportMemory(report, name, pidsByRole) {
  const { server = [], database = [] } = pidsByRole;
  report(`${name} MiB`, memoryMiB(pidsByRole));
  if (server.length + database.length > 0) report(`${name} MiB, server and database`, memoryMiB({ server, database }));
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
