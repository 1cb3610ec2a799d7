// Many figures that share a store or a server, at several sizes.
import { format } from "./table.js";

/**
 * Calls `measureAt(size, note)` for each size in turn, where `note(name, ms)` takes a time. Then it reports each name's
 * times in adjacent rows, with the ratio of each to the one before.
 */
export async function atSizes(report, sizes, measureAt) {
  const times = new Map();
  try {
    for (const size of sizes) {
      await measureAt(size, (name, ms) => times.set(name, [...(times.get(name) ?? []), { size, ms }]));
    }
  } finally {
    for (const [name, figures] of times) {
      for (const [at, { size, ms }] of figures.entries()) {
        report(`${name}, ${format(size)}: ms`, ms);
        const last = figures[at - 1];
        if (last) report(`${name}, ${format(size)} over ${format(last.size)}`, ms / last.ms, "neither");
      }
    }
  }
}
