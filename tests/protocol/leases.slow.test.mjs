import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect, connectAgent } from "../support/peer.mjs";
import { entries, pluck } from "../support/shortcuts.mjs";

describe("leases", { concurrency: true }, () => {
  async function runningTask(t, options) {
    const server = await startServer(t);
    const agent = await connectAgent(t, server, { tasks: ["T"], credit: 1, pulses: false });
    await agent.startTask("T", { options });
    return { server, agent, task: await agent.takeTask() };
  }

  test("a frozen agent loses its task and its turn, and its late result is refused", async (t) => {
    const server = await startServer(t);
    const frozen = await connectAgent(t, server, { workflows: ["W"], tasks: ["T"], pulses: false });
    const [id] = await Promise.all([frozen.start("W"), frozen.startTask("T")]);
    const [task] = await Promise.all([frozen.takeTask(), frozen.takeTurn()]);
    const other = await connectAgent(t, server, { workflows: ["W"], tasks: ["T"] });
    assert.deepEqual((await other.takeTask()).ref, [task.id, 1, 2]);
    assert.equal((await other.takeTurn()).id, id);
    assert.equal(await frozen.closed, 1008);

    const thawed = await connectAgent(t, server, { agent: frozen.agent, holding: [task.ref] });
    assert.deepEqual(await thawed.take("abort"), [...task.ref, "lost"]);
    assert.equal((await thawed.request("complete", ...task.ref)).code, "stale-attempt");
  });

  test("pulses on another connection keep a silent agent's task", async (t) => {
    const { server, agent, task } = await runningTask(t);
    (await connect(t, server)).keepAlive(agent.agent);
    // It falls silent later, so its end shows that the first one's lease would have run out.
    await (
      await connectAgent(t, server, { pulses: false })
    ).closed;
    await agent.call("complete", ...task.ref);
    assert.deepEqual(await entries(server, task.id, "TaskLost"), []);
  });

  test("an at-most-once task becomes an incident when its agent goes", async (t) => {
    const { server, agent, task } = await runningTask(t, { atMostOnce: true, attempts: 5 });
    await agent.close();
    assert.deepEqual(pluck((await server.untilInstance(task.id, "stuck")).incidents, "kind"), ["TaskLost"]);
  });

  test("after a crash, an agent that returns keeps its task, and one that does not loses it", async (t) => {
    const { server, agent, task } = await runningTask(t);
    const gone = await connectAgent(t, server, { tasks: ["T"] });
    const orphan = await gone.startTask("T");
    await gone.takeTask();
    await server.restart({ crash: true });
    const back = await connectAgent(t, server, { agent: agent.agent, tasks: ["T"], holding: [task.ref] });
    assert.deepEqual((await back.takeTask()).ref, [orphan, 1, 2]);
    await back.call("complete", ...task.ref);
    assert.deepEqual(await entries(server, task.id, "TaskLost"), []);
  });
});
