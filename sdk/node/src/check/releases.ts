// Works out which earlier releases must be kept for the instances that fit none of the local code.
import type { Course } from "./course";

/** A bound on the evidence that is kept for each build. */
const PATHS = 64;

export interface Misfit {
  /** The same for all instances with one cause. */
  readonly problem: string;
  readonly course: Course;
}

export interface Release {
  readonly build: string | null;
  lastAt: number;
  /** The different courses that its instances have taken, each as its problem and its steps' names. */
  readonly paths: Set<string>;
}

const longestPath = ({ paths }: Release) => Math.max(...Array.from(paths, (path) => path.length));

function covers(release: Release, other: Release): boolean {
  return [...other.paths].every((path) => [...release.paths].some((own) => own.startsWith(path)));
}

/** The builds that one workflow's misfits have run on. */
export class Releases {
  readonly #byBuild = new Map<string | null, Release>();

  add({ problem, course: { lastTurn, ownWords, steps } }: Misfit): void {
    // The build that took a history's last turn has replayed all of it, so its code is sure to fit.
    const build = lastTurn?.agent?.[2] ?? null;
    const release = this.#byBuild.get(build) ?? { build, lastAt: 0, paths: new Set() };
    this.#byBuild.set(build, release);
    release.lastAt = Math.max(release.lastAt, lastTurn?.clock ?? 0);
    if (release.paths.size < PATHS) release.paths.add(`${problem}\n${ownWords}\n${steps}`);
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
