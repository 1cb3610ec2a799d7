// Explains a ModifiedDecider error to someone who has never heard of one.
import type { Cause } from "../api/types";
import { namedVersions } from "../api/versions";
import { Code } from "../ui/Code";
import { Comparison } from "./Comparison";
import { dialectOf } from "./dialects";
import { differenceIn, type Difference } from "./difference";
import { Remedy } from "./Remedy";

export interface Subject {
  instance: string;
  workflow: string;
  version: string | null;
}

function headline({ workflow, version }: Subject, difference?: Difference): string {
  if (difference?.versions) {
    const release = difference.recordedBy ? `build ${difference.recordedBy}` : "an earlier release";
    return `This instance began on ${release}, before the workflow had versions, and fits none of ${difference.versions.join(", ")}.`;
  }
  return namedVersions(workflow, [version]).length > 0
    ? `The code of version ${version} was edited while instances were in the middle of it. An instance keeps its version for life.`
    : "The workflow's code was changed while instances were in the middle of it.";
}

export function ModifiedDecider({ subject, cause: { message, detail, stack } }: { subject: Subject; cause: Cause }) {
  const dialect = dialectOf(message);
  const place = stack && dialect.place?.exec(stack)?.slice(1).join(":");
  const difference = differenceIn(detail);
  return (
    <div className="columns explanation">
      <div className="stack">
        <h3>What happened</h3>
        <p>
          <strong>{headline(subject, difference)}</strong> To continue an instance, Pawl runs the code again from the
          top and hands it the results that were recorded. The new code asks for a different step than the recorded one,
          so Pawl stopped rather than guess. Nothing is lost, and nothing has run twice.
        </p>
        {difference && <Comparison instance={subject.instance} difference={difference} />}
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
            <Remedy workflow={subject.workflow} version={subject.version} difference={difference} dialect={dialect} />
          </li>
          {dialect.check && (
            <li>
              Check that every open instance fits. This changes nothing, and tells you if some began on a release that
              the list still lacks.
              <Code label="Command" text={dialect.check} />
            </li>
          )}
          <li>Restart the agents with that code, and retry. No finished task runs again.</li>
        </ol>
      </div>
    </div>
  );
}
