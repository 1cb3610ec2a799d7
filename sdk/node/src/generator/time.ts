// `duration` and `datetime` describe a time. The server works it out, when a wait is given one.
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { checkCount, checkTimeOfDay, checkZone } from "../jobs/wait";

export type Move = [method: string, argument: number | string];

/** In the order in which they apply. */
const UNITS = ["seconds", "minutes", "hours", "days", "weeks", "months", "years"] as const;
const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] as const;
const ELAPSED: Partial<Record<string, number>> = { seconds: 1, minutes: 60, hours: 3600 };
const ELAPSED_IN_UTC: typeof ELAPSED = { ...ELAPSED, days: 86_400, weeks: 604_800 };

type Unit = (typeof UNITS)[number];

function checkInteger(method: string, value: unknown): number {
  if (Number.isInteger(value)) return value as number;
  throw new InvalidArgumentError(`The argument of ${method}() must be an integer`);
}

/** Each method changes the builder, and replaces what an earlier call of it gave. */
abstract class Builder {
  readonly #amounts = new Map<Unit, number>();
  readonly #defaultZone: string;
  #zone: string | undefined;

  /** @internal */
  constructor(defaultZone: string) {
    this.#defaultZone = defaultZone;
  }

  /** @internal As the server takes them. */
  get moves(): Move[] {
    return UNITS.flatMap((unit): Move[] =>
      this.#amounts.has(unit) ? [[unit, this.#amounts.get(unit) as number]] : [],
    );
  }

  /** @internal Its own zone, or else that of the wait, or else the default. */
  zoneIn(ofWait?: string): string {
    return this.#zone ?? ofWait ?? this.#defaultZone;
  }

  timezone(name: string): this {
    this.#zone = checkZone(name);
    return this;
  }

  seconds(count: number): this {
    return this.#set("seconds", count);
  }

  minutes(count: number): this {
    return this.#set("minutes", count);
  }

  hours(count: number): this {
    return this.#set("hours", count);
  }

  days(count: number): this {
    return this.#set("days", count);
  }

  weeks(count: number): this {
    return this.#set("weeks", count);
  }

  months(count: number): this {
    return this.#set("months", count);
  }

  years(count: number): this {
    return this.#set("years", count);
  }

  /** Seconds for a duration, and a Unix time for a datetime. It throws if that depends on the calendar. */
  get(definition?: number | this, baseDate?: Date | number | string): number;
  get(definition: null): null;
  get(definition: unknown = this, baseDate: Date | number | string = Date.now()): number | null {
    if (definition instanceof Builder) return definition.evaluate(new Date(baseDate));
    return definition === null ? null : checkInteger("get", definition);
  }

  /** @internal */
  protected evaluate(_base: Date): number {
    const lengths = this.zoneIn() === "UTC" ? ELAPSED_IN_UTC : ELAPSED;
    let seconds = 0;
    for (const [method, count] of this.moves) {
      const length = lengths[method];
      if (length === undefined)
        throw new ExternalZenatonError(
          `get() cannot work out ${method}(): the server does, when this.wait is given it`,
        );
      seconds += length * (count as number);
    }
    return seconds;
  }

  #set(unit: Unit, count: unknown): this {
    this.#amounts.set(unit, checkInteger(unit, count));
    return this;
  }
}

export class Duration extends Builder {
  /** Keeps a DateTime from passing for one. */
  declare readonly timestamp?: never;
}

/** The order of the calls does not matter: first the duration applies, then the day, then the time of day. */
export class DateTime extends Builder {
  #timestamp: number | undefined;
  #dayOfMonth: Move | undefined;
  #weekday: Move | undefined;
  #at: Move | undefined;

  /** @internal */
  override get moves(): Move[] {
    if (this.#timestamp !== undefined) return [["timestamp", this.#timestamp]];
    return [...super.moves, this.#dayOfMonth ?? this.#weekday, this.#at].filter((move) => move !== undefined);
  }

  /** A Unix time in seconds, which overrides all else. */
  timestamp(seconds: number): this {
    this.#timestamp = checkInteger("timestamp", seconds);
    return this;
  }

  /** A time of day, "H[:M[:S]]". */
  at(time: string): this {
    this.#at = ["at", checkTimeOfDay(time)];
    return this;
  }

  /** It overrides a weekday. */
  dayOfMonth(day: number): this {
    this.#dayOfMonth = ["dayOfMonth", checkCount("dayOfMonth", checkInteger("dayOfMonth", day), 31)];
    return this;
  }

  /** The n-th Monday, counting today. */
  monday(n = 1): this {
    return this.#on("monday", n);
  }

  tuesday(n = 1): this {
    return this.#on("tuesday", n);
  }

  wednesday(n = 1): this {
    return this.#on("wednesday", n);
  }

  thursday(n = 1): this {
    return this.#on("thursday", n);
  }

  friday(n = 1): this {
    return this.#on("friday", n);
  }

  saturday(n = 1): this {
    return this.#on("saturday", n);
  }

  sunday(n = 1): this {
    return this.#on("sunday", n);
  }

  /** @internal */
  protected override evaluate(base: Date): number {
    return this.#timestamp ?? Math.floor(base.getTime() / 1000) + super.evaluate(base);
  }

  #on(weekday: string, count: unknown): this {
    this.#weekday = [weekday, checkCount(weekday, checkInteger(weekday, count))];
    return this;
  }
}

/** Each method begins a new builder. */
type Entrance<Built> = Built & {
  setDefaultTimezone(name: string): void;
  getDefaultTimezone(): string;
};

function entrance<Built extends Builder>(Class: new (zone: string) => Built, methods: readonly (keyof Built)[]) {
  let zone = "UTC";
  const begin =
    (method: keyof Built) =>
    (...args: unknown[]) => {
      const built = new Class(zone);
      return Reflect.apply(built[method] as () => unknown, built, args) as unknown;
    };
  return {
    ...Object.fromEntries(methods.map((method) => [method, begin(method)])),
    setDefaultTimezone: (name: string) => void (zone = checkZone(name)),
    getDefaultTimezone: () => zone,
  } as Entrance<Built>;
}

const COMMON = [...UNITS, "timezone", "get"] as const;

export const duration: Entrance<Duration> = entrance(Duration, COMMON);
export const datetime: Entrance<DateTime> = entrance(DateTime, [
  ...COMMON,
  ...WEEKDAYS,
  "timestamp",
  "at",
  "dayOfMonth",
]);
