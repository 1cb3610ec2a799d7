// Finds the instances that a selection means, and acts on each.
import { isInstanceId } from "../client/handle";
import { filter, storedMatches } from "../client/search";
import { newCommandId, type Session } from "../client/session";
import type { Message } from "../connection/protocol";
import type { ZenatonError } from "../errors";
import { forEachAtOnce } from "../promises";
import { Semaphore } from "../semaphore";
import type { Order, Selector } from "./calls";
import { versioner } from "./versions";

const AT_ONCE = 64;
/** Each takes a socket, and a program may select in a loop that awaits nothing. */
const searches = new Semaphore(16);

/** The instance's id, if that is all there is to the selector. It then needs no search. */
export function plainId({ workflow, tag, id }: Selector): string | undefined {
  return workflow === undefined && tag === undefined && isInstanceId(id) ? id : undefined;
}

function filterOf({ workflow, tag, id }: Selector): string {
  const tests = ['state in ("running", "stuck", "paused")'];
  // One that was started by a version's own name has that as its workflow.
  if (workflow !== undefined)
    tests.push(filter`workflow = ${workflow} or version = ${workflow} or workflow starts with ${`${workflow}_v`}`);
  // What the async API calls an id was the same thing to Zenaton, and is the key here.
  if (tag !== undefined) tests.push(filter`attributes.tag = ${tag} or key = ${tag}`);
  if (id !== undefined) tests.push(isInstanceId(id) ? filter`id = ${id}` : filter`key = ${id}`);
  return tests.map((test) => `(${test})`).join(" and ");
}

/** All are found before any is touched, so that what the action itself starts is left alone. */
async function matches({ settings }: Session, selector: Selector): Promise<string[]> {
  const wanted = selector.workflow;
  const ids = [];
  await searches.enter();
  try {
    for await (const page of storedMatches(settings, filterOf(selector))) {
      for (const { id, workflow, version } of page)
        if (!wanted || [workflow, version, versioner(workflow).canonical].includes(wanted)) ids.push(id);
    }
  } finally {
    searches.leave();
  }
  return ids;
}

/** Gives how many instances it has reached. Done again with the same `callId`, it reaches none of them twice. */
export async function carryOut(session: Session, order: Order, callId = newCommandId()): Promise<number> {
  const { action, event, data } = order;
  const only = plainId(order);
  const ids = only ? [only] : await matches(session, order);
  let reached = 0;
  let failure: Error | undefined;
  await forEachAtOnce(ids.values(), Math.min(ids.length, AT_ONCE), async (id) => {
    const request: Message =
      action === "send" ? ["send", 0, callId, null, id, event, data] : ["control", 0, callId, null, id, action];
    try {
      if (await session.call(request, (reply) => !Array.isArray(reply) || reply[0] === "accepted")) reached++;
    } catch (error) {
      const { code, status } = error as ZenatonError;
      if (code === "finished" || code === "not-found") return;
      // One instance's refusal, as for a full inbox, does not keep the action from the others.
      if (status === undefined || status >= 500) throw error;
      failure ??= error as Error;
    }
  });
  if (failure) throw failure;
  return reached;
}
