import type { Deployed } from "../api/types";
import { count } from "../format";
import { Dialog, type Closable } from "../ui/actions";
import { Failure } from "../ui/layout";
import type { Attempt } from "./deploy";
import { Definitions, Problems } from "./parts";

function Success({ deployed: { created, definitions, unchanged, tasks, warnings } }: { deployed: Deployed }) {
  return (
    <>
      {created && definitions.length > 0 && (
        <section className="stack" aria-label="New versions">
          <h3>New versions</h3>
          <Definitions items={definitions} />
        </section>
      )}
      {definitions.length + unchanged.length === 0 && <p>The files have no executable process and no decision.</p>}
      {unchanged.length > 0 && (
        <section className="stack" aria-label="Unchanged">
          <h3>Unchanged</h3>
          <Definitions items={unchanged} />
        </section>
      )}
      {tasks.length > 0 && (
        <section aria-label="Tasks that workers must serve">
          <h3>Tasks that workers must serve</h3>
          <div className="chips">
            {tasks.map((name) => (
              <span key={name}>{name}</span>
            ))}
          </div>
        </section>
      )}
      {warnings.length > 0 && (
        <section className="stack">
          <h3>{count(warnings.length, "warning")}</h3>
          <Problems label="Warnings" tone="warning" items={warnings} />
        </section>
      )}
    </>
  );
}

function titleOf({ deployed, error, problems }: Attempt): string {
  if (deployed) return deployed.created ? "Deployed" : "Nothing has changed";
  if (problems) return `Nothing was deployed: ${count(problems.length, "problem")}`;
  return error ? "The deployment failed" : "Deploying…";
}

export function Outcome({ attempt, onClose }: { attempt: Attempt } & Closable) {
  const { files, deployed, error, problems } = attempt;
  return (
    <Dialog title={titleOf(attempt)} dismiss="Close" onClose={onClose}>
      <p className="muted gist">{files.join(", ")}</p>
      {deployed && <Success deployed={deployed} />}
      {problems ? <Problems label="Problems" tone="danger" items={problems} /> : error && <Failure error={error} />}
    </Dialog>
  );
}
