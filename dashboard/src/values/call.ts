// The form that holds the input of a job with `init` or several arguments. People see only what is inside it.
import { TypedJson } from "../api/json";

export type Part = "data" | "arguments";

/** The parts of such an input that say something, or undefined for any other value. */
export function partsOf(value: unknown): [Part, unknown][] | undefined {
  const { $pawl, data, arguments: list, keywords } = Object(value) as Record<string, unknown>;
  // One with keyword arguments is shown and edited whole, so that none of them is lost.
  if ($pawl !== "call" || !Array.isArray(list) || keywords !== undefined) return undefined;
  const parts: [Part, unknown][] = data === undefined ? [] : [["data", data]];
  return data !== undefined && list.length === 0 ? parts : [...parts, ["arguments", list]];
}

/** What to show of a value, and its name if that is only a part. */
export function unwrap(value: unknown): { shown: unknown; part?: Part } {
  const parts = partsOf(value);
  if (!parts) return { shown: value };
  const [part, shown] = parts[0]!;
  return parts.length === 1 ? { shown, part } : { shown: Object.fromEntries(parts) };
}

/** Puts edited parts back. Data goes first, since the arguments may refer to its objects. */
export function wrap(data?: TypedJson, list?: TypedJson): TypedJson {
  if (list && !list.text.trim().startsWith("[")) throw new Error('The arguments must be a list, such as [1, "a"].');
  const members = ['"$pawl":"call"', data && `"data":${data.text}`, `"arguments":${list?.text ?? "[]"}`];
  return new TypedJson(`{${members.filter(Boolean).join(",")}}`, "input");
}
