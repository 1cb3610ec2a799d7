// What the actions and expectations of a case mean.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { until } from "../support/index.mjs";

export const isInterruption = (action) => "interrupt" in action;

const brief = (value) => (value === undefined ? "" : JSON.stringify(value).replaceAll('"', ""));
const job = (kind) => (entry) => `${kind} ${entry.name}(${brief(entry.value)})`;

/** How the entries that are steps are written in `steps`. */
const STEPS = {
  TaskScheduled: job("task"),
  ChildRequested: job("child"),
  TaskDispatched: job("dispatch"),
  WorkflowDispatched: job("spawn"),
  EventSent: job("send"),
  CancelSent: ({ value }) => `request cancel(${brief(value)})`,
  KillSent: () => "kill",
  WaitStarted: ({ events }) => (events?.length ? `wait ${events.join("|")}` : "sleep"),
  StepCancelled: ({ cancelled }) => `cancel ${cancelled}`,
  Continued: ({ value }) => `continue(${brief(value)})`,
  Restarted: ({ from }) => `restart from ${from}`,
};

/** An incident's words are each language's own, so a case gives only a part that they must have. */
function incidentAs({ kind, step, message, detail }, expected) {
  const says = message.includes(expected?.says) ? expected.says : message;
  return { kind, step: step ?? detail?.step ?? null, says };
}

/** One case under way. Each method but `act` is an action, and gets the action's own member first. */
class Play {
  #stage;
  #key = randomUUID();
  #ids = {};
  #pending = [];

  constructor(stage) {
    this.#stage = stage;
  }

  act(action) {
    const [first, second, third] = this.#stage.languages;
    const words = { key: this.#key, first, second, third };
    const text = JSON.stringify(action).replace(/<(key|first|second|third)>/g, (_, word) => words[word]);
    const [[verb, object], ...rest] = Object.entries(JSON.parse(text));
    const { on = "main", ...options } = Object.fromEntries(rest);
    return this[verb](object, on, options);
  }

  #post(on, action, body) {
    return this.#stage.api.post(`/v1/instances/${this.#ids[on]}/${action}`, body);
  }

  /** With `later`, the case goes on without the answer, which is checked at `collect`. */
  async #call(request, { gives, fails, later }) {
    const answered = this.#stage.call(request);
    const check = async () => {
      let answer;
      void answered.then((value) => (answer = value));
      await until(() => answer, { what: `the client's answer to ${request.do}` });
      if (fails || gives !== undefined) assert.deepEqual(answer, fails ? { fails } : { gives });
      else assert.ok("gives" in answer, JSON.stringify(answer));
      return answer.gives;
    };
    return later ? void this.#pending.push(check) : check();
  }

  /** Waits until `look` gives what is expected, for as long as the instance can still change by itself. */
  async #untilEqual(on, expected, look) {
    const { actual } = await until(async () => {
      const instance = await this.#stage.api.get(`/v1/instances/${this.#ids[on]}`);
      const actual = await look(instance);
      if (instance.state === "running") assert.deepEqual(actual, expected);
      return { actual };
    });
    assert.deepEqual(actual, expected);
  }

  async start(workflow, on, { input, inputFrom, key = `${this.#key}-${on}`, ...expected }) {
    const request = { do: "start", workflow, key, input, inputFrom: inputFrom && this.#ids[inputFrom] };
    const id = await this.#call(request, expected);
    if (!expected.fails) this.#ids[on] = id;
  }

  /** A start over HTTP, whose input reaches the server as it is written. */
  async post(workflow, on, { input, json = JSON.stringify(input) }) {
    const key = `${this.#key}-${on}`;
    const { id } = await this.#stage.api.post(
      "/v1/instances",
      `{"workflow":"${workflow}","key":"${key}","input":${json}}`,
    );
    this.#ids[on] = id;
  }

  /** Starts a task on its own, over HTTP. */
  async task(name, on, { input }) {
    this.#ids[on] = (await this.#stage.api.post("/v1/tasks", { name, input })).id;
  }

  /** Gives a name to an instance that another has started: by a step, or as its `next` run. */
  async name(name, on, { step }) {
    const { api } = this.#stage;
    const id = await until(async () => {
      if (step === undefined) return (await api.get(`/v1/instances/${this.#ids[on]}`)).next;
      return (await api.history(this.#ids[on])).find((entry) => entry.step === step && /Started/.test(entry.type))
        ?.instance;
    });
    this.#ids[name] = id;
  }

  /** Gives a name to the one instance that a key has had. */
  async find(workflow, on) {
    const path = `/v1/instances?workflow=${workflow}&key=${this.#key}-${on}`;
    const found = await until(async () => (await this.#stage.api.list(path)).length > 0 && this.#stage.api.list(path));
    assert.equal(found.length, 1);
    this.#ids[on] = found[0].id;
  }

  /** By id, or with `workflow` by key. */
  send(name, on, { data = null, workflow, ...expected }) {
    const target = workflow ? { workflow, key: `${this.#key}-${on}` } : { id: this.#ids[on] };
    return this.#call({ do: "send", ...target, name, data }, expected);
  }

  /** The client's `result`, `state`, `query`, `update`, `pause`, `resume`, `cancel` or `kill`, by id. */
  call(method, on, { reason, name, input, ...expected }) {
    return this.#call({ do: method, id: this.#ids[on], reason, name, input }, expected);
  }

  async collect() {
    for (const check of this.#pending.splice(0)) await check();
  }

  /** Takes the Gate task that has this input, as a worker over HTTP. Resolves to its id. */
  async take(input, on) {
    let id;
    await this.#untilEqual(on, true, async ({ waitingFor }) => {
      const keys = waitingFor.map(({ step }) => `${this.#ids[on]}.${step}`);
      id = await this.#stage.gate(keys, input);
      return Boolean(id) || `There is no Gate(${input})`;
    });
    return id;
  }

  async #report(on, input, outcome, body) {
    await this.#stage.api.post(`/v1/tasks/${await this.take(input, on)}/${outcome}`, body);
  }

  complete(input, on, { result = input }) {
    return this.#report(on, input, "complete", { result });
  }

  reject(input, on, error) {
    return this.#report(on, input, "fail", { business: true, ...error });
  }

  release(step, on) {
    return this.#stage.release(this.#ids[on], step);
  }

  /** Ends a wait's time now. */
  expire(step, on) {
    return this.#post(on, "deadline", { step, until: new Date(0) });
  }

  /** An operator's `retry`, `skip` or `restart`. */
  repair(action, on, body) {
    return this.#post(on, action, body);
  }

  interrupt(name) {
    return this.#stage.interrupt(name);
  }

  /** Waits until the history has an entry of that type, whatever the agent is doing. */
  async await(type, on) {
    await until(async () => (await this.#stage.api.history(this.#ids[on])).some((entry) => entry.type === type));
  }

  /** Waits until the instance is at rest in that state. A `result`, `error` or `incident` that is left out must be absent. */
  async expect(state, on, { ran, times, ...wanted }) {
    const expected = { state, isDeciding: false, result: null, error: null, incidents: [], ...wanted };
    await this.#untilEqual(on, expected, async (instance) => {
      const history = await this.#stage.api.history(instance.id);
      const timeOf = (type) => history.filter((entry) => entry.type === type).map(({ time }) => Date.parse(time));
      if (times) expected.result = times.flatMap(timeOf);
      const { message, code, data } = instance.error ?? {};
      const actual = {
        state: instance.state,
        isDeciding: instance.state === "running" && instance.waitingFor.some(({ type }) => type === "decision"),
        result: instance.result ?? null,
        error: instance.error ? { message, code, data } : null,
        incidents: instance.incidents.map((incident, index) => incidentAs(incident, wanted.incidents?.[index])),
        version: instance.version,
        steps: history.filter(({ type }) => type in STEPS).map((entry) => STEPS[entry.type](entry)),
        until: instance.waitingFor.find(({ type }) => type === "timer")?.until,
      };
      return Object.fromEntries(Object.keys(expected).map((name) => [name, actual[name]]));
    });
    if (!ran) return;
    const printed = () => this.#stage.printed(this.#ids[on]);
    await until(() => printed().length >= ran.length, { what: `${ran} to have run` });
    assert.deepEqual(printed(), ran);
  }
}

export async function play(stage, actions) {
  const player = new Play(stage);
  let action;
  try {
    for (action of actions) await player.act(action);
  } catch (cause) {
    throw new Error(`At ${JSON.stringify(action)}: ${(cause.cause ?? cause).message}`, { cause });
  } finally {
    stage.leave();
  }
}
