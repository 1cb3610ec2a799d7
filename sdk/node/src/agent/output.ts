export const ownLine = (line: string) => `pawl-agent: ${line}\n`;

/** The agent's own lines go to stderr, which leaves stdout to users' code. */
export function say(line: string): void {
  process.stderr.write(ownLine(line));
}

export const figure = (n: number) => n.toLocaleString("en-US");

export const count = (n: number, noun: string) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;
