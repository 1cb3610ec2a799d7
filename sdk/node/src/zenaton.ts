// The parts of Zenaton's API that Pawl's own has no need for.
import { instance } from "./client/handle";
import { configure } from "./client/session";
import { zenatonNamespace } from "./connection/settings";
import type { Job } from "./jobs/job";
import { Parallel } from "./jobs/parallel";
import { Task } from "./jobs/task";
import { Workflow } from "./jobs/workflow";
import { rejecting } from "./promises";
import { decode } from "./values/decode";
import { encode } from "./values/encode";
import { VERSION } from "./version";

export class Client {
  constructor(appId?: string, apiToken?: string, appEnv?: string) {
    Client.init(appId, apiToken, appEnv);
  }

  /** Selects the namespace `appId.appEnv` for this process. Zenaton's token means nothing to Pawl and is not sent. */
  static init(appId?: string, _apiToken?: string, appEnv?: string): void {
    const namespace = zenatonNamespace(appId, appEnv);
    if (namespace) configure({ namespace });
  }

  sendEventByInstanceId(id: string, name: string, data?: unknown): Promise<void> {
    return rejecting(() => instance(id).send(name, data));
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
