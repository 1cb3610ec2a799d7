// The change to the code that ends a ModifiedDecider. It depends on whether the workflow has versions already.
import { namedVersions } from "../api/versions";
import { Code } from "../ui/Code";
import type { Dialect } from "./dialects";
import type { Difference } from "./difference";

interface Props {
  workflow: string;
  version: string | null;
  difference?: Difference;
  dialect: Dialect;
}

const quote = JSON.stringify;

export function Remedy({ workflow, version, difference, dialect }: Props) {
  if (difference?.versions) {
    const { versions, recordedBy } = difference;
    const order = versions.map((name) => quote(name)).toSpliced(-1, 0, "restored (new)");
    const lines = [
      ...dialect.version("restored", `${workflow}_${recordedBy ?? "restored"}`),
      `${dialect.comment} Your list of versions then has, in this order:`,
      ...order.map((name) => `${dialect.comment}   ${name}`),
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
      ...dialect.version("edited", `${workflow}_next`),
      `${dialect.comment} Add it at the end of your list of versions.`,
    ];
    return (
      <>
        Put the code of {version} back as it was, under the same name. To keep the edit, add it as a new version at the
        end of your list, and keep every version that is there.
        <Code label="Version to add" text={lines.join("\n")} />
      </>
    );
  }
  return (
    <>
      Bring the old code back from version control, and list it before the new code. Open instances then finish on the
      code that they began with, and new ones take the last in the list.
      <Code label="Version list" text={dialect.firstList(workflow).join("\n")} />
    </>
  );
}
