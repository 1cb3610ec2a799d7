// The time of one instance with many parallel branches, at three sizes.
import { check, medianOf, milliseconds, repeat, sustain, warmUpSeconds } from "../load.js";
import { total } from "../statistics.js";
import { format } from "../table.js";
import { createClient, list } from "./client.js";
import { valuesOf } from "./history.js";
import * as models from "./models.js";
import { completeTask, fetchTasks, TOPIC } from "./worker.js";

const MOST_BRANCHES = 10_000;
const WARM_UP_BRANCHES = 20;

/** `run(count)` takes an instance from its start to its end, with the values 0 to `count - 1`, and gives its id. */
async function measureGrowth({ adapter, seconds, instances, report }, rest, run) {
  const timed = async (count) => {
    let id;
    const elapsed = await milliseconds(async () => (id = await run(count)));
    check(id, (await rest.get(`/history/process-instance/${id}`)).state, "COMPLETED");
    check(`the branches of ${id}`, total(await valuesOf(rest, id, "value")), (count * (count + 1)) / 2);
    return elapsed;
  };
  await sustain(1, warmUpSeconds({ adapter, seconds }) / 4, () => run(WARM_UP_BRANCHES));
  let last;
  for (const share of [100, 10, 1]) {
    const count = Math.ceil(Math.min(instances, MOST_BRANCHES) / share);
    if (count > adapter.branches?.most) return;
    const ms = await medianOf(() => timed(count));
    report(`${format(count)}: s`, ms / 1000);
    if (last) report(`${format(count)} over ${format(last.count)}`, ms / last.ms, "neither");
    last = { count, ms };
  }
}

export const externalBranches = {
  name: "bpmn-branches, external",
  needs: "runsModels",
  async run(setting) {
    const rest = createClient(setting.engine.restPort);
    const atOnce = setting.adapter.branches?.atOnce ?? 64;
    await rest.deploy(models.branchesOverItems("branches", TOPIC));
    await measureGrowth(setting, rest, async (count) => {
      const { id } = await rest.start("branches", { variables: { items: list(models.range(count)) } });
      for (let done = 0; done < count;) {
        const tasks = await fetchTasks(rest);
        await repeat(atOnce, tasks.length, (index) => completeTask(rest, tasks[index]));
        done += tasks.length;
      }
      return id;
    });
  },
};

export const nodeBranches = {
  name: "bpmn-branches, Node",
  needs: "hasModelTasks",
  async run(setting) {
    const rest = createClient(setting.engine.restPort);
    await rest.deploy(models.branchesOverItems("branches", "step"));
    let serial = 0;
    await measureGrowth(setting, rest, async (count) => {
      const key = `w${serial++}`;
      await setting.engine.runModel("branches", key, { items: models.range(count) });
      return (await rest.get("/history/process-instance", { processInstanceBusinessKey: key }))[0].id;
    });
  },
};
