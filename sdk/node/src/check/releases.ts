// Works out which earlier releases must be kept for the instances that fit none of the local code.
import type { Value } from "../connection/protocol";
import type { History } from "../workflow/history";

/** Bounds on the evidence that is kept for each build. */
const PATHS = 64;
const PATH_TURNS = 200;
const VALUE_LENGTH = 4096;

export interface Misfit {
  /** The same for all instances with one cause. */
  readonly problem: string;
  /** The steps of its history that the local code does not give. */
  readonly recorded: string;
  readonly history: History;
}

export interface Release {
  readonly build: string | null;
  lastAt: number;
  /** The different courses that its instances have taken, each as its problem and its steps' names. */
  readonly paths: Set<string>;
}

/** The build that took a history's last turn has replayed all of it, so its code is sure to fit. */
function lastBuild({ turns }: History): string | null {
  return turns.at(-1)?.agent?.[2] ?? null;
}

const wordsOf = (text: Value | undefined): string[] => text?.slice(0, VALUE_LENGTH).match(/[\p{L}\d]+/gu) ?? [];

/** The words of a step that the instance's input and results do not account for, and so come from the code. */
function ownWords(step: string, { start, turns }: History): string {
  const values = [start[2], start[3], ...turns.flatMap(({ outcomes }) => outcomes.map((outcome) => outcome[4]))];
  const data = new Set(values.flatMap(wordsOf));
  return wordsOf(step)
    .filter((word) => !/\d/.test(word) && !data.has(word))
    .join();
}

function pathOf({ problem, recorded, history }: Misfit): string {
  const { turns } = history;
  let path = `${problem}\n${ownWords(recorded, history)}\n`;
  for (const { commands } of turns.slice(0, PATH_TURNS)) {
    for (const [kind, name] of commands.slice(0, PATH_TURNS)) path += `${kind} ${name ?? ""}\n`;
  }
  return path;
}

const longestPath = ({ paths }: Release) => Math.max(...Array.from(paths, (path) => path.length));

function covers(release: Release, other: Release): boolean {
  return [...other.paths].every((path) => [...release.paths].some((own) => own.startsWith(path)));
}

/** The builds that one workflow's misfits have run on. */
export class Releases {
  readonly #byBuild = new Map<string | null, Release>();

  add(misfit: Misfit): void {
    const { history } = misfit;
    const build = lastBuild(history);
    const release = this.#byBuild.get(build) ?? { build, lastAt: 0, paths: new Set() };
    this.#byBuild.set(build, release);
    release.lastAt = Math.max(release.lastAt, history.turns.at(-1)?.clock ?? 0);
    if (release.paths.size < PATHS) release.paths.add(pathOf(misfit));
  }

  /** Oldest first. Most builds change other code, so one stands for all whose instances took only its courses. */
  toKeep(): Release[] {
    const kept: Release[] = [];
    const releases = [...this.#byBuild.values()].sort(
      (a, b) => longestPath(b) - longestPath(a) || b.paths.size - a.paths.size || b.lastAt - a.lastAt,
    );
    for (const release of releases) if (!kept.some((other) => covers(other, release))) kept.push(release);
    return kept.sort((a, b) => a.lastAt - b.lastAt);
  }
}
