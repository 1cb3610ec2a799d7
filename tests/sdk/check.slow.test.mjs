import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { unpack } from "msgpackr";
import { Task, Workflow } from "pawl";
import { WebSocket, WebSocketServer } from "ws";
import { bpmn, Camunda } from "../support/camunda.mjs";
import { AGENT_BIN, Api, defer, run as runProcess, startServer, tempDir } from "../support/index.mjs";
import { MIB } from "../support/shortcuts.mjs";
import { Other, Signup } from "./fixtures/releases.mjs";
import { BOOT, finish, lineWith, parkOn, release } from "./releasing.mjs";
import { incidentOf, sharedServer, waitingFor } from "./stage.mjs";

const stage = await sharedServer("releases.mjs");
const emptySpace = async (t) => (await stage(t, { agent: false })).api;

function check(api, code, { args = [], boot = BOOT, env } = {}) {
  const options = { env: { ...api.env, RELEASE: code, ...env } };
  return runProcess(process.execPath, [AGENT_BIN, "--boot", boot, "--check", ...args], options);
}

/** Resolves to the report, having asserted that the exit status goes with it. */
async function reportOn(api, code, ...args) {
  const { code: status, stdout, stderr } = await check(api, code, { args: ["--json", ...args] });
  assert.ok(status < 2, stderr);
  const report = JSON.parse(stdout);
  assert.equal(status, report.misfit > 0 ? 1 : 0);
  return report;
}

/** The release that a report proposes. The tests' builds are named after their code. */
function proposedRelease({ fixes: [{ versions }] }, local) {
  const stepsIn = (code, name) => new RegExp(`${name}=(\\S+)`).exec(code)?.[1] ?? code.split("=").at(-1);
  return versions.map(({ name, build }) => `${name}=${stepsIn(build ?? local, name)}`).join(" ");
}

/** Asserts what is proposed, and that all instances fit it. */
async function assertFix(api, report, local, expected) {
  assert.equal(proposedRelease(report, local), expected);
  const { fit, misfit } = await reportOn(api, expected);
  assert.deepEqual({ fit, misfit }, { fit: report.fit + report.misfit, misfit: 0 });
}

/** The same server, through a relay that awaits `onRequest` before it passes each request on. */
async function relayed(t, api, onRequest) {
  const relay = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  defer(t, () => relay.close());
  relay.on("connection", (client) => {
    const headers = { "pawl-namespace": api.namespace };
    const upstream = new WebSocket(`${api.url.replace("http", "ws")}/v1/connect`, "pawl.v1", { headers });
    let queue = once(upstream, "open");
    upstream.on("message", (frame) => client.send(frame));
    client.on("error", () => {}).on("close", () => upstream.close());
    client.on("message", (frame) => {
      queue = queue.then(async () => {
        for (const [name] of unpack(frame)) await onRequest(name);
        upstream.send(frame);
      });
    });
  });
  await once(relay, "listening");
  return new Api(`http://127.0.0.1:${relay.address().port}`, api.namespace);
}

test("it replays running, stuck, paused and new instances, and only reads", async (t) => {
  const api = await emptySpace(t);
  const [done, stuck, paused] = await parkOn(t, api, "a,c", "done", "stuck", "paused", "running");
  const agent = await release(t, api, "a,c");
  await finish([done]);
  await stuck.send("Go", "poison");
  await incidentOf(api, stuck);
  await paused.pause();
  await agent.stop();
  await Signup("new").dispatch();
  await Task.remote("Step")("alone").dispatch();
  const everything = async () => Promise.all((await api.list("/v1/instances")).map(({ id }) => api.history(id)));
  const before = await everything();

  const requests = new Set();
  const { code, stdout, stderr } = await check(await relayed(t, api, (name) => requests.add(name)), "a,chatter,c");
  assert.equal(code, 0);
  assert.match(stderr, /^booted\npawl-agent: checking 4 open instances\n(pawl-agent: checked \d of 4\n)*$/);
  assert.deepEqual(stdout.split("\n"), [
    `Warning: the next turn of 1 instance of Signup throws at tests/sdk/fixtures/releases.mjs:${lineWith("Poisoned")}: Poisoned (for example ${stuck.id})`,
    `Checked 4 open instances in namespace ${api.namespace}: all fit this code.`,
    "",
  ]);
  assert.deepEqual([...requests], ["open", "history"]);
  assert.deepEqual(await everything(), before);
});

test("changed code without versions: the old code goes first and the new code last", async (t) => {
  const api = await emptySpace(t);
  const runs = await parkOn(t, api, "a,c", "ann", "bob", "cleo");
  const { code, stdout } = await check(api, "a,greet,c");
  assert.equal(code, 1);
  const [id] = /\w{32}-1/.exec(stdout);
  const { key } = await runs.find((run) => run.id === id).status();
  assert.equal(
    stdout.replace(/\d{4}-\d\d-\d\dT.*Z/, "TIME"),
    `Signup: 3 instances began on other code, and the workflow has no versions.
  Step 2, at tests/sdk/fixtures/releases.mjs:${lineWith("new Greet(")}
    recorded   task Step("c")
    new code   task Greet("${key}")
  Recorded by  build a,c (3), TIME
  For example  ${id}

To fix Signup, define it with these versions, and check again:
  Version("Signup", [
    Workflow("Signup_v1", …), // the code as it was in build a,c
    Workflow("Signup_v2", …), // the new code; new instances take the last
  ]);

Checked 3 open instances in namespace ${api.namespace}: 3 would not go on with this code.
`,
  );
  await assertFix(api, await reportOn(api, "a,greet,c"), "a,greet,c", "Signup_v1=a,c Signup_v2=a,greet,c");
});

test("an edited version is restored, and an edit of the last becomes a new one", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "V1=a", "ann");
  await parkOn(t, api, "V1=a V2=b", "bob", "cleo");
  const first = await reportOn(api, "V1=x V2=b");
  assert.deepEqual(
    first.problems.map(({ cause, version, count }) => [cause, version, count]),
    [["edited", "V1", 1]],
  );
  await assertFix(api, first, "V1=x V2=b", "V1=a V2=b");
  await assertFix(api, await reportOn(api, "V1=a V2=x"), "V1=a V2=x", "V1=a V2=b Signup_v3=x");
});

test("a removed version is put back, also after a return to no versions", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "V1=a", "ann");
  await parkOn(t, api, "V1=a V2=b", "bob");
  const report = await reportOn(api, "V2=b");
  assert.deepEqual(
    report.problems.map(({ cause, version, differences }) => [cause, version, differences]),
    [["removed", "V1", []]],
  );
  await assertFix(api, report, "V2=b", "V1=a V2=b");
  await assertFix(api, await reportOn(api, "c"), "c", "V1=a V2=b Signup_v1=c");
});

test("instances of a faulty release: its build is named, and its code kept before the last version", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "a,c", "ann");
  const began = new Date().toISOString();
  const [run] = await parkOn(t, api, "a,b,c", "bob");
  const local = "V1=a,c V2=a,b,d";
  const report = await reportOn(api, local);
  const [{ cause, count, sample, differences, builds }] = report.problems;
  assert.deepEqual([report.fit, cause, count, sample], [1, "unmatched", 1, run.id]);
  assert.deepEqual(
    differences.map(({ version, step, recorded, asked, file, line }) => [version, step, recorded, asked, file, line]),
    [
      ["V1", 2, 'task Step("b")', 'task Step("c")', BOOT, lineWith("new Step(name)")],
      ["V2", 3, 'task Step("c")', 'task Step("d")', BOOT, lineWith("new Step(name)")],
    ],
  );
  assert.deepEqual([builds.length, builds[0].build], [1, "a,b,c"]);
  assert.ok(builds[0].firstAt >= began);
  await assertFix(api, report, local, "V1=a,c Signup_a_b_c=a,b,c V2=a,b,d");
});

test("several earlier releases are each kept, but builds with the same steps only once", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, ["a,c", "a build of the same code"], "ann");
  await parkOn(t, api, "a,c", "bob");
  await parkOn(t, api, "a,b,c", "cleo");
  await parkOn(t, api, "greet", "dora");
  const report = await reportOn(api, "z");
  assert.deepEqual(
    report.problems.map(({ count, builds }) => [count, builds.map(({ build }) => build)]),
    [
      [3, ["a build of the same code", "a,c", "a,b,c"]],
      [1, ["greet"]],
    ],
  );
  await assertFix(api, report, "z", "Signup_v1=a,c Signup_v2=a,b,c Signup_v3=greet Signup_v4=z");
});

test("releases that differ only in a step's input are told apart", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "a,b", "ann");
  await parkOn(t, api, "a,c", "bob");
  await assertFix(api, await reportOn(api, "a,d"), "a,d", "Signup_v1=a,b Signup_v2=a,c Signup_v3=a,d");
});

test("builds are not told apart by their instances' own data", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, ["greet", "a build of the same code"], "ann");
  await parkOn(t, api, "greet", "bob");
  await assertFix(api, await reportOn(api, "z"), "z", "Signup_v1=greet Signup_v2=z");
});

for (const [word, message] of [
  ["throw", /^No way for (ann|bob)$/],
  ["reject", /^Nobody handles this$/],
]) {
  test(`code that fails on replay does not fit (${word})`, async (t) => {
    const api = await emptySpace(t);
    await parkOn(t, api, "a,c", "ann", "bob");
    const { problems } = await reportOn(api, `a,${word},c`);
    assert.equal(problems.length, 1);
    const [{ count, differences }] = problems;
    assert.deepEqual([count, differences[0].kind, differences[0].line], [2, "WorkflowError", lineWith(`"${word}"`)]);
    assert.match(differences[0].message, message);
  });
}

test("workflows that are not served here are noted, and do not fail it", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "a", "ann");
  await Workflow.remote("Elsewhere")().dispatch();
  await Other().dispatch();
  for (const args of [
    ["--except", "Signup"],
    ["--only", "Other"],
  ]) {
    const { code, stdout } = await check(api, "changed", { args });
    assert.equal(code, 0);
    assert.match(stdout, /^Not checked: 1 instance of Elsewhere, which the boot file does not define\.$/m);
    assert.match(stdout, /^Not checked: 1 instance of Signup, which --only or --except leaves out\.$/m);
    assert.match(stdout, /^Checked 1 open instance /m);
  }
});

test("it names the versions that no open instance needs", async (t) => {
  const api = await emptySpace(t);
  await parkOn(t, api, "b", "ann");
  await parkOn(t, api, "V3=c", "bob");
  const { stdout } = await check(api, "V1=a V2=b V3=c V4=d V5=e");
  assert.match(stdout, /^No open instance of Signup needs V1 or V4\.$/m);
});

test("instances that end or take a version during the check are judged as they are then", async (t) => {
  const api = await emptySpace(t);
  const [completed, killed] = await parkOn(t, api, "x", "completed", "killed");
  const late = await Signup("late").dispatch();
  let meanwhile;
  async function moveOn() {
    await killed.kill();
    await release(t, api, "V0=x V1=a");
    await finish([completed]);
    await waitingFor(api, late, "event");
  }
  const slow = await relayed(t, api, (name) => name === "history" && (meanwhile ??= moveOn()));
  const { fit, misfit, finished } = await reportOn(slow, "V1=a V2=b");
  assert.deepEqual({ fit, misfit, finished }, { fit: 1, misfit: 0, finished: 2 });
});

test("it reads every page of the listing, and of a long history", async (t) => {
  const api = await emptySpace(t);
  const long = ["greet", ...Array(600).fill("a")].join();
  const agent = await release(t, api, long, "long");
  for (let n = 0; n < 3; n++) await waitingFor(api, await Signup("x".repeat(MIB)).dispatch(), "event");
  await agent.stop();
  await Promise.all(Array.from({ length: 2500 }, () => Other().dispatch()));
  assert.equal((await reportOn(api, long)).fit, 2503);
  const [{ count, differences }] = (await reportOn(api, `${long},b`)).problems;
  assert.deepEqual([count, differences[0].step], [3, 602]);
});

test("the instances of a BPMN process with a workflow's name are not the code's", async (t) => {
  const api = await emptySpace(t);
  await new Camunda(api).run(bpmn.straight("Signup", bpmn.userTask("wait")));
  const { fit, misfit } = await reportOn(api, "a");
  assert.deepEqual([fit, misfit], [0, 0]);
});

test("when it cannot check, the exit status is 2", async (t) => {
  const server = await startServer(t);
  const boot = join(tempDir(t), "broken.cjs");
  writeFileSync(boot, 'throw new Error("No such module");');
  const broken = await check(server, "a", { boot });
  assert.deepEqual([broken.code, broken.stdout], [2, ""]);
  assert.match(broken.stderr, /No such module/);

  writeFileSync(boot, "process.exit(0);");
  const ended = await check(server, "a", { boot });
  assert.deepEqual([ended.code, ended.stderr], [2, "pawl-agent: could not check: the code ended the process\n"]);

  await server.stop();
  const { code, stdout, stderr } = await check(server, "a", { env: { PAWL_TIMEOUT: "0.1" } });
  assert.deepEqual([code, stdout], [2, ""]);
  assert.match(stderr, /could not check: No Pawl server answered/);
});
