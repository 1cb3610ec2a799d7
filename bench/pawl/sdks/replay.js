// How long a new agent takes to replay a long history.
import { setTimeout as sleep } from "node:timers/promises";
import { check, milliseconds, reportGrowth, sizesOf } from "../../lib/load.js";
import { launchServer, serveIn } from "./launch.js";
import workflows from "./workflows.cjs";

const totalOf = (count) => workflows.held.whereId(count).query("total", undefined, { timeout: 60 });

/** Its query exists only after its last step. */
async function record(count) {
  await workflows.held(count).dispatch({ key: count });
  const hasNone = (error) => (error.status === 404 ? true : Promise.reject(error));
  while (await totalOf(count).then(() => false, hasNone)) await sleep(100);
}

export default async function run({ kit, instances, report }) {
  await launchServer(kit);
  const sizes = sizesOf(10_000, instances);
  let stop = await serveIn("C", kit);
  await Promise.all(sizes.map(record));
  for (const language of ["Node", "Python", "C"]) {
    await reportGrowth(report, `steps in ${language}, ms`, sizes, async (count) => {
      await stop();
      stop = await serveIn(language, kit);
      const expected = workflows.totalOf(count);
      return milliseconds(async () => check("the query", await totalOf(count), expected));
    });
  }
}
