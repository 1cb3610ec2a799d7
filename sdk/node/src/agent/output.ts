/** All but tabs and line ends, and those that turn the text's direction. */
const CONTROLS = /(?!\r?\n|\t)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;

export const OWN_PREFIX = "pawl-agent: ";

/** Errors quote users' data, which must not steer the terminal. */
export const ownLine = (line: string) => `${OWN_PREFIX}${line.replace(CONTROLS, escaped)}\n`;

let saysOnlyWarnings = false;

/** For the test kit, in which failures are the test's to judge. */
export function sayOnlyWarnings(): void {
  saysOnlyWarnings = true;
}

/** The agent's own lines go to stderr, which leaves stdout to users' code. */
export function say(line: string): void {
  if (!saysOnlyWarnings || line.startsWith("warning: ")) process.stderr.write(ownLine(line));
}

/** Not by `toLocaleString`, whose first call loads megabytes of locale data. */
export const figure = (n: number) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");

export const count = (n: number, noun: string) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;
