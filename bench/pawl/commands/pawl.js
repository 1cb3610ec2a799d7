// Runs the command line.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readText } from "../../lib/kit.js";
import { SERVER } from "../processes.js";

const KEPT_BYTES = 2 ** 20;

/** Gives a function that runs `pawl` with the words of a line and then `more`. An export is counted, and not kept. */
export const createPawl =
  (dir, url, token = "") =>
  async (line, ...more) => {
    const env = { ...process.env, PAWL_URL: url, PAWL_TOKEN: token };
    const began = performance.now();
    const child = spawn(SERVER, [...line.split(" "), ...more], { cwd: dir, env, stdio: ["ignore", "pipe", "pipe"] });
    let [text, lines] = ["", 0];
    child.stdout.on("data", (chunk) => {
      if (text.length < KEPT_BYTES) text += chunk;
      for (let at = -1; (at = chunk.indexOf(10, at + 1)) >= 0;) lines++;
    });
    const [problem, [code]] = await Promise.all([readText(child.stderr), once(child, "close")]);
    if (code !== 0)
      throw new Error(`pawl ${line} ${more.join(" ")} exited with ${code}: ${problem}${text.slice(0, 500)}`);
    return { text, lines, ms: performance.now() - began };
  };
