// Sums up instances as they are examined. Its memory grows with the causes, and not with the instances.
import { explain, type Failure } from "../workflow/failure";
import { placeIn } from "../workflow/place";
import type { InstanceName, Pass } from "../workflow/replay";
import type { Trial } from "../workflow/trial";
import type { RecordedTurn } from "../workflow/turn-reader";
import type { Course } from "./course";
import { type Examined, failedPasses } from "./examine";
import { listedVersions, Repair } from "./repair";
import type { Cause, Difference, Problem, Report, Skipped, Warning } from "./report";

/** Names that are made from data could give each instance a cause of its own. Past this, they share one. */
const MAX_GROUPS = 200;

function entry<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

const largestFirst = <Group extends { count: number }>(groups: Map<string, Group>) =>
  [...groups.values()].sort((a, b) => b.count - a.count);

export function locate({ error }: Failure, definedAt: readonly string[]) {
  const [message, stack] = explain(error);
  const place = placeIn(stack) ?? placeIn(definedAt.join("\n"));
  return { message: message.split("\n", 1)[0] as string, file: place?.file ?? null, line: place?.line ?? null };
}

function differenceOf({ execution: { definition, failure, nextStep } }: Pass): Difference {
  const { kind, detail = { step: nextStep, recorded: null, asked: null } } = failure as Failure;
  return { version: definition.name, kind, ...detail, ...locate(failure as Failure, definition.definedAt) };
}

/** One change shows at different steps in different instances, and one throw with different messages. */
function signature({ kind, message, file, line }: Difference): string {
  return `${file}:${line} ${kind === "ModifiedDecider" ? message.replace(/at step \d+/, "") : ""}`;
}

function causeOf({ name: { workflow, version }, trial }: Examined): Cause {
  if (!trial) return "removed";
  if (version !== workflow) return "edited";
  return listedVersions(workflow).length > 0 ? "unmatched" : "changed";
}

function noteBuild({ builds }: Problem, { agent, clock }: RecordedTurn): void {
  const build = agent?.[2] ?? null;
  const time = new Date(clock).toISOString();
  let seen = builds.find((each) => each.build === build);
  if (!seen) builds.push((seen = { build, count: 0, firstAt: time, lastAt: time }));
  seen.count++;
  if (time < seen.firstAt) seen.firstAt = time;
  if (time > seen.lastAt) seen.lastAt = time;
}

export class Findings {
  #fit = 0;
  #misfit = 0;
  #finished = 0;
  readonly #problems = new Map<string, Problem>();
  readonly #repairs = new Map<string, Repair>();
  readonly #warnings = new Map<string, Warning>();
  readonly #skipped = new Map<string, Skipped>();
  readonly #neededVersions = new Set<string>();

  get misfit(): number {
    return this.#misfit;
  }

  skip({ workflow, version }: InstanceName, reason: Skipped["reason"]): void {
    entry(this.#skipped, workflow, () => ({ workflow, reason, count: 0 })).count++;
    this.#neededVersions.add(version ?? workflow);
  }

  add(examined: Examined | undefined): void {
    if (!examined) {
      this.#finished++;
      return;
    }
    const { name, trial, course } = examined;
    if (course) {
      this.#addMisfit(examined, course);
      return;
    }
    const { execution, nextFailure } = trial as Trial;
    const { definition } = execution;
    this.#fit++;
    this.#neededVersions.add(definition.name);
    if (nextFailure) this.#warn(name, locate(nextFailure, definition.definedAt));
  }

  report(namespace: string, checkedWorkflows: Iterable<string>): Report {
    const unneeded = Array.from(checkedWorkflows, (workflow) => {
      const older = listedVersions(workflow).slice(0, -1);
      return { workflow, versions: older.filter((name) => !this.#neededVersions.has(name)) };
    });
    const problems = largestFirst(this.#problems);
    for (const { builds } of problems) builds.sort((a, b) => a.firstAt.localeCompare(b.firstAt));
    return {
      namespace,
      fit: this.#fit,
      misfit: this.#misfit,
      finished: this.#finished,
      problems,
      fixes: Array.from(this.#repairs.values(), (repair) => repair.propose()),
      warnings: largestFirst(this.#warnings),
      skipped: largestFirst(this.#skipped),
      unneeded: unneeded.filter(({ versions }) => versions.length > 0),
    };
  }

  #addMisfit(examined: Examined, course: Course): void {
    const { name, trial } = examined;
    const { id, workflow, version } = name;
    const cause = causeOf(examined);
    const differences = failedPasses(trial).map(differenceOf);
    const subject = `${workflow}\n${version}\n`;
    let key = subject + differences.map(signature).join("\n");
    if (this.#problems.size >= MAX_GROUPS && !this.#problems.has(key)) key = subject;
    const problem = entry(this.#problems, key, () => {
      return { cause, workflow, version, count: 0, sample: id, differences, builds: [] };
    });
    problem.count++;
    this.#misfit++;
    const turn = trial?.turn ?? course.lastTurn;
    if (turn) noteBuild(problem, turn);
    this.#neededVersions.add(version ?? workflow);
    entry(this.#repairs, workflow, () => new Repair(workflow)).add(version ?? workflow, { problem: key, course });
  }

  #warn({ id, workflow }: InstanceName, where: Pick<Warning, "message" | "file" | "line">): void {
    const key = `${workflow}\n${where.file}:${where.line}`;
    entry(this.#warnings, key, () => ({ workflow, count: 0, sample: id, ...where })).count++;
  }
}
