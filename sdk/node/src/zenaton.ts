// The parts of Zenaton's API that Pawl's own has no need for.
import { instance } from "./client/handle";
import { configure, currentSession, sessionIn, useZenatonToken } from "./client/session";
import { zenatonNamespace } from "./connection/settings";
import { ExternalZenatonError, InvalidArgumentError } from "./errors";
import { refuseConnector } from "./generator/calls";
import { type ClientCalls, clientCalls } from "./generator/requests";
import type { Job } from "./jobs/job";
import { Parallel } from "./jobs/parallel";
import { Task } from "./jobs/task";
import { Workflow } from "./jobs/workflow";
import { rejecting } from "./promises";
import { decode } from "./values/decode";
import { encode } from "./values/encode";
import { VERSION } from "./version";

const clients = new Map<string, Client>();

export class Client {
  /** The generator API's calls, in this client's namespace. They work when destructured. */
  readonly run: ClientCalls["run"];
  readonly select: ClientCalls["select"];
  readonly schedule: ClientCalls["schedule"];

  /** A client with no name, or the first one, also selects the process's namespace. */
  constructor(
    readonly appId?: string,
    apiToken?: string,
    readonly appEnv?: string,
    readonly name = "",
  ) {
    if (name && clients.has(name)) throw new InvalidArgumentError(`A client named "${name}" exists already`);
    if (!name || clients.size === 0) Client.init(appId, apiToken, appEnv);
    clients.set(name, this);
    const namespace = zenatonNamespace(appId, appEnv);
    const calls = clientCalls(namespace ? () => sessionIn(namespace, apiToken || undefined) : currentSession);
    this.run = calls.run;
    this.select = calls.select;
    this.schedule = calls.schedule;
  }

  /** Of several with no name, the latest. */
  static get(name = ""): Client | undefined {
    return clients.get(name);
  }

  static all(): Client[] {
    return [...clients.values()];
  }

  /** Selects the namespace `appId.appEnv` for this process. The token is sent unless there is a `PAWL_TOKEN`. */
  static init(appId?: string, apiToken?: string, appEnv?: string): void {
    const namespace = zenatonNamespace(appId, appEnv);
    if (namespace) configure({ namespace });
    if (apiToken) useZenatonToken(apiToken);
  }

  sendEventByInstanceId(id: string, name: string, data?: unknown): Promise<void> {
    return rejecting(() => instance(id).send(name, data));
  }

  connector(service: string, _id?: string): never {
    refuseConnector(service);
  }
}

export class Engine {
  execute(jobs: readonly Job[]): Promise<unknown[]> {
    return rejecting(() => Parallel(jobs).execute());
  }

  dispatch(jobs: readonly Job[]): Promise<unknown[]> {
    return rejecting(() => Parallel(jobs).dispatch());
  }
}

export const serializer = {
  encode: (value: unknown): string => encode(value, "the value") ?? '{"$pawl":"undefined"}',
  decode: (text: string): unknown => decode(text),
};

export const infos = { appVersion: VERSION, codePath: "async" };
export const taskManager = { getClass: (name: string) => Task(name) };
export const workflowManager = { getClass: (name: string) => Workflow(name) };

function refuseSync(): never {
  throw new ExternalZenatonError(
    "Zenaton's sync API, from before 0.5, is not supported. Move the code to its async API",
  );
}

/** Its steps gave their results with no `await`, which a function that stays alive cannot do. */
export const sync = {
  Client,
  Engine,
  serializer,
  taskManager,
  workflowManager,
  Task: refuseSync,
  Workflow: refuseSync,
  Version: refuseSync,
  Wait: refuseSync,
  Parallel: refuseSync,
};
