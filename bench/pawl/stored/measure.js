// Grows one store from the usual size to ten times that, and at each size runs the workloads that share it.
import { createClient } from "../../lib/bpmn/client.js";
import { branchesOverItems, review } from "../../lib/bpmn/models.js";
import { atSizes } from "../../lib/growth.js";
import { check, sizesOf } from "../../lib/load.js";
import { measureCommands } from "../commands/measure.js";
import { createPawl } from "../commands/pawl.js";
import { measurePages } from "../pages/measure.js";
import { measureSearches, measureUnderLoad } from "../search/measure.js";
import { storeLongHistory, storeOrders, storeReviews, storeWideProcess } from "./fill.js";

const PARTS = { search: measureSearches, pages: measurePages, commands: measureCommands };

export async function measureStored({ asked, node, report, ...setting }) {
  const { call } = node;
  const sizes = sizesOf(100_000, Math.max(setting.instances, 10_000));
  const instances = sizes.at(-1);
  const rest = createClient(node.port);
  for (const file of [review("review"), branchesOverItems("wide", "outside")]) await rest.deploy(file);
  const pawl = createPawl(setting.dir, node.url);
  await pawl("schedule create nightly --workflow chain --every 24h --paused");
  await pawl("alerts set --backlog-after 2h");
  let stored = 0;
  await atSizes(report, sizes, async (size, note) => {
    const long = await storeLongHistory(size);
    await storeOrders(call, stored, size, instances);
    await storeReviews(rest, stored, size);
    const wide = await storeWideProcess(rest, size);
    stored = size;
    await setting.kit.retry(async () => check("an alert", (await call("/v1/alerts")).items.length > 0, true));
    for (const [part, measure] of Object.entries(PARTS).filter(([name]) => asked.includes(name))) {
      const noteOfPart = (name, ms) => note(`${part}: ${name}`, ms);
      await measure({ ...setting, node, call, rest, long, wide, instances, stored, note: noteOfPart });
    }
  });
  if (!asked.includes("search")) return;
  const run = async () => (await new setting.workflows.chain({ value: 0, steps: 3 }).dispatch()).result();
  const reportOfSearch = (row, ...figure) => report(`search: ${row}`, ...figure);
  await measureUnderLoad({ ...setting, call, instances, run, report: reportOfSearch });
}
