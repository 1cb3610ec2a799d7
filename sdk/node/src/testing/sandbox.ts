// The process of `pawl sandbox`. It ends when this one does, since its input closes then.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { ExternalZenatonError } from "../errors";

const COMPLAINT_LENGTH = 16_384;

export interface Sandbox {
  readonly url: string;
  /** Resolves to what it has written to standard error. */
  readonly ended: Promise<string>;
  /** Rejects if it does not end well. */
  stop(): Promise<void>;
}

export async function startSandbox(binary: string, args: string[]): Promise<Sandbox> {
  const child = spawn(binary, ["sandbox", ...args]);
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])];
  let complaint = "";
  child.stdin.on("error", () => undefined);
  child.stderr
    .setEncoding("utf8")
    .on("data", (text: string) => (complaint = (complaint + text).slice(-COMPLAINT_LENGTH)));
  const ended = new Promise<string>((resolve) => {
    child.on("close", (status, signal) => resolve(complaint.trim() || (signal ?? `status ${status}`)));
  });
  const url = await new Promise<string>((resolve, reject) => {
    const refuse = (message: string) => reject(new ExternalZenatonError(message));
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const found = /listening on (http:\S+)\n/.exec((output += text));
      if (found) resolve(found[1] as string);
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) =>
      refuse(`The test kit cannot run "${binary}" (${code}). Put pawl on the PATH, set PAWL_BIN, or pass { binary }.`),
    );
    void ended.then((why) => refuse(`"${binary} sandbox" did not start: ${why}`));
  });
  for (const handle of handles) handle.unref();
  return {
    url,
    ended,
    async stop() {
      if (child.exitCode !== null || child.signalCode !== null) return;
      child.ref();
      (child.stderr as Socket).ref();
      (child.stdout as Socket).ref();
      child.stdin.end();
      const why = await ended;
      if (child.exitCode !== 0) throw new ExternalZenatonError(`The sandbox did not end well: ${why}`);
    },
  };
}
