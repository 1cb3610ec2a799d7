/** The agent's own lines go to stderr, which leaves stdout to users' code. */
export function say(line: string): void {
  process.stderr.write(`pawl-agent: ${line}\n`);
}
