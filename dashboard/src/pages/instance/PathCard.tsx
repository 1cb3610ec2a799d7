// One process of a BPMN instance on its diagram, and the ways to those that it has called.
import { ChevronRight } from "lucide-react";
import { Fragment, useMemo, useState } from "react";
import { versionLabel } from "../../api/camunda";
import { Diagram, useChosenElement } from "../../diagram/Diagram";
import { ElementPanel } from "../../diagram/ElementPanel";
import { nameIn, useModel, type Model } from "../../diagram/model";
import { number } from "../../format";
import type { Process } from "../../history/paths";
import type { Progress } from "../../history/useTimeline";
import { Link } from "../../navigation/Link";
import { hrefWith, processId, workflowHref } from "../../navigation/location";
import { StatusBadge } from "../../ui/Badge";
import { Card } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { MigrateButton } from "../process/Migrate";
import { ModifyButtons } from "./modifications";

const CALLED_SHOWN = 5;

type Models = Map<string, Model>;

const processHref = ({ token, caller }: Process) =>
  hrefWith({ process: caller && token, element: null, cursor: null, variable: null });

function processName({ definition: id }: Process, models: Models): string {
  const definition = models.get(id)?.definition;
  return definition ? definition.name || definition.key : id.split(":")[0]!;
}

function Callers({ process, models }: { process: Process; models: Models }) {
  const chain: Process[] = [];
  for (let at = process.caller; at; at = at.process.caller) chain.unshift(at.process);
  return (
    <nav className="callers row" aria-label="Callers">
      {chain.map((caller) => (
        <Fragment key={caller.token}>
          <Link href={processHref(caller)}>{processName(caller, models)}</Link> <ChevronRight />
        </Fragment>
      ))}
      <span className="name">{processName(process, models)}</span>
    </nav>
  );
}

/** Those that are stuck come first, and then those that are open. */
function Called({ items, stuck, models }: { items: Process[]; stuck: Set<Process>; models: Models }) {
  const [shown, setShown] = useState(CALLED_SHOWN);
  const urgency = (process: Process) => (stuck.has(process) ? 0 : process.ending ? 2 : 1);
  const statusOf = (process: Process) =>
    stuck.has(process)
      ? "stuck"
      : !process.ending
        ? "running"
        : process.ending === "completed"
          ? "completed"
          : "cancelled";
  const columns: Column<Process>[] = [
    { title: "State", cell: (process) => <StatusBadge status={statusOf(process)} /> },
    {
      title: "Called process",
      look: "main",
      cell: (process) => (
        <Link className="name" href={processHref(process)}>
          {processName(process, models)} <span className="muted">{process.key ?? `#${process.token}`}</span>
        </Link>
      ),
    },
    {
      title: "Called by",
      look: "wide-only muted",
      cell: ({ caller }) => nameIn(models.get(caller!.process.definition), caller!.element),
    },
  ];
  return (
    <section className="called" aria-label="Called processes">
      <Table
        items={items.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, shown)}
        columns={columns}
        keyOf={({ token }) => token}
      />
      {items.length > shown && (
        <div className="pager">
          <button className="button small" onClick={() => setShown(shown + 50)}>
            Show more of the {number(items.length)}
          </button>
        </div>
      )}
    </section>
  );
}

interface Props {
  instance: string;
  process: Process;
  progress: Progress;
  models: Models;
}

export function PathCard({ instance, process, progress, models }: Props) {
  const query = useModel(process.definition);
  const model = query.data;
  const element = useChosenElement(model);
  const { marks, stuck } = useMemo(
    () => ({ marks: progress.timeline.paths.marksOf(process), stuck: progress.timeline.paths.stuckProcesses() }),
    [progress, process],
  );
  const id = processId(instance, process.token);
  const isOpen = progress.isComplete && !process.ending;
  const called = element ? (process.called.get(element.id) ?? []) : [...process.called.values()].flat();
  const aside = model && (
    <>
      {!progress.isComplete && <span className="muted">Reading its history…</span>}
      <Link href={workflowHref(model.definition.key, model.definition.id)}>{versionLabel(model.definition)}</Link>
      {isOpen && <MigrateButton source={model.definition} instance={{ id, marks }} />}
    </>
  );
  return (
    <Card title="Path" aside={aside}>
      {process.caller && <Callers process={process} models={models} />}
      <Diagram model={query} marks={marks} passages={process.passages} />
      {model && element && (
        <section aria-label="Element">
          <ElementPanel element={element} mark={marks.get(element.id)}>
            {isOpen && <ModifyButtons id={id} model={model} marks={marks} element={element} />}
          </ElementPanel>
        </section>
      )}
      {called.length > 0 && <Called items={called} stuck={stuck} models={models} />}
    </Card>
  );
}
