// A value on one line, for reading. docs/values.md lists the tagged forms.
import { count, dateTime } from "../format";
import { unwrap } from "./call";

const PREVIEW_LENGTH = 200;
const SHOWN_AS_WRITTEN = /^(BigInt|number|URL|Decimal|Duration|Plain(Date|Time|DateTime))$/;
const BYTES = /^(Buffer|ArrayBuffer|DataView|\w+\d(Clamped)?Array)$/;

/** Stops once `room` characters are written, so a large or deep value costs no more than a small one. */
function listed<Item>(items: Item[], room: number, write: (item: Item, room: number) => string): string {
  let text = "";
  for (const item of items) {
    if (text) text += ", ";
    if (text.length >= room) return `${text}…`;
    text += write(item, room - text.length - 1);
  }
  return text;
}

function pairs(items: unknown[], room: number): string {
  const pair = (item: unknown, left: number) =>
    Array.isArray(item) && item.length === 2
      ? `${written(item[0], left)}: ${written(item[1], left)}`
      : written(item, left);
  return `{${listed(items, room, pair)}}`;
}

function fromText(tag: string, text: string): string | undefined {
  if (SHOWN_AS_WRITTEN.test(tag)) return text;
  if (tag === "Date" && !Number.isNaN(Date.parse(text))) return dateTime(Date.parse(text));
  if (BYTES.test(tag)) return `<${count(Math.floor((text.replaceAll("=", "").length * 3) / 4), "byte")}>`;
  return undefined;
}

/** Undefined if the form is unknown or malformed. */
function tagged(tag: string, value: unknown, room: number): string | undefined {
  if (tag === "undefined") return tag;
  if (tag === "ref") return "<as before>";
  if (tag === "shared" && value !== undefined && room > 0) return written(value, room - 1);
  if (typeof value === "string") return fromText(tag, value);
  if (Array.isArray(value)) {
    if (tag === "Set") return `Set ${written(value, room)}`;
    if (tag === "Map") return `Map ${pairs(value, room)}`;
    if (tag === "object") return pairs(value, room);
    if (tag === "RegExp" && value.every((part) => typeof part === "string")) return `/${value.join("/")}`;
  }
  if (tag === "Date" && value === null) return "Invalid Date";
  const { name, message } = Object(value) as Record<string, unknown>;
  const isError = tag.endsWith("Error") && typeof name === "string" && typeof message === "string";
  return isError ? `${name}: ${message}` : undefined;
}

function written(value: unknown, room: number): string {
  if (typeof value !== "object" || value === null || JSON.isRawJSON?.(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${listed(value, room, written)}]`;
  const form = value as Record<string, unknown>;
  const text = typeof form.$pawl === "string" ? tagged(form.$pawl, form.value, room) : undefined;
  return text ?? pairs(Object.entries(form), room);
}

export function preview(value: unknown, length = PREVIEW_LENGTH): string {
  if (value === undefined) return "";
  const { shown, part } = unwrap(value);
  const text = part === "arguments" ? listed(shown as unknown[], length, written) : written(shown, length);
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
