// Proposes the list of versions that would fix one workflow.
import { workflows } from "../jobs/registry";
import { type Misfit, Releases } from "./releases";
import type { Fix, ProposedVersion } from "./report";

/** The names of a workflow's versions in the local code. There are none if it is not a Version. */
export function listedVersions(workflow: string): string[] {
  return (workflows.get(workflow)?.versions ?? []).map(({ name }) => name).filter((name) => name !== workflow);
}

/** Collects the code that a workflow's misfits need. */
export class Repair {
  readonly #workflow: string;
  /** By the instances' version. Those from before the versions have the workflow's own name. */
  readonly #needs = new Map<string, Releases>();

  constructor(workflow: string) {
    this.#workflow = workflow;
  }

  add(version: string, misfit: Misfit): void {
    const releases = this.#needs.get(version) ?? new Releases();
    this.#needs.set(version, releases);
    releases.add(misfit);
  }

  /** Whatever is added goes before the last version, so that new instances get the newest code. */
  propose(): Fix {
    const workflow = this.#workflow;
    const listed = listedVersions(workflow);
    const taken = new Set([...workflows.keys(), ...this.#needs.keys()]);
    const firstFree = (nameOf: (n: number) => string, from: number) => {
      let n = from;
      while (taken.has(nameOf(n))) n++;
      taken.add(nameOf(n));
      return nameOf(n);
    };
    const numbered = () => firstFree((n) => `${workflow}_v${n}`, listed.length + 1);
    // A number would suggest that it came after the last version.
    const labelled = (build: string | null) =>
      firstFree((n) => `${workflow}_${build?.replace(/\W+/g, "_") ?? "earlier"}${n > 1 ? `_${n}` : ""}`, 1);

    const unversioned = (this.#needs.get(workflow)?.toKeep() ?? []).map(({ build }): ProposedVersion => {
      return { name: listed.length > 0 ? labelled(build) : numbered(), code: "build", build };
    });
    const removed = [...this.#needs.keys()]
      .filter((name) => name !== workflow && !listed.includes(name))
      .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const versions = listed.map((name) => this.#restored(name));
    const isLastIntact = versions.at(-1)?.code === "listed";
    const last = isLastIntact ? (versions.pop() as ProposedVersion) : { name: numbered(), code: "local" as const };
    return { workflow, versions: [...versions, ...unversioned, ...removed.map((name) => this.#restored(name)), last] };
  }

  /** An instance keeps its version's name, so that name can have only one release's code. */
  #restored(name: string): ProposedVersion {
    const release = this.#needs.get(name)?.toKeep().at(-1);
    return release ? { name, code: "build", build: release.build } : { name, code: "listed" };
  }
}
