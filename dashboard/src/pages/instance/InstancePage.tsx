import { CirclePause, Download, SearchX } from "lucide-react";
import { Problem } from "../../api/http";
import { useInstance } from "../../api/queries";
import type { Instance } from "../../api/types";
import { useModels } from "../../diagram/model";
import { dateTime, shortId, versionName } from "../../format";
import { ROOT } from "../../history/paths";
import { useTimeline } from "../../history/useTimeline";
import { Link } from "../../navigation/Link";
import {
  href,
  instanceHref,
  NAMESPACE,
  processId,
  useParameter,
  withQuery,
  workflowHref,
} from "../../navigation/location";
import { StatusBadge } from "../../ui/Badge";
import { CopyButton, Value } from "../../ui/Code";
import { Card, Empty, Facts, Loaded, Notice, PageHeader } from "../../ui/layout";
import { Elapsed } from "../../ui/Time";
import { UnservedNotice } from "../../ui/UnservedNotice";
import { PathCard, VariablesCard } from "../lazy";
import { Attributes } from "./Attributes";
import { CancellationNotice } from "./Cancellation";
import { Children } from "./Children";
import { EraseButton } from "./Erase";
import { Incidents } from "./Incidents";
import { InstanceActions } from "./InstanceActions";
import { TalkButtons } from "./Talk";
import { TimelineCard } from "./TimelineCard";
import { WaitingFor } from "./WaitingFor";

const PARENT = { label: "Instances", href: href("/instances") };
/** The server's own instance, which has the incidents of timer start events. */
const CATALOG = "pawl.catalog";

function InstanceLink({ id }: { id: string }) {
  return (
    <Link className="mono" href={instanceHref(id)}>
      {shortId(id)}
    </Link>
  );
}

function Summary({ instance }: { instance: Instance }) {
  const { id, kind, workflow, version, definition, parent, startedAt, finishedAt, traceId, priority, queue } = instance;
  const facts = {
    [definition ? "Process" : "Workflow"]: kind === "workflow" && (
      <Link href={workflowHref(workflow, definition)}>{workflow}</Link>
    ),
    Task: kind === "task" && workflow,
    Version: kind === "workflow" && (definition ? version : versionName(workflow, version)),
    Priority: priority ? String(priority) : null,
    Queue: queue !== "default" && queue,
    Started: dateTime(Date.parse(startedAt)),
    Duration: <Elapsed from={startedAt} to={finishedAt} />,
    Parent: parent && <InstanceLink id={parent} />,
    Continues: instance.previous && <InstanceLink id={instance.previous} />,
    "Continued as": instance.next && <InstanceLink id={instance.next} />,
    "Reason to cancel": instance.cancellation?.reason,
    Id: (
      <>
        <span className="mono">{id}</span> <CopyButton text={id} what="id" />
      </>
    ),
    Trace: traceId && (
      <>
        <span className="mono">{traceId}</span> <CopyButton text={traceId} what="trace id" />
      </>
    ),
  };
  return (
    <Card padded>
      <Facts facts={facts} />
      <Attributes instance={instance} />
    </Card>
  );
}

export function InstancePage({ id }: { id: string }) {
  const query = useInstance(id);
  const history = useTimeline(id);
  const timeline = history.data?.timeline;
  const isUnknown = query.error instanceof Problem && [400, 404].includes(query.error.status);
  const instance = isUnknown ? undefined : query.data;
  // The instance's own model is asked for at once, before its history has come.
  const models = useModels([
    ...new Set([...(instance?.definition ? [instance.definition] : []), ...(timeline?.paths.definitions ?? [])]),
  ]);
  const token = Number(useParameter("process") ?? ROOT);
  const process =
    timeline?.paths.processes.get(token) ??
    (history.data?.isComplete ? timeline?.paths.processes.get(ROOT) : undefined);
  if (!instance) {
    return (
      <>
        <PageHeader title="Instance" parent={PARENT} />
        {isUnknown ? (
          <Empty icon={SearchX} title="No such instance">
            It may have been removed, or be in another namespace. You can also{" "}
            <Link href={href("/instances")}>find it by its key</Link>.
          </Empty>
        ) : (
          <Loaded query={query}>{() => null}</Loaded>
        )}
      </>
    );
  }
  const { key, workflow, state, pausedBy } = instance;
  const isCatalog = instance.kind === "task" && workflow === CATALOG;
  return (
    <>
      <PageHeader
        title={isCatalog ? "Timer start events" : (key ?? workflow)}
        parent={PARENT}
        badge={<StatusBadge status={state} />}
      >
        <TalkButtons instance={instance} />
        {instance.kind === "workflow" && !instance.definition && (
          <a
            className="button"
            href={withQuery(`/v1/instances/${instance.id}/replay`, { namespace: NAMESPACE })}
            download
            title="A file to replay in a test or a debugger"
          >
            <Download /> Save history
          </a>
        )}
        {!instance.finishedAt && !isCatalog && <InstanceActions instance={instance} />}
        {instance.finishedAt && <EraseButton id={id} />}
      </PageHeader>
      <Summary instance={instance} />
      <CancellationNotice instance={instance} />
      {pausedBy === "workflow" && (
        <Notice tone="warning" icon={CirclePause}>
          Its whole workflow is paused. Resume it on <Link href={workflowHref(workflow)}>the workflow&apos;s page</Link>
          .
        </Notice>
      )}
      <UnservedNotice
        names={instance.waitingFor.flatMap(({ role, served, name }) => (role && served === false ? name! : []))}
      />
      <Incidents instance={instance} timeline={timeline} />
      {process && <PathCard instance={id} process={process} progress={history.data!} models={models} />}
      <WaitingFor instance={instance} timeline={timeline} />
      {process && (
        <VariablesCard
          id={processId(id, process.token)}
          model={models.get(process.definition)}
          isOpen={!process.ending && !instance.finishedAt}
          revision={history.data!.isComplete ? timeline!.paths.variableChanges : 0}
        />
      )}
      <Loaded query={history}>
        {(progress) => <TimelineCard instance={instance} progress={progress} models={models} />}
      </Loaded>
      {timeline && <Children timeline={timeline} />}
      <div className="columns">
        {!instance.definition && <Value label="Instance input" value={instance.input} />}
        {state === "completed" && !instance.definition && !instance.next && (
          <Value label="Instance result" value={instance.result} />
        )}
        {state === "failed" && <Value label="Instance error" value={instance.error} />}
      </div>
    </>
  );
}
