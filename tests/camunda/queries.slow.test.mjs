import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { seededRandom } from "../support/random.mjs";
import { MIB, pluck, range } from "../support/shortcuts.mjs";
import { repeated } from "./flows.mjs";
import { REVIEW, startReview } from "./rows.mjs";

const server = await startServer({ after });

const before = (a, b) => (a === b ? 0 : a === null ? -1 : b === null ? 1 : a < b ? -1 : 1);
const like = (pattern) => new RegExp(`^${pattern.replaceAll("%", ".*").replaceAll("_", ".")}$`);

test("whichever index a query takes, it agrees with a filter over the whole list", async () => {
  const { seed, below, pick } = seededRandom(7);
  const word = (letters) => range(1 + below(4)).reduce((text) => text + pick([...letters]), "");
  const camunda = Camunda.fresh(server);
  const keys = ["one", "two", "three"];
  const caller = bpmn.straight(
    "three",
    bpmn.callActivity(
      "call",
      { calledElement: "one" },
      bpmn.extensions('<camunda:in variables="all"/>'),
      repeated({ count: 3 }),
    ),
  );
  await camunda.deploy([REVIEW("one"), REVIEW("two"), caller]);
  for (const round of range(15)) {
    if (round === 7) await camunda.deploy(REVIEW("two"));
    const startOne = () => {
      const variables = { title: word("ab"), who: pick([null, "ann", "bob"]), rank: below(5) };
      return startReview(camunda, variables, { businessKey: pick([null, "x", "y"]) }, pick(keys));
    };
    await Promise.all(range(10).map(startOne));
  }
  for (const { id } of await camunda.get("/task")) if (below(3) === 0) await camunda.post(`/task/${id}/complete`);

  const is = (name) => (row) => [row[name] ?? "none", (other) => other[name] === row[name] && row[name] !== null];
  const flag = (holds) => () => [true, holds];
  const from = (name, sign, isStrict) => (row) => [
    row[name],
    (other) => before(other[name], row[name]) * sign >= isStrict,
  ];
  const processDefinitionId = is("processDefinitionId");
  const kinds = {
    "/task": {
      sorts: { created: "created", priority: "priority", assignee: "assignee" },
      filters: {
        ...{ processDefinitionId, assignee: is("assignee"), processInstanceId: is("processInstanceId") },
        ...{ createdAfter: from("created", 1, true), createdBefore: from("created", -1, true) },
        unassigned: flag((row) => row.assignee === null),
        nameLike: (row, pattern = word("ab%_")) => [pattern, (other) => like(pattern).test(other.name)],
      },
    },
    "/history/process-instance": {
      sorts: { startTime: "startTime", endTime: "endTime" },
      filters: {
        ...{ processDefinitionId, processDefinitionKey: is("processDefinitionKey") },
        ...{ startedAfter: from("startTime", 1, false), startedBefore: from("startTime", -1, false) },
        processInstanceBusinessKey: is("businessKey"),
        finished: flag((row) => row.endTime !== null),
        unfinished: flag((row) => row.endTime === null),
      },
    },
    "/history/activity-instance": {
      sorts: { startTime: "startTime", activityId: "activityId" },
      filters: {
        ...{ processDefinitionId, activityId: is("activityId") },
        ...{ startedAfter: from("startTime", 1, false), startedBefore: from("startTime", -1, false) },
        unfinished: flag((row) => row.endTime === null),
      },
    },
  };
  for (const [path, { sorts, filters }] of Object.entries(kinds)) {
    const all = await camunda.get(path);
    assert.equal(new Set(pluck(all, "id")).size, all.length);
    assert.ok(all.length > 100);
    for (let round = 0; round < 40; round++) {
      const query = {};
      let expected = all;
      for (const name of new Set(range(below(3)).map(() => pick(Object.keys(filters))))) {
        const [value, holds] = filters[name](pick(all));
        query[name] = value;
        expected = expected.filter(holds);
      }
      if (below(4) > 0) Object.assign(query, { sortBy: pick(Object.keys(sorts)), sortOrder: pick(["asc", "desc"]) });
      const context = `seed ${seed}: ${path} ${JSON.stringify(query)}`;
      const found = await camunda.get(path, query);
      assert.deepEqual(pluck(found, "id").sort(), pluck(expected, "id").sort(), context);
      assert.deepEqual(await camunda.get(`${path}/count`, query), { count: expected.length }, context);
      const cells = query.sortBy ? pluck(found, sorts[query.sortBy]) : [];
      if (query.sortOrder === "desc") cells.reverse();
      assert.deepEqual(cells, [...cells].sort(before), context);
      const [firstResult, maxResults] = [below(3) * below(30), below(20)];
      const page = await camunda.get(path, { ...query, firstResult, maxResults });
      assert.deepEqual(page, found.slice(firstResult, firstResult + maxResults), context);
    }
  }
});

test("thousands of branches in one instance are each listed once", async () => {
  const camunda = Camunda.fresh(server);
  const count = 3000;
  const { id } = await camunda.run(bpmn.straight("p", bpmn.userTask("each", repeated({ count }))), { kind: "big" });
  const tasks = await camunda.get("/task", { processVariables: "kind_eq_big" });
  assert.equal(new Set(pluck(tasks, "id")).size, count);
  assert.equal(tasks.length, count);
  assert.deepEqual(await camunda.get("/execution/count", { activityId: "each" }), { count });
  assert.deepEqual(await camunda.get("/history/task/count", { unfinished: true }), { count });
  const tree = await camunda.get(`/process-instance/${id}/activity-instances`);
  assert.equal(tree.childActivityInstances[0].childActivityInstances.length, count);
});

test("an answer that would be too large is refused with advice, and can be paged", async () => {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(bpmn.straight("p", bpmn.userTask("wait")));
  for (const index of range(3)) await camunda.start("p", { [`v${index}`]: "x".repeat(22 * MIB) });
  for (const sorting of ["", "sortBy=variableName&sortOrder=desc"]) {
    await rejected(camunda.request("GET", `/variable-instance?${sorting}`), 400, /page it with firstResult/);
    assert.deepEqual(pluck(await camunda.get(`/variable-instance?${sorting}&firstResult=1&maxResults=1`), "name"), [
      "v1",
    ]);
  }
  assert.deepEqual(await camunda.get("/variable-instance/count"), { count: 3 });
});

test("clients that hang up disturb no other query, and the server stops cleanly in the middle of some", async (t) => {
  const own = await startServer(t);
  const camunda = new Camunda(own);
  await camunda.deploy(bpmn.straight("p", bpmn.userTask("each", repeated({ count: 200 }))));
  await Promise.all(range(30).map(() => camunda.start("p")));
  const url = `${own.url}/engine-rest/history/activity-instance?sortBy=activityId&sortOrder=asc`;
  const impatient = new AbortController();
  const cutOff = Promise.allSettled(range(10).map(() => fetch(url, { signal: impatient.signal })));
  const patient = fetch(url);
  await camunda.start("p");
  impatient.abort();
  await cutOff;
  assert.ok((await (await patient).json()).length >= 30 * 202);
  const last = Promise.allSettled(range(3).map(() => fetch(url)));
  await camunda.start("p");
  await own.stop();
  await last;
});
