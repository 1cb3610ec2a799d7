// The change to the code that ends a ModifiedDecider. It depends on whether the workflow has versions already.
import { namedVersions } from "../api/versions";
import { Code } from "../ui/Code";
import type { Difference } from "./difference";

interface Props {
  workflow: string;
  version: string | null;
  difference?: Difference;
}

const quote = JSON.stringify;

function addVersion(variable: string, name: string, code: string): string[] {
  return [`const ${variable} = Workflow(`, `  ${quote(name)},`, `  ${code},`, ");"];
}

export function Remedy({ workflow, version, difference }: Props) {
  if (difference?.versions) {
    const { versions, recordedBy } = difference;
    const order = versions.map((name) => quote(name)).toSpliced(-1, 0, "Restored (new)");
    const lines = [
      ...addVersion("Restored", `${workflow}_${recordedBy ?? "restored"}`, "restoredCode"),
      "// Your Version list then has, in this order:",
      ...order.map((name) => `//   ${name}`),
    ];
    return (
      <>
        Bring the code of {recordedBy ? `build ${recordedBy}` : "that release"} back from version control, and add it to
        your list before the last version. Keep every version that is there. New instances still take the last.
        <Code label="Version to add" text={lines.join("\n")} />
      </>
    );
  }
  if (namedVersions(workflow, [version]).length > 0) {
    const lines = [
      ...addVersion("Next", `${workflow}_next`, "editedCode"),
      "// Add Next at the end of your Version list.",
    ];
    return (
      <>
        Put the code of {version} back as it was, under the same name. To keep the edit, add it as a new version at the
        end of your list, and keep every version that is there.
        <Code label="Version to add" text={lines.join("\n")} />
      </>
    );
  }
  const lines = [
    `const name = ${quote(workflow)};`,
    'const V1 = Workflow(name + "_v1", oldCode);',
    'const V2 = Workflow(name + "_v2", newCode);',
    "module.exports = Version(name, [V1, V2]);",
  ];
  return (
    <>
      Bring the old code back from version control, and list it before the new code. Open instances then finish on the
      code that they began with, and new ones take the last in the list.
      <Code label="Version list" text={lines.join("\n")} />
    </>
  );
}
