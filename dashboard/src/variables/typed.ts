// Typed values, to and from the text of a field. Numbers are sent as text, so that a Long keeps all of its digits.
import type { TypedValue } from "../api/camunda";
import { TypedJson } from "../api/json";
import { dateTime, localTime } from "../format";

/** Those that can be typed in. */
export const TYPES = [
  "String",
  "Boolean",
  "Integer",
  "Long",
  "Short",
  "Double",
  "Date",
  "Object",
  "Json",
  "Xml",
  "Null",
];
export const DOCUMENTS = ["Object", "Json", "Xml"];

const JSON_FORMAT = "application/json";

export function textOf({ type, value }: TypedValue): string {
  if (value === null) return "";
  if (typeof value !== "string") return JSON.stringify(value);
  return type === "Date" ? localTime(new Date(value)) : value;
}

/** For reading. */
export function wordsOf(typed: TypedValue): string {
  const { type, value, valueInfo } = typed;
  if (type === "File") return String(valueInfo?.filename);
  if (value === null) return "null";
  if (type === "Bytes") return "Binary data";
  return type === "Date" ? dateTime(Date.parse(value as string)) : textOf(typed) || '""';
}

/** An Object keeps the class and format of the value that it replaces. */
function objectInfo(text: string, what: string, before?: TypedValue) {
  const own = before?.type === "Object" ? before.valueInfo : undefined;
  if (own && own.serializationDataFormat !== JSON_FORMAT) return own;
  const isList = new TypedJson(text, what).text.trimStart().startsWith("[");
  const objectTypeName = isList ? "java.util.ArrayList" : "java.util.LinkedHashMap";
  const isSameShape = isList === String(before?.value).trimStart().startsWith("[");
  return own && isSameShape ? own : { serializationDataFormat: JSON_FORMAT, objectTypeName };
}

/** No text is null, except as a String. */
export function typedFrom(name: string, type: string, text: string, before?: TypedValue): TypedValue {
  const what = `value of ${name}`;
  if (type === "String") return { type, value: text };
  if (type === "Null" || text.trim() === "") return { type: type === "Object" ? "Null" : type, value: null };
  if (type === "Boolean") return { type, value: text === "true" };
  if (type === "Date") return { type, value: new Date(text).toISOString().replace("Z", "+0000") };
  if (type === "Object") return { type, value: text, valueInfo: objectInfo(text, what, before) };
  return { type, value: type === "Json" ? new TypedJson(text, what).text : text.trim() };
}
