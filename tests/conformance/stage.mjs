// One language's agent and client, in a namespace of their own and behind a relay, for several cases at once.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { defer, Process, tempDir } from "../support/index.mjs";
import { freshSpace } from "../support/shortcuts.mjs";
import { LANGUAGES } from "./languages.mjs";

async function startRelay(t, port) {
  const pairs = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port, noDelay: true });
    const pair = { near, far };
    pairs.add(pair);
    const close = () => pairs.delete(pair) && [near, far].forEach((socket) => socket.destroy());
    for (const socket of [near, far]) socket.on("error", close).on("close", close);
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => pairs.forEach(({ near }) => near.destroy());
  defer(t, () => server.close() && cut());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut,
    loseReplies: () => pairs.forEach(({ near, far }) => far.unpipe(near).resume()),
  };
}

async function assertEndsWell(exited) {
  const { code, signal, stderr } = await exited;
  assert.equal(code, 0, `It ended with ${signal ?? code}:\n${stderr}`);
}

export class Stage {
  static INTERRUPTIONS = {
    "replace the agent": (stage) => stage.#replaceAgent(),
    "release new code": (stage) => stage.#replaceAgent({ RELEASE: "new" }),
    "kill the agent": (stage) => stage.#replaceAgent({}, stage.#agent.kill()),
    "start the other languages": (stage) => Promise.all(stage.languages.slice(1).map((name) => stage.#serve(name))),
    "lose all replies": (stage) => stage.#relay.loseReplies(),
    "cut all connections": (stage) => stage.#relay.cut(),
    "crash the server": (stage) => stage.#server.restart({ crash: true }),
  };

  #server;
  #relay;
  #directory;
  #args;
  #agent;
  #agents = [];
  #retired = new Set();
  #client;
  #calls = [];
  #answered = 0;
  #gates = [];
  #polling;
  #players;
  #waiting = [];

  /** `players` is the number of cases. Each must `leave` at its end. */
  static async open(t, server, { language, players, args = [] }) {
    const stage = new Stage();
    /** The language under test, and then the others. */
    stage.languages = [...new Set([language, ...Object.keys(LANGUAGES)])];
    stage.api = freshSpace(server);
    stage.#server = server;
    stage.#players = players;
    stage.#args = args;
    stage.#directory = tempDir(t);
    stage.#relay = await startRelay(t, server.port);
    stage.#startClient(t);
    defer(t, () =>
      Promise.all(
        stage.#agents.filter((agent) => !stage.#retired.has(agent)).map((agent) => assertEndsWell(agent.stop())),
      ),
    );
    stage.#agent = await stage.#serve(language);
    return stage;
  }

  #start([command, ...args], { env, stdin }) {
    return new Process(command, args, {
      env: { ...this.api.env, PAWL_URL: this.#relay.url, ...env },
      cwd: this.#directory,
      stdin,
    });
  }

  async #serve(language, env) {
    const agent = this.#start([...LANGUAGES[language].agent, ...this.#args], { env });
    this.#agents.push(agent);
    await agent.printed(/serving/, "stderr");
    return agent;
  }

  async #replaceAgent(env, ended = assertEndsWell(this.#agent.stop())) {
    await ended;
    this.#retired.add(this.#agent);
    this.#agent = await this.#serve(this.languages[0], env);
  }

  #startClient(t) {
    const client = (this.#client = this.#start(LANGUAGES[this.languages[0]].client, { stdin: "pipe" }));
    client.stdin.on("error", () => {});
    createInterface(client.stdoutStream).on("line", (line) => {
      const { call, ...answer } = JSON.parse(line);
      this.#answered++;
      this.#calls[call](answer);
    });
    // A case that has failed may leave a call unanswered.
    defer(t, () =>
      this.#answered < this.#calls.length ? client.kill() : client.stdin.end() && assertEndsWell(client.exited),
    );
  }

  /** Has the SDK's client make a call, and resolves to `{gives}` or `{fails}`. */
  call(request) {
    this.#client.stdin.write(`${JSON.stringify({ call: this.#calls.length, ...request })}\n`);
    const answer = new Promise((resolve) => this.#calls.push(resolve));
    return Promise.race([answer, this.#client.exited.then(({ stderr }) => ({ crashed: stderr }))]);
  }

  /** What the agents' tasks have printed for an instance, as "STEP WORDS", by step and then in order. */
  printed(id) {
    const lines = this.#agents.flatMap(({ stdout }) => stdout.split("\n").slice(0, -1));
    const own = lines.filter((line) => line.startsWith(`${id}.`)).map((line) => line.slice(id.length + 1));
    return own.sort((a, b) => parseInt(a) - parseInt(b));
  }

  /** Lets the Hold task of that step return. */
  release(id, step) {
    return writeFile(join(this.#directory, `${id}.${step}`), "");
  }

  /** Resolves to the id of the Gate task that has this input and one of these idempotency keys, if there is one yet. */
  async gate(keys, input) {
    const find = () => this.#gates.find((gate) => keys.includes(gate.idempotencyKey) && gate.input === input)?.id;
    if (!find()) await (this.#polling ??= this.#poll().finally(() => (this.#polling = undefined)));
    return find();
  }

  async #poll() {
    const { items } = await this.api.post("/v1/tasks/poll", { names: ["Gate"], max: 100, lease: 600 });
    this.#gates.push(...items);
  }

  /** It happens once, when every case has asked for it or has ended. */
  interrupt(name) {
    assert.ok(name in Stage.INTERRUPTIONS, `There is no interruption "${name}"`);
    return new Promise((resolve) => {
      this.#waiting.push({ name, resolve });
      this.#interruptIfAllWait();
    });
  }

  leave() {
    this.#players--;
    this.#interruptIfAllWait();
  }

  #interruptIfAllWait() {
    if (this.#waiting.length === 0 || this.#waiting.length < this.#players) return;
    const waiting = this.#waiting.splice(0);
    const done = Stage.INTERRUPTIONS[waiting[0].name](this);
    for (const { resolve } of waiting) resolve(done);
  }
}
