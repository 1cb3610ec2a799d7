import { readFileSync } from "node:fs";
import { parse } from "dotenv";
import { decodeText } from "../text-file";

/** Reads a dotenv file. */
export function readEnvFile(path: string): Record<string, string> {
  const text = decodeText(readFileSync(path));
  if (text.includes("\0")) throw new Error(`${path} has NUL bytes. Save it as UTF-8`);
  return parse(text);
}
