import { randomBytes } from "node:crypto";
import { Connection, type Persistence } from "../connection/connection";
import type { Message } from "../connection/protocol";
import { type Choices, type ClientOptions, resolveSettings, type Settings } from "../connection/settings";
import { ZenatonError } from "../errors";
import { MIB } from "../limits";

const MAX_BACKLOG = 256 * MIB;

let commandPrefix: string | undefined;
let commandCount = 0;

export function newCommandId(): string {
  commandPrefix ??= randomBytes(12).toString("base64url");
  return commandPrefix + String(++commandCount);
}

/** A client's calls to one namespace of one server or cluster. */
export class Session {
  readonly #connection: Connection;

  constructor(
    readonly settings: Settings,
    connection = new Connection(settings),
  ) {
    this.#connection = connection;
  }

  get isIdle(): boolean {
    return this.#connection.backlog === 0;
  }

  /** For work that goes around the connection. A test kit lets no time pass until it is done. */
  hold<T>(work: Promise<T>): Promise<T> {
    return work;
  }

  /** Resolves to what `read` makes of the reply. */
  call<T>(message: Message, read: (result: unknown) => T, persistence: Persistence = "limited"): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#connection.backlog > MAX_BACKLOG) {
        const limit = `${MAX_BACKLOG / MIB} MiB`;
        throw new ZenatonError(`Calls of over ${limit} are waiting for the server. Await some before making more.`);
      }
      this.#connection.request(message, persistence, (error, result) => {
        try {
          if (error) throw error;
          resolve(read(result));
        } catch (failure) {
          reject(failure as Error);
        }
      });
    });
  }
}

let options: Choices = {};
let current: Session | undefined;
/** The test kit's say in where calls go. It comes before all settings. */
let detour: (() => Session | undefined) | undefined;
const sessions = new Map<string, Session>();

/** Sets where this process's calls go from now on. What is left out stays as it was. */
export function configure(changes: ClientOptions): void {
  options = { ...options, ...changes };
  current = undefined;
}

/** @internal */
export function useZenatonToken(zenatonToken: string): void {
  options = { ...options, zenatonToken };
  current = undefined;
}

/** @internal */
export function setDetour(choose: () => Session | undefined): void {
  detour = choose;
}

/** @internal See Session's `hold`. */
export function held<T>(work: Promise<T>): Promise<T> {
  return detour?.()?.hold(work) ?? work;
}

/** The environment is read at the first call and not on load, so that a program may load its .env file in between. */
export function currentSession(): Session {
  return detour?.() ?? (current ??= sessionWith(resolveSettings(options)));
}

/** The process's own servers, in another namespace, or with another token of Zenaton's. */
export function sessionIn(namespace: string, zenatonToken = options.zenatonToken): Session {
  const session = currentSession();
  return (session.settings.namespace === namespace && zenatonToken === options.zenatonToken) || detour?.()
    ? session
    : sessionWith(resolveSettings({ ...options, namespace, zenatonToken }));
}

function sessionWith(settings: Settings): Session {
  const identity = JSON.stringify(settings);
  const session = sessions.get(identity) ?? new Session(settings);
  sessions.set(identity, session);
  return session;
}
