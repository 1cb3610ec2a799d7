// A client of /engine-rest on bare keep-alive sockets. It shares the cores with the engine, and node:http would take
// several times its CPU. It knows only what these workloads meet: JSON in ASCII, with a length or in chunks.
import { connect } from "node:net";

const HOST = "127.0.0.1";
const BLANK_LINE = "\r\n\r\n";
const LAST_CHUNK = `\r\n0${BLANK_LINE}`;

const readBuffer = Buffer.allocUnsafe(1 << 20);

/** The body of an answer, or undefined while some of it is still to come. */
function bodyOf(answer) {
  const headEnd = answer.indexOf(BLANK_LINE);
  if (headEnd < 0) return undefined;
  const head = answer.slice(0, headEnd);
  const body = answer.slice(headEnd + BLANK_LINE.length);
  const length = /^content-length: (\d+)/im.exec(head)?.[1];
  if (length !== undefined) return body.length < Number(length) ? undefined : body;
  if (!/^transfer-encoding: chunked/im.test(head)) return "";
  if (!answer.endsWith(LAST_CHUNK)) return undefined;
  const isData = (_, line) => line % 2 === 1;
  return body.split("\r\n").filter(isData).join("");
}

/** Carries one request at a time, and is in `idle` between them. */
class Connection {
  #socket;
  #idle;
  #request;
  #answer = "";

  constructor(port, idle) {
    const onread = { buffer: readBuffer, callback: (size) => this.#take(readBuffer.latin1Slice(0, size)) };
    this.#idle = idle;
    this.#socket = connect({ host: HOST, port, noDelay: true, onread });
    this.#socket.on("error", (error) => this.#request?.reject(error));
    this.#socket.on("close", () => {
      if (idle.includes(this)) idle.splice(idle.indexOf(this), 1);
      this.#request?.reject(new Error(`the server closed the connection of ${this.#request.path}`));
    });
  }

  send(path, text) {
    return new Promise((resolve, reject) => {
      this.#request = { path, resolve, reject };
      this.#socket.write(text, "latin1");
    });
  }

  #take(text) {
    const body = bodyOf((this.#answer += text));
    if (body === undefined) return;
    const { path, resolve, reject } = this.#request;
    if (this.#answer.startsWith("HTTP/1.1 2")) resolve(body);
    else reject(new Error(`HTTP ${this.#answer.slice(9, 12)} from ${path}: ${body.slice(0, 1000)}`));
    this.#request = undefined;
    this.#answer = "";
    this.#idle.push(this);
  }
}

/** Paths are under `base`. Any status but 2xx is an error. */
export function createClient(port, base = "/engine-rest") {
  const idle = [];
  const headers = `Host: ${HOST}:${port}\r\nContent-Type: application/json\r\n`;
  const parse = (text) => (text ? JSON.parse(text) : undefined);

  /** Takes and gives JSON as text. */
  function send(method, path, body = "") {
    const text = `${method} ${base}${path} HTTP/1.1\r\n${headers}Content-Length: ${body.length}${BLANK_LINE}${body}`;
    return (idle.pop() ?? new Connection(port, idle)).send(path, text);
  }

  const post = (path, body) => send("POST", path, JSON.stringify(body)).then(parse);
  const get = (path, query = {}) => send("GET", `${path}?${new URLSearchParams(query)}`).then(parse);

  /** `file` is `{ name, xml }`. Resolves to the one definition that it holds. */
  async function deploy({ name, xml }) {
    const body = new FormData();
    body.append(name, new Blob([xml]), name);
    const answer = await fetch(`http://${HOST}:${port}/engine-rest/deployment/create`, { method: "POST", body });
    const deployment = await answer.json();
    if (!answer.ok) throw new Error(`${name} was refused: ${deployment.message}`);
    return Object.values(deployment.deployedProcessDefinitions ?? deployment.deployedDecisionDefinitions)[0];
  }

  return {
    send,
    get,
    post,
    deploy,
    undeploy: ({ deploymentId }) => send("DELETE", `/deployment/${deploymentId}?cascade=true`),
    count: async (path, query) => (await get(`${path}/count`, query)).count,
    start: (key, body = {}) => post(`/process-definition/key/${key}/start`, body),
  };
}

export const integer = (value) => ({ type: "Integer", value });

export const string = (value) => ({ type: "String", value });

export const list = (items) => ({
  type: "Object",
  value: JSON.stringify(items),
  valueInfo: { serializationDataFormat: "application/json", objectTypeName: "java.util.ArrayList" },
});
