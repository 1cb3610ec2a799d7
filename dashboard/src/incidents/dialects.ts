// How the fix for a ModifiedDecider is written in each SDK's language.

export interface Dialect {
  /** Finds the folder, file and line that asked for the step, in a stack. */
  place?: RegExp;
  /** The command that checks a release. */
  check?: string;
  comment: string;
  /** Defines a version. `code` says in a word which code it has. */
  version(code: string, name: string): string[];
  firstList(workflow: string): string[];
}

const quote = JSON.stringify;

const NODE: Dialect = {
  place: /^ +at .*?((?:[^/ (]+\/)?[^/ (]+:\d+):\d+\)?$/m,
  check: "pawl-agent --boot boot.js --check",
  comment: "//",
  version: (code, name) => [`const ${code} = Workflow(`, `  ${quote(name)},`, `  ${code}Code,`, ");"],
  firstList: (workflow) => [
    `const name = ${quote(workflow)};`,
    'const V1 = Workflow(name + "_v1", oldCode);',
    'const V2 = Workflow(name + "_v2", newCode);',
    "module.exports = Version(name, [V1, V2]);",
  ],
};

const PYTHON: Dialect = {
  // The innermost frame is the last.
  place: /^[^]*File "(?:[^"\n]*?\/)??((?:[^/"\n]+\/)?[^/"\n]+)", line (\d+)/,
  check: "python -m pawl.agent --boot boot.py --check",
  comment: "#",
  version: (code, name) => [`@pawl.workflow(name=${quote(name)})`, `async def ${code}_code(…): …`],
  firstList: (workflow) => [
    ...PYTHON.version("old", `${workflow}_v1`),
    ...PYTHON.version("new", `${workflow}_v2`),
    `pawl.versions(${quote(workflow)}, [old_code, new_code])`,
  ],
};

const C: Dialect = {
  comment: "//",
  version: (code, name) => [`{${quote(name)}, ${code}_code},`],
  firstList: (workflow) => [
    `.name = ${quote(workflow)},`,
    ".versions = (const pawl_version[]){",
    `    {${quote(`${workflow}_v1`)}, old_code},`,
    `    {${quote(`${workflow}_v2`)}, new_code},`,
    "    {NULL, NULL}},",
  ],
};

/** The last line of an agent's message is its advice, which names its own tools. */
export function dialectOf(message: string): Dialect {
  const advice = message.slice(message.lastIndexOf("\n") + 1);
  if (advice.includes("pawl.agent")) return PYTHON;
  return advice.includes("pawl_") ? C : NODE;
}
