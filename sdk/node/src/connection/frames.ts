import { Packr } from "msgpackr";
import { MIB } from "../limits";
import type { Message, ServerMessage } from "./protocol";

export const MAX_INCOMING_BYTES = 256 * MIB;
const MAX_FRAME_BYTES = 128 * MIB;
const MAX_FRAME_VALUES = 4_000_000;
/** No MessagePack header or number is longer. */
const BYTES_PER_VALUE = 9;
/** A frame is cut at this weight, which is far inside both limits. */
const FRAME_WEIGHT = 4 * MIB;

export const frameLimits = () => `${MAX_FRAME_BYTES / MIB} MiB or ${MAX_FRAME_VALUES.toLocaleString("en-US")} fields`;

const packr = new Packr({ useRecords: false, encodeUndefinedAsNil: true, int64AsType: "number" });

export function unpackFrame(frame: Buffer): ServerMessage[] {
  return packr.unpack(frame) as ServerMessage[];
}

/** A quick estimate of a message's size. */
export function weigh(fields: unknown[]): number {
  let weight = fields.length * BYTES_PER_VALUE;
  for (const field of fields) {
    if (typeof field === "string") weight += field.length;
    else if (Array.isArray(field)) weight += weigh(field);
  }
  return weight;
}

function sum(value: unknown, measure: (value: unknown) => number): number {
  let total = measure(value);
  if (typeof value !== "object" || value === null) return total;
  for (const member of Array.isArray(value) ? value : Object.entries(value).flat()) total += sum(member, measure);
  return total;
}

/** Whether the server takes a frame that holds only this message. */
export function fitsInFrame(message: Message): boolean {
  if (weigh(message) < FRAME_WEIGHT) return true;
  const bytes = (value: unknown) => BYTES_PER_VALUE + (typeof value === "string" ? Buffer.byteLength(value) : 0);
  return sum(message, () => 1) < MAX_FRAME_VALUES && sum(message, bytes) < MAX_FRAME_BYTES;
}

/** Collects messages into as few frames as the limits allow. A message may be changed until it is taken. */
export class Outbox {
  #frames: Message[][] = [];
  #weight = 0;

  add(message: Message, weight: number): void {
    const last = this.#frames[this.#frames.length - 1];
    if (last && this.#weight + weight <= FRAME_WEIGHT) {
      last.push(message);
      this.#weight += weight;
    } else {
      this.#frames.push([message]);
      this.#weight = weight;
    }
  }

  take(): Buffer[] {
    const frames = this.#frames;
    this.clear();
    return frames.map((frame) => packr.pack(frame));
  }

  clear(): void {
    this.#frames = [];
  }
}
