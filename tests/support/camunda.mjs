// A client of /engine-rest, and short forms of the models that tests deploy.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { until } from "./until.mjs";

/** `{ body, headers }` of a form. `files` maps file names to a string or a Buffer. */
export function multipart(files, fields = {}) {
  const boundary = `----${randomUUID()}`;
  const part = (disposition, content) => [
    `--${boundary}\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n`,
    content,
    "\r\n",
  ];
  const parts = [
    ...Object.entries(fields).flatMap(([name, value]) => part(`name="${name}"`, String(value))),
    ...Object.entries(files).flatMap(([name, content]) => part(`name="${name}"; filename="${name}"`, content)),
    `--${boundary}--\r\n`,
  ];
  return {
    body: Buffer.concat(parts.map((piece) => Buffer.from(piece))),
    headers: { "content-type": `multipart/form-data; boundary=${boundary}` },
  };
}

/** A typed value for a plain one. An object that has a `type` and a `value` is taken as typed already. */
export function typedValue(value) {
  if (value === null) return { type: "Null", value };
  if (value instanceof Date) return { type: "Date", value: camundaDate(value) };
  if (typeof value === "string") return { type: "String", value };
  if (typeof value === "boolean") return { type: "Boolean", value };
  if (typeof value === "number") {
    return { type: value === (value | 0) ? "Integer" : Number.isInteger(value) ? "Long" : "Double", value };
  }
  return "type" in value && "value" in value ? value : { value };
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));

export const typed = (variables = {}) => mapValues(variables, typedValue);
export const plain = (variables) => mapValues(variables, ({ value }) => value);
export const camundaDate = (time) => new Date(time).toISOString().replace("Z", "+0000");

/** Asserts that a request is refused with Camunda's error body, and resolves to that. */
export async function rejected(request, status, message = /./) {
  const response = await request;
  assert.equal(response.status, status, response.text.slice(0, 500));
  assert.equal(response.headers["content-type"], "application/json");
  assert.equal(response.headers["retry-after"], status === 429 || status === 503 ? "1" : undefined);
  assert.match(response.body.type, /Exception$/);
  assert.match(response.body.message, message);
  return response.body;
}

/** Paths are under /engine-rest. `get`, `post`, `put` and `delete` must succeed, and resolve to the body. */
export class Camunda {
  /** `api` is a server, or an Api for one of its namespaces. */
  constructor(api) {
    this.api = api;
  }

  /** A client in a namespace that no other test uses. */
  static fresh(server) {
    return new Camunda(server.in(randomUUID()));
  }

  /** Resolves to `{ status, headers, text, body }`. */
  request(method, path, body, headers) {
    // Node does not say by itself how long the body of a GET or a DELETE is.
    const framing = body !== undefined && ["GET", "DELETE"].includes(method) && { "transfer-encoding": "chunked" };
    return this.api.request(method, `/engine-rest${path}`, { body, headers: { ...framing, ...headers } });
  }

  get(path, query) {
    return succeed(this.request("GET", query ? `${path}?${new URLSearchParams(query)}` : path));
  }

  post(path, body = {}) {
    return succeed(this.request("POST", path, body));
  }

  put(path, body) {
    return succeed(this.request("PUT", path, body));
  }

  delete(path) {
    return succeed(this.request("DELETE", path));
  }

  /** `files` is one model's XML, a list of them, or an object by file name. `fields` are those of the form. */
  tryDeploy(files, fields) {
    const { body, headers } = multipart(nameFiles(files), fields);
    return this.request("POST", "/deployment/create", body, headers);
  }

  /** Resolves to the deployment, with its process definitions as the list `definitions` too. */
  async deploy(files, fields) {
    const deployment = await succeed(this.tryDeploy(files, fields));
    return { ...deployment, definitions: Object.values(deployment.deployedProcessDefinitions ?? {}) };
  }

  /** Here and below, `variables` are plain values. */
  start(key, variables, more) {
    return this.post(`/process-definition/key/${key}/start`, { variables: typed(variables), ...more });
  }

  /** Deploys, and starts the first process. */
  async run(files, variables, more) {
    return this.start((await this.deploy(files)).definitions[0].key, variables, more);
  }

  async variables(processInstanceId) {
    return plain(await this.get(`/process-instance/${processInstanceId}/variables`));
  }

  tasks(processInstanceId) {
    return this.get("/task", { processInstanceId });
  }

  /** Completes the one user task of an instance that is at that element. */
  async complete(processInstanceId, taskDefinitionKey, variables) {
    const tasks = await this.get("/task", { processInstanceId, taskDefinitionKey });
    assert.equal(tasks.length, 1, `tasks at ${taskDefinitionKey}`);
    return this.post(`/task/${tasks[0].id}/complete`, { variables: typed(variables) });
  }

  /** Resolves to a list once it has `count` items. */
  untilListed(path, query, count = 1) {
    return until(async () => {
      const items = await this.get(path, query);
      assert.equal(items.length, count, `${path} has ${JSON.stringify(items).slice(0, 1000)}`);
      return items;
    });
  }
}

async function succeed(request) {
  const { status, text, body } = await request;
  assert.ok(status < 300, `The answer was ${status}: ${text}`);
  return body;
}

function nameFiles(files) {
  if (typeof files !== "string" && !Array.isArray(files)) return files;
  const name = (xml, index) => `model${index + 1}.${xml.includes("/spec/DMN/") ? "dmn" : "bpmn"}`;
  return Object.fromEntries([files].flat().map((xml, index) => [name(xml, index), xml]));
}

const escaped = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** An element. Attributes that are undefined are left out. Children are XML, or nested lists of it. */
export function tag(name, attributes = {}, ...children) {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const head = [name, ...given.map(([key, value]) => `${key}="${escaped(value)}"`)].join(" ");
  return `<${head}>${children.flat(Infinity).join("\n")}</${name}>`;
}

const node =
  (name) =>
  (id, attributes, ...children) =>
    typeof attributes === "string" || Array.isArray(attributes)
      ? tag(name, { id }, attributes, children)
      : tag(name, { id, ...attributes }, children);

const idOf = (xml) => /^<[^>]*? id="([^"]*)"/.exec(xml)?.[1] ?? xml;

/**
 * Builds BPMN. A node is `bpmn.userTask(id, attributes?, ...children)`, for any element's name:
 *
 *     bpmn.model("order", bpmn.chain(bpmn.startEvent("start"), bpmn.external("pay"), bpmn.endEvent("end")),
 *       bpmn.chain(bpmn.boundaryEvent("late", { attachedToRef: "pay" }, bpmn.timer("PT1H")), "end"))
 */
export const bpmn = new Proxy(
  {
    /** A file. It declares the messages, signals, errors and escalations that the short forms below name. */
    definitions(...children) {
      const body = children.flat(Infinity).join("\n");
      const declared = [...body.matchAll(/Ref="((message|signal|error|escalation)--([0-9a-f]*))"/g)].map(
        ([, id, kind, hex]) => {
          const name = Buffer.from(hex, "hex").toString();
          return tag(kind, { id, name, [`${kind}Code`]: ["error", "escalation"].includes(kind) ? name : undefined });
        },
      );
      const namespaces = {
        xmlns: "http://www.omg.org/spec/BPMN/20100524/MODEL",
        "xmlns:camunda": "http://camunda.org/schema/1.0/bpmn",
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        targetNamespace: "tests",
      };
      return tag("definitions", namespaces, [...new Set(declared)], body);
    },
    process: (id, ...rest) => node("process")(id, ...rest).replace("<process ", '<process isExecutable="true" '),
    /** A file with one process. */
    model: (key, ...rest) => bpmn.definitions(bpmn.process(key, ...rest)),
    /** A file whose process goes from "start" through these nodes to "end". */
    straight: (key, ...nodes) => bpmn.model(key, bpmn.chain(bpmn.startEvent("start"), ...nodes, bpmn.endEvent("end"))),
    /** Nodes with flows between them. A bare id stands for a node that is written elsewhere. */
    chain: (...nodes) => [
      nodes.filter((each) => each.startsWith("<")),
      nodes.slice(1).map((each, index) => bpmn.flow(idOf(nodes[index]), idOf(each))),
    ],
    /** Its id is FROM-TO. */
    flow: (from, to, condition) =>
      tag(
        "sequenceFlow",
        { id: `${from}-${to}`, sourceRef: from, targetRef: to },
        condition ? tag("conditionExpression", { "xsi:type": "tFormalExpression" }, escaped(condition)) : [],
      ),
    external: (id, topic = id, ...children) =>
      bpmn.serviceTask(id, { "camunda:type": "external", "camunda:topic": topic }, children),
    extensions: (...children) => tag("extensionElements", {}, children),
    /** The id under which `definitions` declares a message, signal, error or escalation. */
    ref: (kind, name) => `${kind}--${Buffer.from(name).toString("hex")}`,
    message: (name) => eventDefinition("message", name),
    signal: (name) => eventDefinition("signal", name),
    error: (code) => eventDefinition("error", code),
    escalation: (code) => eventDefinition("escalation", code),
    condition: (text) => tag("conditionalEventDefinition", {}, tag("condition", {}, escaped(text))),
    /** A duration, a date or a cycle, told apart by its form unless `kind` says. */
    timer(text, kind = /^[P$]/.test(text) ? "timeDuration" : /^\d{4}-/.test(text) ? "timeDate" : "timeCycle") {
      return tag("timerEventDefinition", {}, tag(kind, {}, escaped(text)));
    },
  },
  { get: (forms, name) => forms[name] ?? node(name) },
);

const eventDefinition = (kind, name) =>
  tag(`${kind}EventDefinition`, { [`${kind}Ref`]: name === undefined ? undefined : bpmn.ref(kind, name) });

/** A DMN file with one table. `inputs` and `outputs` map names to types, and a rule lists its cells. */
export function decisionTable(key, { inputs, outputs, rules, hitPolicy = "UNIQUE" }) {
  const text = (content) => tag("text", {}, escaped(content));
  let count = 0;
  const id = () => `${key}-${++count}`;
  const inputCount = Object.keys(inputs).length;
  const table = tag(
    "decisionTable",
    { hitPolicy },
    Object.entries(inputs).map(([name, typeRef]) =>
      tag("input", { id: id() }, tag("inputExpression", { typeRef }, text(name))),
    ),
    Object.entries(outputs).map(([name, typeRef]) => tag("output", { id: id(), name, typeRef })),
    rules.map((cells) =>
      tag(
        "rule",
        { id: id() },
        ...cells.map((cell, at) => tag(at < inputCount ? "inputEntry" : "outputEntry", {}, text(cell))),
      ),
    ),
  );
  const head = {
    xmlns: "https://www.omg.org/spec/DMN/20191111/MODEL/",
    id: `${key}-file`,
    name: key,
    namespace: "tests",
  };
  return tag("definitions", head, tag("decision", { id: key, name: key }, table));
}
