// Plays workflows and their agents by hand, over the raw protocol.
import { randomUUID } from "node:crypto";
import { connect } from "../support/peer.mjs";
import { range } from "../support/shortcuts.mjs";
import { until } from "../support/until.mjs";

export const task = (input, options) => ["task", "T", null, input, null, options];
export const wait = (description, options) => ["wait", null, null, JSON.stringify(description), null, options];
export const complete = (result) => ["complete", null, null, result];
export const AWAIT_GO = wait({ events: ["Go"] });

/** The outcomes that a turn brings, as `[ref, status, value]`. */
export const outcomes = ({ items }) =>
  items.filter(([kind]) => kind === "outcome").map(([, ref, status, , value]) => [ref, status, value]);

/** Connects an agent with the fields of `serve` as they go on the wire. */
export async function serveAs(t, api, { credit = 100_000, ...offer }) {
  const peer = await connect(t, api);
  peer.agent = offer.agent ?? randomUUID();
  await peer.call("serve", { ...offer, agent: peer.agent });
  peer.send(["credit", credit, credit]);
  peer.keepAlive(peer.agent);
  await peer.call("pulse");
  return peer;
}

/** From now on, passes the fields of each message with this name to `answer`. */
export function answerEach(peer, name, answer) {
  const drain = () => {
    const arrived = peer.inbox.splice(0);
    peer.inbox.push(...arrived.filter((message) => message[0] !== name));
    for (const [, ...fields] of arrived.filter((message) => message[0] === name)) answer(...fields);
  };
  peer.socket.on("message", drain);
  drain();
}

/** From now on, ends each instance in its first turn. */
export function completeEach(agent) {
  answerEach(agent, "activate", (id, _workflow, _version, position) => agent.decide({ id, position }, [complete()]));
}

/** Starts an instance, and answers its first turn as `version`. The agent must have no other turn waiting. */
export async function begin(agent, workflow, commands, version = null) {
  const id = await agent.start(workflow);
  await agent.takeTurn();
  await agent.call("decide", id, 0, Date.now(), version, false, [], commands);
  return id;
}

export const startMany = (peer, workflow, count) =>
  Promise.all(
    peer.batch(range(count).map(() => ["start", randomUUID(), workflow])).map(async (reply) => (await reply).result),
  );

/** Makes `count` instances that are stuck in their code, by an agent that then leaves. Resolves to their ids. */
export async function raiseMany(t, api, workflow, count, { kind = "WorkflowError", message = "a bug", ...more } = {}) {
  const { stack, detail, ...labels } = more;
  const agent = await serveAs(t, api, { workflows: { [workflow]: [workflow] }, ...labels });
  const ids = await startMany(agent, workflow, count);
  const unraised = new Set(ids);
  await new Promise((resolve) => {
    answerEach(agent, "activate", async (id) => {
      if (!unraised.has(id)) return;
      await agent.call("raise", id, 0, kind, message, stack, detail);
      if (unraised.delete(id) && unraised.size === 0) resolve();
    });
  });
  await leave(api, agent);
  return ids;
}

/** Closes an agent's connection, and resolves once the server has noticed. */
export async function leave(api, agent) {
  await agent.close();
  await until(async () => (await api.list("/v1/agents")).every(({ id }) => id !== agent.agent));
}
