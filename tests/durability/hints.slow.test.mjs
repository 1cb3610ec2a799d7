// Random requests of every kind against BPMN instances, with restarts in between. No work may be lost without a
// restart, and once all instances are gone the store must have no hint of open work, and exact counts.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { catching, throwing } from "../camunda/commands.mjs";
import { fetchBody, fetchTasks } from "../camunda/external.mjs";
import { boundary, compute, repeated } from "../camunda/flows.mjs";
import { bpmn, Camunda, tag, typed } from "../support/camunda.mjs";
import { seededRandom, startServer, until } from "../support/index.mjs";
import { range, UNKNOWN_ID } from "../support/shortcuts.mjs";

const { chain } = bpmn;
const ROUNDS = 8;
const ASYNC = { "camunda:asyncBefore": true, "camunda:asyncAfter": true };
const RISK = "${poison ? missing : 1}";
const PASS = bpmn.extensions(tag("camunda:in", { variables: "all" }), tag("camunda:in", { businessKey: "${key}" }));

const caller = (key) =>
  bpmn.model(
    key,
    chain(bpmn.startEvent("start"), bpmn.parallelGateway("fork")),
    chain("fork", bpmn.external("work"), compute("afterWork", RISK)),
    chain(
      "fork",
      bpmn.userTask("ask", repeated({ count: 2 })),
      compute("rekey", "${execution.setProcessBusinessKey(key)}"),
    ),
    chain(boundary("late", "ask", bpmn.timer("PT0.05S"), false), compute("afterTimer", RISK)),
    chain(
      "fork",
      catching("mail", bpmn.message("m")),
      bpmn.serviceTask("job", { ...ASYNC, "camunda:expression": RISK }),
      "mail",
    ),
    chain("fork", catching("hear", bpmn.signal("s")), compute("afterSignal", RISK), throwing("tell", bpmn.signal("t"))),
    chain("fork", bpmn.callActivity("call", { calledElement: "called" }, PASS)),
  );
const CALLED = bpmn.straight(
  "called",
  bpmn.external("work"),
  catching("hear", bpmn.signal("t")),
  bpmn.userTask("ask", ASYNC),
);
const TIMED = bpmn.model("timed", chain(bpmn.startEvent("start", bpmn.timer("R/PT1H")), bpmn.userTask("ask")));

/** Functions that each make one request, which may well be refused. */
function makeActs(server, camunda, random, plans) {
  const { pick, below } = random;
  const rest = (...request) => camunda.request(...request);
  const v1 = (path, body) => server.request("POST", `/v1${path}`, { body });
  const any = async (path) => (pick(await camunda.get(path)) ?? { id: UNKNOWN_ID }).id;
  const anyRun = async () => (await any(below(8) > 0 ? "/process-instance" : "/job")).split(".")[0];
  const key = () => `k${below(3)}`;
  const values = () => ({ poison: below(3) === 0, key: key(), filler: "x".repeat(pick([1, 9000, 70_000])) });
  const variables = () => typed(values());
  const settings = () => ({ priority: below(5), retries: below(2), suspended: below(2) === 0 });
  const start = () =>
    rest("POST", `/process-definition/key/${pick(["p", "q"])}/start`, { businessKey: key(), variables: variables() });
  return [
    start,
    start,
    () => v1("/instances", { workflow: "p", key: key(), input: values() }),
    () => v1("/events", { workflow: "p", key: key(), name: pick(["m", "unknown"]), data: values() }),
    () =>
      rest("POST", "/message", {
        messageName: "m",
        businessKey: key(),
        all: below(2) === 0,
        processVariables: variables(),
      }),
    () => rest("POST", "/signal", { name: pick(["s", "t"]), variables: variables() }),
    async () =>
      rest("POST", `/task/${await any("/task")}/${pick(["complete", "claim"])}`, {
        userId: key(),
        variables: variables(),
      }),
    async () => {
      const topic = { topicName: "work", lockDuration: pick([5, 200]), processDefinitionKey: pick(["p", undefined]) };
      const [task] = (await rest("POST", "/external-task/fetchAndLock", fetchBody(topic, { maxTasks: 2 }))).body;
      const path = `/external-task/${task?.id}/${pick(["complete", "failure", "unlock", "bpmnError"])}`;
      return rest("POST", path, {
        workerId: "worker",
        errorCode: "e",
        ...settings(),
        retryTimeout: pick([0, 20]),
        variables: variables(),
      });
    },
    async () =>
      rest("PUT", `/external-task/${await any("/external-task")}/${pick(["priority", "retries"])}`, settings()),
    async () =>
      rest("PUT", `/job/${await any("/job")}/${pick(["priority", "retries", "duedate", "suspended"])}`, settings()),
    async () => rest("POST", `/job/${await any("/job")}/execute`),
    async () => v1(`/instances/${await anyRun()}/${pick(["pause", "resume", "resume", "retry", "kill"])}`, {}),
    async () => v1(`/instances/${await anyRun()}/skip`, { step: 1 + below(12), result: values() }),
    async () => v1(`/instances/${await anyRun()}/deadline`, { step: 1 + below(12), until: new Date().toISOString() }),
    () => v1(`/workflows/${pick(["pause", "resume", "resume"])}`, { workflow: pick(["p", "q"]) }),
    () => v1(`/incidents/${pick(["retry", "retry", "kill"])}`, { dryRun: below(3) === 0 }),
    async () => {
      const migrationPlan = pick(plans);
      const id = await any(`/process-instance?processDefinitionId=${migrationPlan.sourceProcessDefinitionId}`);
      return rest("POST", "/migration/execute", { migrationPlan, processInstanceIds: [id] });
    },
    async () => {
      const instructions = [
        { type: pick(["cancel", "startBeforeActivity"]), activityId: pick(["ask", "work", "mail", "call"]) },
      ];
      return rest("POST", `/process-instance/${await any("/process-instance")}/modification`, { instructions });
    },
    async () => rest("DELETE", `/process-instance/${await any("/process-instance")}`),
  ];
}

async function untilNoWorkIsLeft(server, camunda) {
  for (const workflow of ["p", "q"]) await server.post("/v1/workflows/resume", { workflow });
  await until(async () => (await server.list("/v1/jobs")).every(({ state }) => state === "completed"));
  for (const { id } of await server.list("/v1/instances?state=paused")) await server.post(`/v1/instances/${id}/resume`);
  await camunda.untilListed("/job", { executable: true, active: true }, 0);
  await until(async () => {
    const ready = await camunda.get("/external-task", { withRetriesLeft: true });
    return (
      (await fetchTasks(camunda, { topicName: "work", lockDuration: 1 }, { maxTasks: 1000 })).length === ready.length
    );
  });
}

function ask(path, query) {
  const script =
    "import json, sqlite3, sys; print(json.dumps(list(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]))))";
  return JSON.parse(execFileSync("python3", ["-c", script, path, query]));
}

/** The hints that a store with no open work should not have. */
function findStrayHints(path) {
  const hints = ask(
    path,
    `SELECT CAST(name AS TEXT), hex(address), position, item, address IN (SELECT address FROM parts)
     FROM hints JOIN hint_groups ON id = group_id`,
  ).map(([group, address, order, item, hasRecord]) => ({ group, address, order, item, hasRecord }));
  const at = (address, letters) => hints.filter((hint) => hint.address === address && letters.includes(hint.group[0]));
  // A stub has no run and no event, and one wake, which is when it expires.
  const isStub = (address) => {
    const [wake, ...more] = at(address, "WLTEU");
    return more.length === 0 && wake?.group === "W" && wake.item === 0 && wake.order > Date.now();
  };
  const belongs = ({ group, address }) => {
    if (group === "W") return isStub(address) || at(address, "E").length > 0;
    if (group.startsWith("N\x1faudit.")) return true;
    if (group[0] === "Z") return isStub(address);
    // The one pause is the mark of a namespace that has erased something. The others list what has ended.
    return group[0] === "P" ? group.endsWith("\x01removes") : "CGKLTUE".includes(group[0]);
  };
  return hints.filter((hint) => !hint.hasRecord || !belongs(hint));
}

test("hints stay exact, and no work is lost, under random requests", async (t) => {
  const random = seededRandom(1);
  t.diagnostic(`seed ${random.seed}`);
  const server = await startServer(t);
  const camunda = new Camunda(server);
  const deployments = [];
  for (const model of [caller("p"), caller("q"), CALLED, CALLED, TIMED]) deployments.push(await camunda.deploy(model));
  const idAt = (index) => deployments[index].definitions[0].id;
  const plan = (index) =>
    camunda.post("/migration/generate", {
      sourceProcessDefinitionId: idAt(index),
      targetProcessDefinitionId: idAt(index ^ 1),
    });
  const acts = makeActs(server, camunda, random, await Promise.all(range(4).map(plan)));

  for (let round = 0; round < ROUNDS; round++) {
    const client = async () => {
      for (let count = 0; count < 40; count++)
        assert.doesNotMatch((await random.pick(acts)()).text, /stored (part|record)/);
    };
    await Promise.all(range(4).map(client));
    if (round % 2 === 1) await untilNoWorkIsLeft(server, camunda);
    if (round < ROUNDS - 1) await server.restart({ crash: random.below(2) === 0 });
  }

  for (const { id } of deployments) await camunda.delete(`/deployment/${id}?cascade=true`);
  for (const { id } of await server.list("/v1/instances")) await server.history(id);
  await server.stop();
  assert.deepEqual(findStrayHints(server.path), []);
  const miscounted = "count != (SELECT count(*) FROM hints WHERE group_id = id)";
  assert.deepEqual(ask(server.path, `SELECT CAST(name AS TEXT) FROM hint_groups WHERE ${miscounted}`), []);
});
