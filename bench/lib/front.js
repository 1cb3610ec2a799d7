// An HTTP front for engines whose client belongs in the worker's process.
// The worker calls `serve`, and the adapter calls `connect`.
import http from "node:http";
import { readText } from "./kit.js";

const PORT = 9080;

export function serve(methods) {
  const handlers = { ready() {}, ...methods };
  const server = http.createServer({ keepAliveTimeout: 0 }, async (incoming, answer) => {
    try {
      const args = JSON.parse(await readText(incoming));
      answer.end(JSON.stringify(await handlers[incoming.url.slice(1)](...args)));
    } catch (error) {
      answer.writeHead(500).end(`${error.message} ${error.cause?.message ?? ""}`);
    }
  });
  server.listen({ host: "127.0.0.1", port: PORT, backlog: 1024 });
}

export async function connect(kit) {
  const remote =
    (name) =>
    (...args) =>
      kit.request(PORT, `/${name}`, args);
  await kit.retry(remote("ready"));
  return {
    run: remote("run"),
    submit: remote("submit"),
    signal: remote("signal"),
    result: remote("result"),
    pids: kit.pids,
    stop: kit.stop,
  };
}
