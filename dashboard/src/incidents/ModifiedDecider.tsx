// Explains a ModifiedDecider error to someone who has never heard of one.
import { Check, X } from "lucide-react";
import type { Cause } from "../api/types";
import type { Row } from "../history/timeline";
import { useTimeline } from "../history/useTimeline";
import { wordingOf } from "../history/words";
import { Code } from "../ui/Code";

export interface Subject {
  instance: string;
  workflow: string;
  version: string | null;
}

interface Difference {
  step: number;
  recorded: string | null;
  asked: string | null;
}

const STEPS_BEFORE = 3;
const STEPS_AFTER = 2;
/** The folder, file and line at the top of a stack. */
const FIRST_FRAME = /^ +at .*?((?:[^/ (]+\/)?[^/ (]+:\d+):\d+\)?$/m;

/** An agent may send any value as the detail. */
function isDifference(detail: unknown): detail is Difference {
  const { step, recorded, asked } = Object(detail) as Record<string, unknown>;
  return typeof step === "number" && [recorded, asked].every((side) => side === null || typeof side === "string");
}

const titleOf = (row: Row) => wordingOf(row.entries[0]).title;

/** An agent writes a command as `task Name(INPUT)` or `wait DESCRIPTION`. Its start does for a title. */
function Command({ text, row }: { text: string | null; row?: Row }) {
  if (text === null) return "No further step";
  return (
    <>
      {row ? titleOf(row) : text.replace(/^task /, "").split(/[({]/, 1)[0]}
      <small className="mono">{text}</small>
    </>
  );
}

function Comparison({ instance, difference: { step, recorded, asked } }: { instance: string; difference: Difference }) {
  const timeline = useTimeline(instance).data?.timeline;
  return (
    <table className="comparison" aria-label="Recorded and new steps">
      <thead>
        <tr>
          <th>Step</th>
          <th>Recorded in the history</th>
          <th>What the new code asks for</th>
        </tr>
      </thead>
      <tbody>
        {timeline?.neighbours(step, -1, STEPS_BEFORE).map((row) => (
          <tr key={row.step}>
            <th>
              <Check aria-label="The same" /> {row.step}
            </th>
            <td>{titleOf(row)}</td>
            <td>{titleOf(row)}</td>
          </tr>
        ))}
        <tr className="differs">
          <th>
            <X aria-label="Different" /> {step}
          </th>
          <td className="tone-info">
            <Command text={recorded} row={timeline?.step(step)} />
          </td>
          <td className="tone-danger">
            <Command text={asked} />
          </td>
        </tr>
        {timeline?.neighbours(step, 1, STEPS_AFTER).map((row) => (
          <tr key={row.step}>
            <th>{row.step}</th>
            <td>{titleOf(row)}</td>
            <td>Not reached</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function versionSnippet({ workflow, version }: Subject): string {
  const quote = JSON.stringify;
  if (version === null || version === workflow) {
    return [
      `const name = ${quote(workflow)};`,
      'const V1 = Workflow(name + "_v1", oldCode);',
      'const V2 = Workflow(name + "_v2", newCode);',
      "module.exports = Version(name, [V1, V2]);",
    ].join("\n");
  }
  return [
    `const Old = Workflow(${quote(version)}, oldCode);`,
    `const Next = Workflow(${quote(`${workflow}_next`)}, newCode);`,
    `module.exports = Version(${quote(workflow)}, [/* other versions, */ Old, Next]);`,
  ].join("\n");
}

export function ModifiedDecider({ subject, cause: { detail, stack } }: { subject: Subject; cause: Cause }) {
  const place = stack && FIRST_FRAME.exec(stack)?.[1];
  return (
    <div className="columns explanation">
      <div className="stack">
        <h3>What happened</h3>
        <p>
          <strong>The workflow&apos;s code was changed while instances were in the middle of it.</strong> To continue an
          instance, Pawl runs the code again from the top and hands it the results that were recorded. The new code asks
          for a different step than the recorded one, so Pawl stopped rather than guess. Nothing is lost, and nothing
          has run twice.
        </p>
        {isDifference(detail) && <Comparison instance={subject.instance} difference={detail} />}
        {place && (
          <small>
            The new code asks for it at <span className="mono">{place}</span>
          </small>
        )}
      </div>
      <div className="stack">
        <h3>How to fix it</h3>
        <ol className="instructions">
          <li>
            Bring the old code back from version control, and list it before the new code. Open instances then finish on
            the code that they began with, and new ones take the last in the list.
            <Code label="Version list" text={versionSnippet(subject)} />
          </li>
          <li>
            Check that every open instance fits. This changes nothing, and tells you if some began on a release that the
            list still lacks.
            <Code label="Command" text="pawl-agent --boot boot.js --check" />
          </li>
          <li>Restart the agents with that code, and retry. No finished task runs again.</li>
        </ol>
      </div>
    </div>
  );
}
