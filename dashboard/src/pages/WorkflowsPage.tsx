import { Workflow as WorkflowIcon } from "lucide-react";
import { useStats, useWorkflows } from "../api/queries";
import { STATES, type Workflow } from "../api/types";
import { namedVersions } from "../api/versions";
import { Sparkline } from "../charts/marks";
import { useRange } from "../charts/range";
import { Throughput } from "../charts/Throughput";
import { DeployButton } from "../deployments/DropZone";
import { count, number } from "../format";
import { Link } from "../navigation/Link";
import { workflowHref } from "../navigation/location";
import { Retention } from "../retention/Retention";
import { AgentCommands } from "../ui/AgentCommands";
import { StatusBadge } from "../ui/Badge";
import { countColumns } from "../ui/counts";
import { Card, Empty, Loaded, PageHeader } from "../ui/layout";
import { Table, type Column } from "../ui/Table";

function Name({ workflow: { name, bpmn, called, paused, agents, versions } }: { workflow: Workflow }) {
  const named = namedVersions(
    name,
    versions.map(({ version }) => version),
  ).length;
  return (
    <>
      <Link className="name" href={workflowHref(name)}>
        {name}
      </Link>
      <small>
        {paused && <StatusBadge status="paused" />}{" "}
        {bpmn ? (
          `BPMN · version ${versions.at(-1)?.version}`
        ) : agents ? (
          count(agents, "agent")
        ) : (
          <StatusBadge status="unserved" />
        )}
        {!!(called?.open || called?.ended) &&
          ` · called by others: ${number(called.open)} open, ${number(called.ended)} ended`}
        {!bpmn && named > 0 && ` · ${count(named, "version")}`}
      </small>
    </>
  );
}

export function WorkflowTable({ items }: { items: Workflow[] }) {
  const range = useRange();
  const series = useStats({ range, by: "workflow" }).data?.series;
  const starts = new Map(series?.map(({ workflow, started }) => [workflow, started]));
  const columns: Column<Workflow>[] = [
    { title: "Workflow", look: "main", cell: (workflow) => <Name workflow={workflow} /> },
    { title: `Starts, ${range}`, look: "wide-only", cell: ({ name }) => <Sparkline values={starts.get(name) ?? []} /> },
    ...countColumns<Workflow>(STATES, ({ name }) => ({ workflow: name })),
  ];
  const empty = (
    <Empty icon={WorkflowIcon} title="No workflows yet">
      Start an agent with <AgentCommands />. Then start an instance with <code>pawl start WORKFLOW</code>. Or drop a{" "}
      <code>.bpmn</code> file on this page. If you expected some here, check the namespace.
    </Empty>
  );
  return <Table items={items} columns={columns} keyOf={({ name }) => name} empty={empty} />;
}

export function WorkflowsPage() {
  const workflows = useWorkflows();
  return (
    <>
      <PageHeader title="Workflows" summary="Every workflow that has instances, is deployed or is served by an agent.">
        <DeployButton />
      </PageHeader>
      {workflows.data?.length !== 0 && <Throughput />}
      <Card>
        <Loaded query={workflows}>{(items) => <WorkflowTable items={items} />}</Loaded>
      </Card>
      <Retention />
    </>
  );
}
