import { InvalidArgumentError } from "../errors";

const MILLISECONDS = {
  milliseconds: 1,
  seconds: 1000,
  minutes: 60_000,
  hours: 3_600_000,
  days: 86_400_000,
  weeks: 604_800_000,
};

/** Seconds, or a sum such as `{ days: 1, hours: 12 }`. A day is 24 hours. */
export type Span = number | Partial<Record<keyof typeof MILLISECONDS, number>>;

export type Moment = Date | string | number;

const isAmount = (amount: unknown): amount is number => Number.isFinite(amount) && (amount as number) >= 0;

/** @internal */
export function lengthOf(span: Span): number {
  const parts = Object.entries(typeof span === "number" ? { seconds: span } : (Object(span) as object));
  if (parts.length === 0 || !parts.every(([unit, amount]) => Object.hasOwn(MILLISECONDS, unit) && isAmount(amount))) {
    const units = Object.keys(MILLISECONDS).join(", ");
    throw new InvalidArgumentError(`A span is seconds from 0, or an object with any of ${units}`);
  }
  return Math.round(parts.reduce((sum, [unit, amount]) => sum + amount * MILLISECONDS[unit as "days"], 0));
}

/** @internal */
export function timeOf(moment: Moment): number {
  const time = moment === null ? NaN : new Date(moment).getTime();
  if (!Number.isNaN(time)) return time;
  throw new InvalidArgumentError(`A time is a Date, milliseconds since 1970, or text like 2030-01-31T08:00:00Z`);
}
