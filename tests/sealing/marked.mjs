// A namespace that has something of every kind, and a mark in every name and value.
import { bpmn, Camunda, decisionTable } from "../support/camunda.mjs";
import { connect } from "../support/peer.mjs";
import { claim, failedTask, start, steer } from "../support/shortcuts.mjs";

export const MARK = "zq7mark";
const named = (name) => `${MARK}${name}`;

const beside = (node) => bpmn.chain("fork", node, bpmn.endEvent(`end${/id="(\w+)"/.exec(node)[1]}`));
const MODEL = bpmn.model(
  named("Process"),
  bpmn.chain(bpmn.startEvent("start"), bpmn.parallelGateway("fork")),
  beside(bpmn.userTask(named("Review"), { "camunda:assignee": named("Ann") })),
  beside(bpmn.external(named("Ship"), "shared")),
  beside(bpmn.external(named("Break"))),
  beside(bpmn.intermediateCatchEvent(named("Late"), bpmn.timer("P1D"))),
  beside(bpmn.intermediateCatchEvent(named("Mail"), bpmn.message("shared"))),
  beside(bpmn.intermediateCatchEvent(named("Flag"), bpmn.signal("shared"))),
);
const TABLE = decisionTable(named("Table"), {
  inputs: { a: "integer" },
  outputs: { b: "string" },
  rules: [["", '"x"']],
});

async function fillModels(api) {
  const camunda = new Camunda(api);
  const deployment = await camunda.deploy({ [named(".bpmn")]: MODEL, [named(".dmn")]: TABLE });
  const { id: process } = await camunda.start(named("Process"), { shared: MARK }, { businessKey: "shared" });
  const topics = [{ topicName: named("Break"), lockDuration: 3_600_000 }];
  const [broken] = await camunda.post("/external-task/fetchAndLock", { workerId: "shared", maxTasks: 1, topics });
  await camunda.post(`/external-task/${broken.id}/failure`, { workerId: "shared", errorMessage: MARK, retries: 0 });
  const ids = { "process-instance": process, deployment: deployment.id, deployments: deployment.id };
  const kinds = `task external-task job execution incident variable-instance process-definition decision-definition
    decision-requirements-definition job-definition history/activity-instance history/variable-instance history/detail`;
  for (const kind of kinds.split(/\s+/)) ids[kind.split("/").at(-1)] ??= (await camunda.get(`/${kind}`))[0]?.id;
  return ids;
}

/**
 * Resolves to `ids`, by the segment that stands before such an id in a path, and to an agent with a `turn` and a `task`
 * in hand. Whatever is named "shared" has a name that the other namespace uses too.
 */
export async function fill(t, api) {
  const ids = await fillModels(api);
  const fields = { key: "shared", input: [MARK], attributes: { [MARK]: MARK } };
  const finished = await start(api, named("Flow"), fields);
  await steer(api, finished.id, "kill");
  await api.post("/v1/events", { instance: finished.id, name: named("Lost"), data: MARK });
  await api.post("/v1/events", { workflow: named("Absent"), key: "shared", name: named("Held"), data: MARK });
  const { id } = await api.post(
    "/v1/instances",
    { workflow: named("Flow"), ...fields },
    { "idempotency-key": "shared" },
  );
  const stuck = await failedTask(api, named("Failing"), MARK);
  await api.post("/v1/tasks", { name: named("Leased"), input: MARK });
  const leased = await claim(api, named("Leased"), { lease: 3600 });
  await api.request("PUT", `/v1/policies/task/${named("Gated")}`, {
    body: { concurrency: 1, dependency: named("Bank") },
  });
  await api.post("/v1/tasks", { name: named("Gated") });
  await api.post("/v1/tasks", { name: "shared", input: MARK });
  await api.request("PUT", `/v1/schedules/${named("Yearly")}`, {
    body: { task: named("Tick"), cron: "0 0 1 1 *", paused: true },
  });
  await api.request("PUT", "/v1/retention", { body: { workflow: named("Flow"), keep: 1e10 } });
  await api.post("/v1/workflows/pause", { workflow: named("Paused") });
  const job = await api.post("/v1/jobs", { action: "send", q: `workflow = "${named("Flow")}"`, name: named("Go") });
  const webhook = await api.post("/v1/webhooks", { url: `${api.url}/${MARK}` });

  const agent = await (
    await connect(t, api)
  ).serve({ agent: named("Agent"), workflows: [named("Flow")], tasks: [named("Held")] });
  await api.post("/v1/tasks", { name: named("Held"), input: MARK });
  const [turn, task] = [await agent.takeTurn(), await agent.takeTask()];
  Object.assign(ids, { instances: id, tasks: leased.id, jobs: job.id, webhooks: webhook.id });
  Object.assign(ids, { schedules: named("Yearly"), agents: agent.agent, key: named("Process") });
  return { ids, finished: finished.id, stuck, agent, turn, task };
}
