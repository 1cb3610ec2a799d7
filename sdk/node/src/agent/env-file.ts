import { readFileSync } from "node:fs";
import { parse } from "dotenv";

const UTF16_BY_MARK: Partial<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

/** Reads a dotenv file: UTF-8, or UTF-16 with a byte order mark, as PowerShell's `>` writes it. */
export function readEnvFile(path: string): Record<string, string> {
  const bytes = readFileSync(path);
  const text = new TextDecoder(UTF16_BY_MARK[bytes.toString("hex", 0, 2)]).decode(bytes);
  if (text.includes("\0")) throw new Error(`${path} has NUL bytes. Save it as UTF-8`);
  return parse(text);
}
