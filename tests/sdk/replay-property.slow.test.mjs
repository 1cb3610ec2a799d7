import assert from "node:assert/strict";
import { test } from "node:test";
import { seededRandom } from "../support/index.mjs";
import { CancelledProgram, Program, randomTree } from "./fixtures/random-programs.mjs";
import { sharedServer } from "./stage.mjs";

const stage = await sharedServer("random-programs.mjs");
const PROGRAMS = 60;

for (const [cache, agents] of [
  [0, 1],
  [1, 2],
  [1000, 1],
]) {
  test(`random workflows replay exactly (cache ${cache}, agents ${agents})`, async (t) => {
    const random = seededRandom(`programs ${cache}`);
    const { api } = await stage(t, { agent: false });
    for (let n = 0; n < agents; n++) await stage.agentFor(t, api, { args: ["--cache", String(cache)] });
    const trees = Array.from({ length: PROGRAMS }, () => randomTree(random, 4, "n"));
    const updates = trees.map(() => ["u0", "u1"].map((label) => randomTree(random, 1, label)));
    const check = async (tree, key) => {
      const type = key % 3 === 0 ? CancelledProgram : Program;
      const run = await type(tree).dispatch({ key });
      const isAccepted = (update) =>
        run.startUpdate("interpret", update, { timeout: 120 }).then(
          () => true,
          (error) => (
            assert.match(error.code, /^(refused|finished)$/, `seed "${random.seed}": ${error.message}`),
            false
          ),
        );
      const accepted = Promise.all(updates[key].map(isAccepted));
      for (let event = 0; event < 3; event++) await run.send("Ping", event);
      const early = await run.query("trace", null, { timeout: 120 });
      const labels = (await accepted).flatMap((is, index) => (is ? `Update u${index}` : []));
      if (type === CancelledProgram) await api.untilInstance(run.id, ({ steps }) => steps > 0).then(() => run.cancel());
      const { state, incidents } = await api.untilInstance(run.id, (instance) => instance.state !== "running");
      assert.equal(state, "completed", `seed "${random.seed}", program ${key}: ${incidents[0]?.stack}`);
      // This replays the whole history once more, and rejects at any difference.
      const { data } = await type.whereId(key).find();
      assert.ok(data.trace.some((line) => line.startsWith("n ")));
      assert.deepEqual(data.trace.slice(0, early.length), early);
      assert.deepEqual(data.trace.filter((line) => line.startsWith("Update")).sort(), labels);
    };
    await Promise.all(trees.map(check));
  });
}
