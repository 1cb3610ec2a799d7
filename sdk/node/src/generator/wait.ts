// `this.wait`
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { checkEvents, checkZone, type WaitEvent } from "../jobs/wait";
import { callingWorkflow } from "../scope";
import type { Execution } from "../workflow/execution";
import { argumentsIn } from "./calls";
import { type Step, waitStep } from "./steps";
import { DateTime, Duration, type Move } from "./time";

/** `Outcome` is what an event gives. A time that runs out gives null. */
export interface Waits<Outcome> {
  /** One name, or several of which any will do. */
  event<Data extends unknown[] = unknown[]>(name: string | readonly string[]): Waits<[name: string, ...data: Data]>;
  /** For a duration or a datetime that has no zone of its own. */
  timezone(name: string): Waits<Outcome>;
  for(seconds: number | Duration): Step<Outcome | null>;
  until(unixTime: number | DateTime): Step<Outcome | null>;
  forever(): Step<Outcome>;
}

function readEvent(outcome: unknown): unknown {
  const event = outcome as WaitEvent | null;
  return event && [event.name, ...argumentsIn(event.data)];
}

export function waits<Outcome>(events?: string[], zone?: string): Waits<Outcome> {
  function wait(time?: Move[], options: { zone: string } | null = null): Step<never> {
    const execution = callingWorkflow() as Execution;
    const description = JSON.stringify({ events, time });
    const begin = () =>
      events
        ? execution.waitForEvent(description, options)
        : execution.perform(["wait", null, null, description, null, options]);
    return waitStep(begin, readEvent) as Step<never>;
  }
  // No moves at all would mean no limit.
  const waitBy = (time: Duration | DateTime) =>
    wait(time.moves.length > 0 ? time.moves : [["seconds", 0]], { zone: time.zoneIn(zone) });
  const builder = {
    event: (names: unknown) => waits<never>(checkEvents(names), zone),
    timezone: (name: string) => waits<Outcome>(events, checkZone(name)),
    for(time: unknown) {
      if (time instanceof Duration) return waitBy(time);
      if (Number.isInteger(time)) return wait([["seconds", time as number]]);
      throw new InvalidArgumentError("wait.for() takes a whole number of seconds, or a duration");
    },
    until(time: unknown) {
      if (time instanceof DateTime) return waitBy(time);
      if (Number.isInteger(time)) return wait([["timestamp", time as number]]);
      throw new InvalidArgumentError("wait.until() takes a Unix time in whole seconds, or a datetime");
    },
    forever: () => wait(),
    then() {
      throw new ExternalZenatonError("A wait must end with for(), until() or forever() before it is yielded");
    },
  };
  return builder;
}
