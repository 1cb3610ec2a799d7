// Counts by activity and by candidate group.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Camunda, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { CALLING, failForGood, REVIEW, startReview } from "./rows.mjs";

const server = await startServer({ after });

test("a definition's history is counted by activity", async () => {
  const camunda = Camunda.fresh(server);
  const { id, definitionId } = await camunda.run(CALLING);
  await failForGood(camunda, "work");
  await camunda.delete(`/process-instance/${(await camunda.start("outer")).id}`);
  const path = `/history/process-definition/${definitionId}/statistics`;
  const none = { instances: 0, canceled: 0, finished: 0, completeScope: 0 };
  const row = (counts) => ({ ...none, openIncidents: 0, resolvedIncidents: 0, deletedIncidents: 0, ...counts });
  assert.deepEqual(await camunda.get(path), [row({ id: "call", instances: 1 })]);
  const all = { canceled: true, finished: true, incidents: true, sortBy: "activityId", sortOrder: "desc" };
  assert.deepEqual(await camunda.get(path, all), [
    row({ id: "start", finished: 2 }),
    row({ id: "call", instances: 1, canceled: 1, finished: 1, openIncidents: 1 }),
  ]);
  assert.deepEqual(await camunda.get(path, { finished: true, processInstanceIdIn: id }), [
    row({ id: "call", instances: 1 }),
    row({ id: "start", finished: 1 }),
  ]);
  const ofEnded = { finished: true, finishedAfter: "2020-01-01T00:00:00.000+0000" };
  assert.deepEqual(await camunda.get(path, ofEnded), [
    row({ id: "call", finished: 1 }),
    row({ id: "start", finished: 1 }),
  ]);
  assert.deepEqual(await Camunda.fresh(server).get(path), []);
  await rejected(camunda.request("GET", `${path}?colour=red`), 400, /"colour"/);
});

test("tasks that nobody has claimed are counted by candidate group", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(REVIEW());
  for (const variables of [{ groups: "a,b" }, { groups: "b" }, { groups: "b", who: "kim" }, { groups: [] }]) {
    await startReview(camunda, variables);
  }
  assert.deepEqual(await camunda.get("/task/report/candidate-group-count"), [
    { groupName: null, taskCount: 1 },
    { groupName: "a", taskCount: 1 },
    { groupName: "b", taskCount: 2 },
  ]);
});
