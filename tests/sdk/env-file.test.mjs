import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { readEnvFile } from "../../sdk/node/dist/env-file.js";

test("an --env file is decoded by its byte order mark", (t) => {
  const directory = mkdtempSync(join(tmpdir(), "pawl-env-"));
  t.after(() => rmSync(directory, { recursive: true }));
  const read = (bytes) => {
    writeFileSync(join(directory, ".env"), bytes);
    return readEnvFile(join(directory, ".env"));
  };
  const text = "PAWL_NAMESPACE=shop\r\nCITY=Zürich\r\n";
  const utf16 = () => Buffer.from(`\ufeff${text}`, "utf16le");
  for (const bytes of [text, `\ufeff${text}`, utf16(), utf16().swap16()]) {
    assert.deepEqual(read(bytes), { PAWL_NAMESPACE: "shop", CITY: "Zürich" });
  }
  assert.throws(() => read(Buffer.from(text, "utf16le")), /has NUL bytes/);
});
