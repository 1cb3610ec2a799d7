import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import WebSocket from "ws";
import { MAX_INCOMING_BYTES } from "./frames";
import { refusal } from "./refusal";
import { credentials, type Settings } from "./settings";
import { judgeFailure, trustOptions } from "./trust";

const KEEP_ALIVE_MS = 10_000;
const MAX_REFUSAL_LENGTH = 4096;

export interface SocketEvents {
  opened(transport: Socket): void;
  received(frame: Buffer): void;
  /** Called once, whether or not it ever opened. An ExternalZenatonError means that trying again will not help. */
  closed(cause: Error): void;
}

/** Opens the WebSocket of the connection protocol. */
export function openSocket(url: string, settings: Settings, handshakeMs: number, events: SocketEvents): WebSocket {
  const socket = new WebSocket(`${url.replace(/^http/, "ws")}/v1/connect`, "pawl.v1", {
    headers: credentials(settings),
    handshakeTimeout: handshakeMs,
    maxPayload: MAX_INCOMING_BYTES,
    perMessageDeflate: false,
    ...trustOptions(url, settings.caFile),
  });
  let cause: Error | undefined;
  socket.on("upgrade", ({ socket: transport }) => {
    transport.setKeepAlive(true, KEEP_ALIVE_MS);
    socket.on("open", () => events.opened(transport));
  });
  socket.on("unexpected-response", (_request, response: IncomingMessage) => {
    let body = "";
    response.setEncoding("utf8").on("data", (text: string) => (body = (body + text).slice(0, MAX_REFUSAL_LENGTH)));
    response.on("close", () => {
      cause = refusal(
        response,
        body,
        settings,
        `${url} refused the connection with status ${response.statusCode ?? 500}: `,
      );
      socket.terminate();
    });
  });
  socket.on("message", (frame) => events.received(frame as Buffer));
  socket.on("error", (error) => (cause ??= judgeFailure(url, error)));
  socket.on("close", () => events.closed(cause ?? new Error("the connection was closed")));
  return socket;
}
