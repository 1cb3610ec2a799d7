import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** Starts the Chromium that is on PATH, headless. */
export function launchChromium() {
  const paths = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const executablePath = paths.find((path) => existsSync(path));
  if (!executablePath) throw new Error(`None of ${NAMES.join(", ")} is on PATH. Run scripts/install-deps.sh test.`);
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
