import { callingWorkflow } from "../scope";

type Write = (...args: unknown[]) => boolean;

/**
 * Keeps stdout for the report, and gives the function that prints there. From now on, what workflows print is
 * dropped, and what other code prints goes to stderr.
 */
export function reserveStdout(): (text: string) => Promise<void> {
  const toStdout = process.stdout.write.bind(process.stdout);
  const toStderr = process.stderr.write.bind(process.stderr) as Write;
  const divert: Write = (...args) => {
    if (!callingWorkflow()) return toStderr(...args);
    const done = args.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
  process.stdout.write = process.stderr.write = divert;
  return (text) => new Promise((resolve) => toStdout(`${text}\n`, () => resolve()));
}
