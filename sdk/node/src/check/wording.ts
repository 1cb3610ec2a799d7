// A report in words.
import { isAbsolute, relative } from "node:path";
import { count, figure } from "../agent/output";
import { excerpt } from "../workflow/failure";
import type { BuildSeen, Cause, Difference, Fix, Problem, ProposedVersion, Report, Warning } from "./report";

const SHOWN_PROBLEMS = 20;
const SHOWN_BUILDS = 5;
const SHOWN_OF_A_STEP = 200;

const CAUSES: Record<Cause, (version: string | null) => string> = {
  changed: () => "began on other code, and the workflow has no versions",
  edited: (version) => `of version ${version}, whose code has changed`,
  removed: (version) => `of version ${version}, which is not in the list`,
  unmatched: () => "began before there were versions, and none of them fits",
};

const row = (label: string, text: string) => `  ${label.padEnd(12)} ${text}`;
const buildName = (build: string | null | undefined) => (build ? `build ${build}` : "a build with no label");
const second = (time: string) => time.replace(/\.\d+Z$/, "Z");

function place({ file, line }: Difference | Warning): string {
  if (file === null) return "an unknown place";
  const path = relative(process.cwd(), file);
  return `${path.startsWith("..") || isAbsolute(path) ? file : path}:${line}`;
}

/** Two long steps are shown from just before where they differ. */
function step(text: string | null, other: string | null): string {
  return text === null ? "no further step" : excerpt(text, other ?? "", SHOWN_OF_A_STEP);
}

function differenceLines(difference: Difference, namesVersion: boolean): string[] {
  const { version, kind, recorded, asked, message } = difference;
  const heading = `  Step ${difference.step}${namesVersion ? ` of ${version}` : ""}, at ${place(difference)}`;
  if (kind === "WorkflowError") return [heading, row("  throws", message)];
  return [heading, row("  recorded", step(recorded, asked)), row("  new code", step(asked, recorded))];
}

function buildLine({ build, count: instances, firstAt, lastAt }: BuildSeen): string {
  const [from, to] = [second(firstAt), second(lastAt)];
  return row("Recorded by", `${buildName(build)} (${figure(instances)}), ${from === to ? from : `${from} to ${to}`}`);
}

function problemLines({ cause, workflow, version, count: instances, sample, differences, builds }: Problem): string[] {
  const earlier = builds.length - SHOWN_BUILDS;
  return [
    `${workflow}: ${count(instances, "instance")} ${CAUSES[cause](version)}.`,
    ...differences.flatMap((difference) => differenceLines(difference, cause === "unmatched")),
    ...(earlier > 0 ? [row("Recorded by", count(earlier, "earlier build"))] : []),
    ...builds.slice(-SHOWN_BUILDS).map(buildLine),
    row("For example", sample),
  ];
}

function versionLine({ name, code, build }: ProposedVersion, isLast: boolean): string {
  const source = { listed: "as it is", local: "the new code", build: `the code as it was in ${buildName(build)}` }[
    code
  ];
  return `    Workflow(${JSON.stringify(name)}, …), // ${source}${isLast ? "; new instances take the last" : ""}`;
}

function fixLines({ workflow, versions }: Fix): string[] {
  return [
    `To fix ${workflow}, define it with these versions, and check again:`,
    `  Version(${JSON.stringify(workflow)}, [`,
    ...versions.map((version) => versionLine(version, version === versions.at(-1))),
    "  ]);",
  ];
}

function noteLines({ warnings, skipped, unneeded, finished }: Report): string[] {
  const why = { undefined: "the boot file does not define", excluded: "--only or --except leaves out" };
  return [
    ...warnings.map(
      (warning) =>
        `Warning: the next turn of ${count(warning.count, "instance")} of ${warning.workflow} throws at ` +
        `${place(warning)}: ${warning.message} (for example ${warning.sample})`,
    ),
    ...skipped.map(
      (each) => `Not checked: ${count(each.count, "instance")} of ${each.workflow}, which ${why[each.reason]}.`,
    ),
    ...(finished > 0 ? [`${count(finished, "instance")} finished during the check.`] : []),
    ...unneeded.map(({ workflow, versions }) => `No open instance of ${workflow} needs ${versions.join(" or ")}.`),
  ];
}

function verdict({ fit, misfit, namespace }: Report): string {
  const checked = `${count(fit + misfit, "open instance")} in namespace ${namespace}`;
  if (misfit > 0) return `Checked ${checked}: ${figure(misfit)} would not go on with this code.`;
  return fit > 0 ? `Checked ${checked}: all fit this code.` : `Namespace ${namespace} has no open instance to check.`;
}

export function inWords(report: Report): string {
  const { problems, fixes } = report;
  const hidden = problems.length - SHOWN_PROBLEMS;
  const paragraphs = [
    ...problems.slice(0, SHOWN_PROBLEMS).map(problemLines),
    hidden > 0 ? [`--json lists ${count(hidden, "more cause")}.`] : [],
    ...fixes.map(fixLines),
    [...noteLines(report), verdict(report)],
  ];
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map((line) => line.replace(/\p{Cc}/gu, " ")).join("\n"))
    .join("\n\n");
}
