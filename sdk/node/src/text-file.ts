const UTF16_BY_MARK: Partial<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

/** UTF-8, or UTF-16 with a byte order mark, as PowerShell's `>` writes it. */
export function decodeText(bytes: Buffer): string {
  return new TextDecoder(UTF16_BY_MARK[bytes.toString("hex", 0, 2)]).decode(bytes);
}
