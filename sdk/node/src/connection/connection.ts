import type { Socket } from "node:net";
import type WebSocket from "ws";
import { ExternalZenatonError, InternalZenatonError, KeyInUseError, ZenatonError } from "../errors";
import { Failover } from "./failover";
import { Outbox, unpackFrame, weigh } from "./frames";
import type { ErrorMessage, Message, ServerMessage, Work } from "./protocol";
import { retryAfterMs } from "./refusal";
import type { Settings } from "./settings";
import { openSocket } from "./socket";
import { UntrustedError } from "./trust";

/** An agent answers after this many messages, so that it and the server work at the same time. */
const SLICE_MESSAGES = 96;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 250;
/** A certificate takes a person to mend. */
const UNTRUSTED_PAUSE_MS = 2000;
/** For how long a request is repeated while the server has never answered, or answers 503. */
const SHORT_PATIENCE_SECONDS = 10;
/** For how long it is repeated while a server that was there is away. */
const RESTART_PATIENCE_SECONDS = 60;

/** What becomes of a request on a lost connection or a 503: it fails, or is repeated for a while, or without end. */
export type Persistence = "once" | "limited" | "endless";

export type Reply = (error: ZenatonError | undefined, result?: unknown) => void;

interface Request {
  message: Message;
  reply: Reply;
  readonly persistence: Persistence;
  readonly weight: number;
  troubleSince: number | undefined;
}

/** A connection with a listener stays open, and keeps the process alive. One without opens when there is a request. */
export interface Listener {
  /** Keeps it alive only while there is a request. */
  readonly letsExit?: boolean;
  /** What this sends goes ahead of the requests that are repeated. */
  opened?(): void;
  received?(work: Work): void;
  /** The last chance to add to the frame that is about to leave. */
  flushing?(): void;
  /** The connection was lost, or could not be made. */
  closed?(cause: Error): void;
}

const SETTLED: Message = ["settled"];

/** For a request whose reply changes nothing. */
export const ignore: Reply = () => undefined;

function toError([, , status, code, detail, id]: ErrorMessage): ZenatonError {
  const Type = status < 500 ? ExternalZenatonError : InternalZenatonError;
  return Object.assign(code === "key-in-use" && id ? new KeyInUseError(detail, id) : new Type(detail), {
    status,
    code,
  });
}

/** Requests and replies, with one frame for each turn of the event loop, over a socket that is reopened as needed. */
export class Connection {
  /** The estimated size of the requests that await a reply. */
  backlog = 0;
  readonly #settings: Settings;
  readonly #listener: Listener | undefined;
  readonly #failover: Failover;
  readonly #requests = new Map<number, Request>();
  readonly #outbox = new Outbox();
  /** Frames that have arrived, and how far the first has been handled. */
  readonly #unread: ServerMessage[][] = [];
  #readUpTo = 0;
  #socket: WebSocket | undefined;
  /** Set while the socket is open. */
  #transport: Socket | undefined;
  #isConnecting = false;
  #isFlushDue = false;
  #hasOpened = false;
  #lastRequest = 0;
  /** Why this end is closing the socket. */
  #reasonToLeave: Error | undefined;
  #pause = FIRST_PAUSE_MS;
  /** How many attempts in a row have met a bad certificate. */
  #untrusted = 0;
  /** The longest Retry-After in this round of the addresses. */
  #retryAfter = 0;
  /** Set once it has been closed for good. */
  #end: ZenatonError | undefined;

  constructor(settings: Settings, listener?: Listener) {
    this.#settings = settings;
    this.#listener = listener;
    this.#failover = new Failover(settings.urls.length, {
      isWanted: () => listener !== undefined || this.backlog > 0,
      probe: () => this.post(["pulse", ++this.#lastRequest, null]),
      leave: (reason) => this.#leave(reason),
    });
    if (listener) this.#connect();
  }

  get isOpen(): boolean {
    return this.#transport !== undefined;
  }

  /** Which of the addresses it is at, or is trying. */
  get place(): number {
    return this.#failover.place;
  }

  /** Goes to that address, if it is at another. */
  moveTo(place: number): void {
    if (place === this.place) return;
    this.#failover.prefer(place);
    this.#leave("another address is preferred");
  }

  /** Closes it for good. Every request gets that error, from now on too. */
  close(error: ZenatonError): void {
    if (this.#end) return;
    this.#end = error;
    this.#socket?.terminate();
    this.#socket = this.#transport = undefined;
    this.#unread.length = 0;
    for (const r of this.#requests.keys()) this.#settle(r, error);
  }

  /** Sends a request, filling in its number. `reply` is called exactly once, and never before this returns. */
  request(message: Message, persistence: Persistence, reply: Reply): void {
    if (this.#end) return queueMicrotask(() => reply(this.#end));
    if (!this.#transport && !this.#isConnecting) this.#connect();
    const weight = weigh(message);
    message[1] = ++this.#lastRequest;
    this.#requests.set(this.#lastRequest, { message, reply, persistence, weight, troubleSince: undefined });
    if (this.backlog === 0) this.#transport?.ref();
    this.backlog += weight;
    this.post(message, weight);
  }

  /** `request`, as a promise. */
  ask(message: Message, persistence: Persistence): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.request(message, persistence, (error, result) => (error ? reject(error) : resolve(result)));
    });
  }

  /** Sends a message that has no reply, if the connection is open. */
  post(message: Message, weight = weigh(message)): void {
    if (!this.#transport) return;
    this.#outbox.add(message, weight);
    this.flushSoon();
  }

  flushSoon(): void {
    if (this.#isFlushDue) return;
    this.#isFlushDue = true;
    setImmediate(this.#flush);
  }

  readonly #flush = (): void => {
    this.#listener?.flushing?.();
    this.#isFlushDue = false;
    for (const frame of this.#outbox.take()) this.#socket?.send(frame);
    this.#readSlice();
  };

  #connect(): void {
    if (this.#end) return;
    this.#socket = openSocket(this.#settings.urls[this.place] as string, this.#settings, this.#failover.handshakeMs, {
      opened: (transport) => this.#opened(transport),
      received: (frame) => this.#received(frame),
      closed: (cause) => this.#closed(this.#reasonToLeave ?? cause),
    });
    this.#isConnecting = true;
  }

  #leave(reason: string): void {
    if (!this.#socket) return;
    this.#reasonToLeave = new Error(`${this.#settings.urls[this.place]} was left because ${reason}`);
    this.#socket.terminate();
  }

  #opened(transport: Socket): void {
    this.#failover.opened(transport);
    this.#transport = transport;
    this.#isConnecting = false;
    this.#hasOpened = true;
    this.#retryAfter = 0;
    const waiting = [...this.#requests.values()];
    this.#listener?.opened?.();
    for (const { message, weight } of waiting) this.post(message, weight);
    this.#letExitIfIdle();
  }

  #received(frame: Buffer): void {
    if (this.#end) return;
    this.#pause = FIRST_PAUSE_MS;
    this.#failover.answered();
    if (this.#unread.push(unpackFrame(frame)) === 1) this.#readSlice();
  }

  /** Handles the next slice. What that leads to leaves before the one after it, so the server can work meanwhile. */
  #readSlice(): void {
    const unread = this.#unread;
    const frame = unread[0];
    if (!frame) return;
    const end = this.#listener ? Math.min(this.#readUpTo + SLICE_MESSAGES, frame.length) : frame.length;
    for (; this.#readUpTo < end; this.#readUpTo++) {
      const message = frame[this.#readUpTo] as ServerMessage;
      if (message[0] === "ok") this.#accepted(message[1], message[2]);
      else if (message[0] === "error") this.#refused(message);
      else this.#listener?.received?.(message);
    }
    if (end === frame.length) {
      unread.shift();
      this.#readUpTo = 0;
    }
    if (unread.length > 0) this.flushSoon();
    this.#letExitIfIdle();
  }

  #letExitIfIdle(): void {
    if (this.backlog === 0 && (!this.#listener || this.#listener.letsExit)) this.#transport?.unref();
  }

  #settle(r: number, error: ZenatonError | undefined, result?: unknown): void {
    const request = this.#requests.get(r);
    if (!request) return;
    this.#requests.delete(r);
    this.backlog -= request.weight;
    const { reply } = request;
    // The tables that a busy Map has outgrown keep their values alive until a full collection.
    request.message = SETTLED;
    request.reply = ignore;
    reply(error, result);
  }

  #accepted(r: number, result: unknown): void {
    // An agent pays for a move with its live functions, so it stays where any of its work gets done.
    if (this.#listener && this.#requests.has(r)) this.#failover.served();
    this.#settle(r, undefined, result);
  }

  #refused(message: ErrorMessage): void {
    const [, r, status, code, detail] = message;
    if (status === 503 && code !== "busy") this.#failover.refused(detail);
    const request = this.#requests.get(r);
    if (!request || status !== 503 || !this.#mayRepeat(request, this.#settings.timeout ?? SHORT_PATIENCE_SECONDS)) {
      this.#settle(r, toError(message));
      return;
    }
    const transport = this.#transport;
    setTimeout(() => {
      // A new connection has repeated it already.
      if (this.#transport === transport && this.#requests.has(r)) this.post(request.message, request.weight);
    }, LONGEST_PAUSE_MS);
  }

  #mayRepeat(request: Request, patienceSeconds: number): boolean {
    if (request.persistence === "once") return false;
    if (request.persistence === "endless" && this.#hasOpened) return true;
    request.troubleSince ??= performance.now();
    return performance.now() - request.troubleSince < patienceSeconds * 1000;
  }

  #closed(cause: Error): void {
    if (this.#end) return;
    while (this.#unread.length > 0) this.#readSlice();
    this.#socket = this.#transport = this.#reasonToLeave = undefined;
    const hasTriedAll = this.#failover.closed();
    this.#outbox.clear();
    this.#isConnecting = true;
    this.#listener?.closed?.(cause);
    this.#untrusted = cause instanceof UntrustedError ? this.#untrusted + 1 : 0;
    this.#retryAfter = Math.max(this.#retryAfter, retryAfterMs(cause));
    this.#failHopelessRequests(cause, hasTriedAll);
    const pause = Math.max(this.#trustsNone ? UNTRUSTED_PAUSE_MS : this.#pause, this.#retryAfter);
    this.#isConnecting = this.#listener !== undefined || this.#requests.size > 0;
    if (this.#isConnecting) setTimeout(() => this.#connect(), hasTriedAll ? pause : 0);
    if (!hasTriedAll) return;
    this.#pause = Math.min(this.#pause * 2, LONGEST_PAUSE_MS);
    this.#retryAfter = 0;
  }

  get #trustsNone(): boolean {
    return this.#untrusted >= this.#settings.urls.length;
  }

  #failHopelessRequests(cause: Error, hasTriedAll: boolean): void {
    const { urls, timeout } = this.#settings;
    const patience = timeout ?? (this.#hasOpened ? RESTART_PATIENCE_SECONDS : SHORT_PATIENCE_SECONDS);
    const advice = this.#hasOpened
      ? "The call may or may not have applied."
      : 'Start one with "pawl serve", or set PAWL_URL.';
    const reason = cause.message || (cause as NodeJS.ErrnoException).code;
    const message = `No Pawl server answered at ${urls.join(", ")} for ${patience} s (${reason}). ${advice}`;
    const isFinal = (cause instanceof ExternalZenatonError || this.#trustsNone) && !this.#listener;
    const isTelling = isFinal || retryAfterMs(cause) > 0;
    const error = isTelling ? (cause as ZenatonError) : new ZenatonError(message, { cause });
    const seconds = patience - this.#retryAfter / 1000;
    for (const [r, request] of this.#requests) {
      const mayGoOn = this.#mayRepeat(request, seconds) || (!hasTriedAll && request.persistence !== "once");
      if (isFinal || !mayGoOn) this.#settle(r, error);
    }
  }
}
