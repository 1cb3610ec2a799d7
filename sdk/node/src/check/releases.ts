// Works out which earlier releases must be kept for the instances that fit none of the local code.
import type { History } from "../workflow/history";

/** Bounds on the evidence that is kept for each build. */
const PATHS = 64;
const PATH_TURNS = 200;

export interface Release {
  readonly build: string | null;
  lastAt: number;
  /** The different courses that its instances have taken, each as its problem and its steps' names. */
  readonly paths: Set<string>;
}

/** The build that took a history's last turn has replayed all of it, so its code is sure to fit. */
export function lastBuild({ turns }: History): string | null {
  return turns.at(-1)?.agent?.[2] ?? null;
}

function pathOf(problem: string, { turns }: History): string {
  let path = `${problem}\n`;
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

  add(problem: string, history: History): void {
    const build = lastBuild(history);
    const release = this.#byBuild.get(build) ?? { build, lastAt: 0, paths: new Set() };
    this.#byBuild.set(build, release);
    release.lastAt = Math.max(release.lastAt, history.turns.at(-1)?.clock ?? 0);
    if (release.paths.size < PATHS) release.paths.add(pathOf(problem, history));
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
