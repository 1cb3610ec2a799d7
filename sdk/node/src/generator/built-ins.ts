// The tasks through which a workflow does what the server has no command for.
import { setSchedule } from "../client/schedules";
import { currentSession } from "../client/session";
import { ExternalZenatonError } from "../errors";
import { taskContext } from "../jobs/context";
import { tasks, type TaskEntry } from "../jobs/registry";
import { Task } from "../jobs/task";
import type { Order } from "./calls";
import { carryOut } from "./selection";

export const SELECT = "pawl:select";
export const SCHEDULE = "pawl:schedule";

function define(name: string, handle: (input: never) => Promise<unknown>): void {
  Task(name, {
    retry: { attempts: Infinity, cap: 30 },
    onErrorRetryDelay: (error) => (error instanceof ExternalZenatonError ? false : null),
    handle,
  });
  tasks.set(name, { ...(tasks.get(name) as TaskEntry), isBuiltIn: true });
}

export function defineBuiltIns(): void {
  if (tasks.has(SELECT)) return;
  define(SELECT, (order: Order) => carryOut(currentSession(), order, taskContext().idempotencyKey));
  define(SCHEDULE, async ({ schedule }: { schedule: string }) => ({ name: (await setSchedule(schedule)).name }));
}
