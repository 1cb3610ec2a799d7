// A client of the connection protocol that shares no code with the SDK. It follows docs/protocol.md.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { Packr } from "msgpackr";
import WebSocket from "ws";
import { defer } from "./cleanup.mjs";
import { until } from "./until.mjs";

const packr = new Packr({ useRecords: false, int64AsType: "number", encodeUndefinedAsNil: true });

export const pack = (value) => Buffer.from(packr.pack(value));

export class Peer {
  /** What the server has sent unasked, and nobody has taken yet. */
  inbox = [];
  #waiting = new Map();
  #lastNumber = 0;

  constructor(socket) {
    this.socket = socket;
    socket.on("message", (frame) => packr.unpack(frame).forEach((message) => this.#receive(message)));
    socket.on("error", () => {});
    /** Resolves to the WebSocket status. */
    this.closed = new Promise((resolve) => socket.on("close", resolve));
    this.closed.then(() => this.#waiting.forEach((resolve) => resolve({ code: "closed" })));
  }

  /** Sends the messages as one frame. */
  send(...messages) {
    this.socket.send(pack(messages));
  }

  /**
   * Sends the requests, given without numbers, as one frame, behind the messages `ahead` that have no reply. Gives
   * `{result}` or `{status, code, detail, id}` for each.
   */
  batch(requests, ahead = []) {
    if (this.socket.readyState !== WebSocket.OPEN) return requests.map(async () => ({ code: "closed" }));
    const messages = requests.map(([name, ...fields]) => [name, ++this.#lastNumber, ...fields]);
    this.socket.send(pack([...ahead, ...messages]));
    return messages.map(([, number]) => new Promise((resolve) => this.#waiting.set(number, resolve)));
  }

  request(...request) {
    return this.batch([request])[0];
  }

  /** Resolves to the result of a request that must succeed. */
  async call(...request) {
    const reply = await this.request(...request);
    assert.ok("result" in reply, `${request[0]} got ${JSON.stringify(reply)}`);
    return reply.result;
  }

  start(workflow, { key, input } = {}) {
    return this.call("start", randomUUID(), workflow, key, input);
  }

  startTask(name, { input, options } = {}) {
    return this.call("startTask", randomUUID(), name, input, options);
  }

  /** Becomes an agent for the workflows and tasks with these names, and gives `credit` for both. */
  async serve({ agent = randomUUID(), workflows = [], tasks = [], holding = [], credit = 100, pulses = true }) {
    this.agent = agent;
    await this.call("serve", {
      agent,
      workflows: Object.fromEntries(workflows.map((name) => [name, [name]])),
      tasks: Object.fromEntries(tasks.map((name) => [name, null])),
      holding,
    });
    this.send(["credit", credit, credit]);
    if (pulses) this.keepAlive(agent);
    return this;
  }

  keepAlive(agent) {
    const timer = setInterval(() => this.request("pulse", agent), 1000);
    this.closed.then(() => clearInterval(timer));
  }

  /** Resolves to the fields of the oldest message with this name. */
  async take(name) {
    const isWanted = (message) => message[0] === name;
    await until(() => this.inbox.some(isWanted), { what: `a message "${name}"` });
    return this.inbox.splice(this.inbox.findIndex(isWanted), 1)[0].slice(1);
  }

  /** Resolves to the next task. Its `ref` is the three fields that name it in a report. */
  async takeTask() {
    const [id, step, attempt, name, input, failures] = await this.take("task");
    return { ref: [id, step, attempt], id, step, attempt, name, input, failures };
  }

  async takeTurn() {
    const [id, workflow, version, position, items] = await this.take("activate");
    return { id, workflow, version, position, items };
  }

  decide(turn, commands, delivered) {
    return this.request(...decision(turn, commands, delivered));
  }

  close() {
    this.socket.terminate();
    return this.closed;
  }

  #receive(message) {
    const [name, number, ...fields] = message;
    const resolve = (name === "ok" || name === "error") && this.#waiting.get(number);
    if (!resolve) return void this.inbox.push(message);
    this.#waiting.delete(number);
    const [status, code, detail, id] = fields;
    resolve(name === "ok" ? { result: fields[0] } : { status, code, detail, id });
  }
}

/** The request that answers a turn. */
export function decision({ id, position }, commands, delivered = []) {
  return ["decide", id, position, Date.now(), null, false, delivered, commands];
}

/** Connects to `api` (a server, or `server.in(namespace)`) until `t` ends. */
export async function connect(t, api, headers = {}) {
  const socket = new WebSocket(`${api.url.replace("http", "ws")}/v1/connect`, "pawl.v1", {
    headers: { ...api.headers, ...headers },
    ca: api.site?.ca,
    maxPayload: 256 * 2 ** 20,
  });
  const peer = new Peer(socket);
  defer(t, () => peer.close());
  await once(socket, "open");
  return peer;
}

export async function connectAgent(t, api, offer) {
  return (await connect(t, api.forAgent())).serve(offer);
}
