import { CirclePause, SearchX } from "lucide-react";
import { Problem } from "../../api/http";
import { useInstance } from "../../api/queries";
import type { Instance } from "../../api/types";
import { dateTime, shortId, versionName } from "../../format";
import { useTimeline } from "../../history/useTimeline";
import { Link } from "../../navigation/Link";
import { href, instanceHref, workflowHref } from "../../navigation/location";
import { StatusBadge } from "../../ui/Badge";
import { CopyButton, Value } from "../../ui/Code";
import { Card, Empty, Facts, Loaded, Notice, PageHeader } from "../../ui/layout";
import { Elapsed } from "../../ui/Time";
import { Children } from "./Children";
import { Incidents } from "./Incidents";
import { InstanceActions } from "./InstanceActions";
import { TimelineCard } from "./TimelineCard";
import { WaitingFor } from "./WaitingFor";

const PARENT = { label: "Instances", path: "/instances" };

function Summary({ instance }: { instance: Instance }) {
  const { id, kind, workflow, version, parent, startedAt, finishedAt } = instance;
  const facts = {
    Workflow: kind === "workflow" && <Link href={workflowHref(workflow)}>{workflow}</Link>,
    Task: kind === "task" && workflow,
    Version: kind === "workflow" && versionName(workflow, version),
    Started: dateTime(Date.parse(startedAt)),
    Duration: <Elapsed from={startedAt} to={finishedAt} />,
    Parent: parent && (
      <Link className="mono" href={instanceHref(parent)}>
        {shortId(parent)}
      </Link>
    ),
    Id: (
      <>
        <span className="mono">{id}</span> <CopyButton text={id} what="id" />
      </>
    ),
  };
  return (
    <Card padded>
      <Facts facts={facts} />
    </Card>
  );
}

export function InstancePage({ id }: { id: string }) {
  const query = useInstance(id);
  const history = useTimeline(id);
  const instance = query.data;
  if (!instance) {
    const isUnknown = query.error instanceof Problem && [400, 404].includes(query.error.status);
    return (
      <>
        <PageHeader title="Instance" parent={PARENT} />
        {isUnknown ? (
          <Empty icon={SearchX} title="No such instance">
            It may be in another namespace. You can also <Link href={href("/instances")}>find it by its key</Link>.
          </Empty>
        ) : (
          <Loaded query={query}>{() => null}</Loaded>
        )}
      </>
    );
  }
  const { key, workflow, state, pausedBy } = instance;
  const timeline = history.data?.timeline;
  return (
    <>
      <PageHeader title={key ?? workflow} parent={PARENT} badge={<StatusBadge status={state} />}>
        {!instance.finishedAt && <InstanceActions instance={instance} />}
      </PageHeader>
      <Summary instance={instance} />
      {pausedBy === "workflow" && (
        <Notice tone="warning" icon={CirclePause}>
          Its whole workflow is paused. Resume it on <Link href={workflowHref(workflow)}>the workflow&apos;s page</Link>
          .
        </Notice>
      )}
      <Incidents instance={instance} timeline={timeline} />
      <WaitingFor instance={instance} timeline={timeline} />
      <Loaded query={history}>{(progress) => <TimelineCard instance={instance} progress={progress} />}</Loaded>
      {timeline && <Children timeline={timeline} />}
      <div className="columns">
        <Value label="Instance input" value={instance.input} />
        {state === "completed" && <Value label="Instance result" value={instance.result} />}
        {state === "failed" && <Value label="Instance error" value={instance.error} />}
      </div>
    </>
  );
}
