// What a step costs: CPU time, bytes written and syncs by process, and rows.
import { measure } from "./load.js";
import { total } from "./statistics.js";
import { recordSyncs, syncClock } from "./syncs.js";
import { bytesWritten, deviceBytes, familyPids } from "./usage.js";

const byRole = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v, k)]));

/**
 * As `measure`, and also gives `bytes` and `syncs` by role, `rows` and the `disk`'s bytes, where they can be
 * counted. `work` follows `warmUp` at once, so that it inherits about as many put-off writes as it leaves.
 */
export async function measureCosts({ engine, kit }, warmUp, work) {
  const readSyncs = await recordSyncs(kit.dir);
  await warmUp();
  const pids = await engine.pids();
  const before = {
    countRows: await kit.markRows(),
    bytes: bytesWritten(pids),
    disk: deviceBytes(kit.dir),
    time: syncClock(),
  };
  const measured = await measure(engine, work);
  const after = { time: syncClock(), bytes: bytesWritten(pids), disk: deviceBytes(kit.dir) };
  const rows = await before.countRows();
  const syncs = (await readSyncs?.())?.filter(({ time }) => time >= before.time && time <= after.time);
  return {
    ...measured,
    rows,
    disk: after.disk - before.disk,
    bytes: byRole(after.bytes, (bytes, role) => bytes - before.bytes[role]),
    syncs: syncs && byRole(byRole(pids, familyPids), (own) => syncs.filter(({ pid }) => own.includes(pid)).length),
  };
}

/** Reports what `measureCosts` has found. A process gets no row for what it has not used. */
export function reportCosts(report, { cpu, bytes, syncs, rows, disk }, steps) {
  const costs = { "CPU µs": byRole(cpu, (seconds) => seconds * 1e6), "bytes written": bytes, syncs };
  for (const [name, amounts] of Object.entries(costs)) {
    if (!amounts) continue;
    report(`${name} a step`, total(amounts) / steps);
    for (const role in amounts)
      if (amounts[role] > 0) report(`${name} a step: ${role}`, amounts[role] / steps, "neither");
  }
  if (disk >= 0) report("bytes to the disk a step", disk / steps);
  if (rows !== undefined) report("rows a step", rows / steps);
}
