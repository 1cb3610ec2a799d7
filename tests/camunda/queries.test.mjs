// What all queries share: filters, sorting, paging and refusals.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, camundaDate, decisionTable, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { pluck, UNKNOWN_ID } from "../support/shortcuts.mjs";
import { assertListed, REVIEW, startReview } from "./rows.mjs";

const server = await startServer({ after });
const byName = { sortBy: "name", sortOrder: "asc" };

async function withReviews(...reviews) {
  const camunda = Camunda.fresh(server);
  await camunda.deploy(REVIEW());
  for (const { businessKey, ...variables } of reviews) await startReview(camunda, variables, { businessKey });
  const names = (query, expected) => assertListed(camunda, "/task", { ...query, ...byName }, "name", expected);
  const posted = async (body, expected) =>
    assert.deepEqual(pluck(await camunda.post("/task", { ...body, sorting: [byName] }), "name"), expected);
  return { camunda, names, posted };
}

test("a filter that Pawl does not support is refused by name, unless it has no value", async () => {
  const { camunda, names, posted } = await withReviews({ title: "a" });
  const refuse = (path, message, body) => rejected(camunda.request(body ? "POST" : "GET", path, body), 400, message);
  await refuse("/task?assigneeExpression=x", /"assigneeExpression"/);
  await refuse("/process-instance/count?businesKey=x", /"businesKey"/);
  await refuse("/task", /"colour"/, { orQueries: [{ colour: "red" }] });
  await refuse("/task?colour=red", /"colour"/, {});
  await names({ assigneeExpression: "", withCommentAttachmentInfo: "False", assigned: "false", tenantIdIn: "" }, ["a"]);
  await posted({ assigneeExpression: null, caseInstanceVariables: [], unassigned: false, taskIdIn: [] }, ["a"]);
  await names({ assignee: "false" }, []);
});

test("bad values are refused with their place", async () => {
  const { camunda } = await withReviews();
  for (const [query, message] of [
    ["sortBy=name", /single sorting parameter/],
    ["sortOrder=asc", /single sorting parameter/],
    ["sortBy=colour&sortOrder=asc", /sortBy parameter has invalid value: colour/],
    ["sortBy=name&sortOrder=up", /sortOrder parameter has invalid value: up/],
    ["maxResults=-1", /"maxResults"/],
    ["firstResult=x", /"firstResult"/],
    ["priority=high", /"priority"/],
    ["dueBefore=yesterday", /"dueBefore"/],
    ["assigned=maybe", /"assigned"/],
    ["assignee=a&assignee=b", /"assignee"/],
    ["assignee=%ff", /UTF-8/],
    ["assignee=a%00b", /NUL/],
    ["processVariables=amount", /KEY_OPERATOR_VALUE/],
    ["processVariables=_eq_1", /KEY_OPERATOR_VALUE/],
  ]) {
    await rejected(camunda.request("GET", `/task?${query}`), 400, message);
  }
  const variable = (operator, value) => ({ processVariables: [{ name: "n", operator, value }] });
  for (const [body, message] of [
    [variable("about", 1), /comparator specified: about/],
    [variable("like", 1), /only a string/],
    [variable("gt", true), /Booleans and null/],
    [variable("eq", { a: 1 }), /Object values/],
    [{ processVariables: [7] }, /KEY_OPERATOR_VALUE/],
    [{ processVariables: 7 }, /array/],
    [{ processVariables: Array(1001).fill("n_eq_1") }, /at most 1000 filters/],
    [{ assigneeIn: [{}] }, /"assigneeIn"/],
    [{ sorting: "name" }, /"sorting"/],
    [{ orQueries: [{ orQueries: [{ name: "a" }] }] }, /inside orQueries/],
  ]) {
    await rejected(camunda.request("POST", "/task", body), 400, message);
  }
});

test("texts are compared whole, by pattern or with a list, and null is unequal to nothing", async () => {
  const { camunda, names } = await withReviews(
    { title: "100%", who: "ann", businessKey: "o-1" },
    { title: "100 ü", who: "bob", businessKey: "o-2" },
    { title: "Straße" },
  );
  await names({ nameLike: "100%" }, ["100 ü", "100%"]);
  await names({ nameLike: "100\\%" }, ["100%"]);
  await names({ nameLike: "%0 _" }, ["100 ü"]);
  await names({ nameNotLike: "1%" }, ["Straße"]);
  await names({ name: "STRASSE" }, ["Straße"]);
  await names({ assignee: "ANN" }, []);
  await names({ assigneeIn: "ann,bob,cy" }, ["100 ü", "100%"]);
  await names({ assigneeNotIn: "ann" }, ["100 ü"]);
  await names({ processInstanceBusinessKeyIn: "o-1,o-1,o-3" }, ["100%"]);
  assert.equal((await camunda.get("/task?assigneeIn=ann&assigneeIn=bob")).length, 2);
});

test("a pattern that would hold up the store is refused", async () => {
  const { camunda } = await withReviews({ long: "a".repeat(100_000) });
  const like = (value) => ({ processVariables: [{ name: "long", operator: "like", value }] });
  assert.equal((await camunda.post("/task", like("%aaa"))).length, 1);
  await rejected(camunda.request("POST", "/task", like(`%${"a".repeat(5000)}b`)), 400, /takes too long/);
});

test("variable filters compare numbers by value, and strings from a URL", async () => {
  const { names, posted } = await withReviews(
    { title: "a", order_total: 5 },
    { title: "b", order_total: 5.5 },
    { title: "c", order_total: "x_Y" },
    { title: "d", order_total: null },
    { title: "e" },
  );
  const total = (operator, value, more) => ({ processVariables: [{ name: "order_total", operator, value }], ...more });
  await posted(total("eq", 5), ["a"]);
  await posted(total("gt", 5), ["b"]);
  await posted(total("lteq", 5.5), ["a", "b"]);
  await posted(total("eq", null), ["d"]);
  await posted(total("neq", 5), ["b", "c", "d"]);
  await posted(total("like", "X%"), []);
  await posted(total("like", "X%", { variableValuesIgnoreCase: true }), ["c"]);
  await names({ processVariables: "order_total_eq_5" }, []);
  await names({ processVariables: "order_total_eq_x_Y,title_gteq_c" }, ["c"]);
  await names({ processVariables: "ORDER_TOTAL_eq_x_Y", variableNamesIgnoreCase: true }, ["c"]);
});

test("each of orQueries needs one filter that holds", async () => {
  const { posted } = await withReviews(
    { title: "a", who: "ann", rank: 1 },
    { title: "b", groups: "sales", rank: 2 },
    { title: "c", groups: "sales", who: "bob", rank: 3 },
    { title: "d" },
  );
  const mine = { assignee: "ann", candidateGroup: "sales" };
  await posted({ orQueries: [mine] }, ["a", "b"]);
  await posted({ orQueries: [{ ...mine, includeAssignedTasks: true }] }, ["a", "b", "c"]);
  await posted({ orQueries: [mine, { priority: 2, name: "d" }, {}] }, ["b"]);
  await posted({ orQueries: [mine], maxPriority: 1 }, ["a"]);
});

test("lists are sorted by several keys with nulls first, and paged", async () => {
  const { camunda } = await withReviews(
    { title: "a", who: "bob", rank: 9 },
    { title: "b", rank: 1 },
    { title: "c", who: "bob", rank: 10 },
    { title: "d", who: "ann" },
  );
  const sorting = [
    { sortBy: "assignee", sortOrder: "asc" },
    { sortBy: "priority", sortOrder: "desc" },
  ];
  const page = async (paging) => pluck(await camunda.post(`/task?${paging}`, { sorting }), "name").join("");
  assert.equal(await page(""), "bdca");
  assert.equal(await page("firstResult=1&maxResults=2"), "dc");
  assert.equal(await page("firstResult=3&maxResults=9223372036854775807"), "a");
  assert.equal(await page("firstResult=4"), "");
  assert.equal(await page("maxResults=0"), "");
  assert.deepEqual(await camunda.post("/task/count?maxResults=1", { sorting }), { count: 4 });
});

test("dates bound a list", async () => {
  const { camunda, names } = await withReviews({ title: "a" });
  const [{ created }] = await camunda.get("/task");
  const shifted = (by) => camundaDate(Date.parse(created) + by);
  await names({ createdOn: created }, ["a"]);
  await names({ createdAfter: created }, []);
  await names({ createdAfter: shifted(-1), createdBefore: shifted(1) }, ["a"]);
  await names({ createdAfter: shifted(1), createdBefore: shifted(-1) }, []);
  await names({ dueBefore: shifted(1) }, []);
  await names({ withoutDueDate: true, followUpBeforeOrNotExistent: created }, ["a"]);
});

test("definitions are filtered by version and tenant", async () => {
  const camunda = Camunda.fresh(server);
  const table = decisionTable("price", { inputs: { a: "string" }, outputs: { b: "string" }, rules: [] });
  await camunda.deploy([REVIEW(), table], { "deployment-name": "first" });
  await camunda.deploy(REVIEW(), { "deployment-name": "second", "deployment-source": "ci" });
  await camunda.deploy(REVIEW(), { "deployment-name": "theirs", "tenant-id": "t" });
  const tenants = (query, expected) => assertListed(camunda, "/process-definition", query, "tenantId", expected);
  await tenants({ latestVersion: true }, [null, "t"]);
  await tenants({ version: 2 }, [null]);
  await tenants({ tenantIdIn: "t" }, ["t"]);
  await tenants({ tenantIdIn: "t", includeProcessDefinitionsWithoutTenantId: true }, [null, null, "t"]);
  await tenants({ keyLike: "rev%", withoutTenantId: true }, [null, null]);
  await assertListed(camunda, "/deployment", { withoutSource: true }, "name", ["first", "theirs"]);
  await assertListed(camunda, "/decision-definition", { withoutDecisionRequirementsDefinition: true }, "key", [
    "price",
  ]);
  await assertListed(camunda, "/decision-requirements-definition", {}, "key", []);
});

test("an id of another namespace, of another kind or of no form finds nothing", async () => {
  const { camunda } = await withReviews({});
  const [{ id, processInstanceId }] = await camunda.get("/task");
  const stranger = Camunda.fresh(server);
  await stranger.deploy(REVIEW());
  await assertListed(stranger, "/task", { processInstanceId }, "id", []);
  await assertListed(stranger, "/history/task", { processInstanceId }, "id", []);
  await rejected(stranger.request("GET", `/task/${id}`), 404, /No matching task with id/);
  const paths = "process-instance execution variable-instance external-task job incident job-definition";
  const past = "process-instance activity-instance variable-instance detail"
    .split(" ")
    .map((path) => `history/${path}`);
  for (const path of [...paths.split(" "), ...past]) {
    for (const wrong of [id, UNKNOWN_ID, "%25s:.", processInstanceId.replace(/1$/, "2")]) {
      await rejected(camunda.request("GET", `/${path}/${wrong}`), 404);
    }
  }
});

test("a deleted definition takes its rows along, even when its version is used again", async () => {
  const camunda = Camunda.fresh(server);
  const deployment = await camunda.deploy(REVIEW());
  await camunda.complete((await startReview(camunda)).id, "review");
  await startReview(camunda);
  await camunda.run(bpmn.straight("other"));
  await camunda.delete(`/deployment/${deployment.id}?cascade=true`);
  await camunda.deploy(REVIEW());
  const { id } = await startReview(camunda);
  await assertListed(camunda, "/process-instance", {}, "id", [id]);
  await assertListed(camunda, "/task", {}, "processInstanceId", [id]);
  await assertListed(camunda, "/history/task", {}, "processInstanceId", [id]);
  await assertListed(camunda, "/history/process-instance", { processDefinitionKey: "reviewing" }, "id", [id]);
  assert.deepEqual(await camunda.get("/history/process-instance/count"), { count: 2 });
});
