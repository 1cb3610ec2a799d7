import assert from "node:assert/strict";
import { test } from "node:test";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { seededRandom, startServer } from "../support/index.mjs";

const GROUPS = ["sales", "legal", "?", "odd\u001egroup", "x".repeat(1100)];

test("tasks are listed and counted by their candidate groups as those change", async (t) => {
  const random = seededRandom(7);
  const camunda = new Camunda(await startServer(t));
  await camunda.deploy(bpmn.straight("p", bpmn.userTask("work", { "camunda:candidateGroups": "${groups}" })));
  const tasks = [];
  for (let i = 0; i < 30; i++) {
    const groups = GROUPS.filter(() => random.below(3) === 0);
    const [{ id }] = await camunda.tasks((await camunda.start("p", { groups })).id);
    const isAssigned = random.below(3) === 0;
    if (isAssigned) await camunda.post(`/task/${id}/claim`, { userId: "clerk" });
    if (random.below(3) === 0) {
      await camunda.post(`/task/${id}/identity-links`, { groupId: "legal", type: "candidate" });
      groups.push("legal");
    }
    tasks.push({ id, groups, isAssigned });
  }
  const filters = [
    ...GROUPS.map((group) => [{ candidateGroup: group }, (groups) => groups.includes(group)]),
    [{ withCandidateGroups: true }, (groups) => groups.length > 0],
    [{ withoutCandidateGroups: true }, (groups) => groups.length === 0],
  ];
  for (const [filter, fits] of filters) {
    for (const includeAssignedTasks of [false, true]) {
      const query = { ...filter, includeAssignedTasks };
      const expected = tasks.filter(({ groups, isAssigned }) => fits(groups) && (includeAssignedTasks || !isAssigned));
      const where = `seed ${random.seed}: ${JSON.stringify(query).slice(0, 100)}`;
      const ids = (rows) => rows.map(({ id }) => id).sort();
      assert.deepEqual(ids(await camunda.post("/task", query)), ids(expected), where);
      assert.equal((await camunda.post("/task/count", query)).count, expected.length, where);
    }
  }
});
