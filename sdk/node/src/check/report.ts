// What a check finds. `--json` prints a Report as it is.
import type { Failure } from "../workflow/failure";

/**
 * - `changed`: the workflow has no versions, and its code has changed.
 * - `edited`: the code of the instance's version has changed.
 * - `removed`: the instance's version is not in the list.
 * - `unmatched`: the instance began before there were versions, and fits none of them.
 */
export type Cause = "changed" | "edited" | "removed" | "unmatched";

/** Where one version's code parts from a history. `recorded` and `asked` are null for "no further step". */
export interface Difference {
  readonly version: string;
  readonly kind: Failure["kind"];
  readonly step: number;
  readonly recorded: string | null;
  readonly asked: string | null;
  /** The first line of the incident's message. */
  readonly message: string;
  readonly file: string | null;
  readonly line: number | null;
}

/** A release, and when it recorded the steps in question. */
export interface BuildSeen {
  readonly build: string | null;
  count: number;
  firstAt: string;
  lastAt: string;
}

/** Instances that do not fit for one reason. */
export interface Problem {
  readonly cause: Cause;
  readonly workflow: string;
  readonly version: string | null;
  count: number;
  readonly sample: string;
  /** The sample's, for each version that was tried. There are none for `removed`. */
  readonly differences: Difference[];
  /** Those that recorded the differing step, or for `removed` the latest turn. */
  readonly builds: BuildSeen[];
}

export interface ProposedVersion {
  readonly name: string;
  /** `listed` stays as it is, `build` is to be taken from that release, and `local` is the code as it is now. */
  readonly code: "listed" | "build" | "local";
  readonly build?: string | null;
}

/** A list of versions that all of a workflow's open instances should fit. */
export interface Fix {
  readonly workflow: string;
  readonly versions: ProposedVersion[];
}

/** Instances that fit, but whose next turn throws. */
export interface Warning {
  readonly workflow: string;
  count: number;
  readonly sample: string;
  readonly message: string;
  readonly file: string | null;
  readonly line: number | null;
}

export interface Skipped {
  readonly workflow: string;
  /** The boot file does not define it, or `--only` or `--except` leaves it out. */
  readonly reason: "undefined" | "excluded";
  count: number;
}

export interface Report {
  readonly namespace: string;
  readonly fit: number;
  readonly misfit: number;
  /** Those that ended while the check ran. */
  readonly finished: number;
  readonly problems: Problem[];
  readonly fixes: Fix[];
  readonly warnings: Warning[];
  readonly skipped: Skipped[];
  /** Listed versions, other than the last, that no open instance needs. */
  readonly unneeded: { workflow: string; versions: string[] }[];
}
