import { CirclePause, SearchX, Unplug } from "lucide-react";
import { useIncidentGroups, useWorkflows } from "../../api/queries";
import { STATES } from "../../api/types";
import { RangePicker } from "../../charts/range";
import { number } from "../../format";
import { GroupTable } from "../../incidents/GroupTable";
import { Link } from "../../navigation/Link";
import { href } from "../../navigation/location";
import { STATUSES } from "../../ui/Badge";
import { Card, Empty, Loaded, Notice, PageHeader, Tile } from "../../ui/layout";
import { PauseWorkflowButton } from "./PauseWorkflow";
import { VersionCharts } from "./VersionCharts";
import { Versions } from "./Versions";

const GROUPS_SHOWN = 3;

export function WorkflowPage({ name }: { name: string }) {
  const workflows = useWorkflows();
  const groups = useIncidentGroups({ workflow: name }).data?.items ?? [];
  const workflow = workflows.data?.find((other) => other.name === name);
  return (
    <>
      <PageHeader title={name} parent={{ label: "Workflows", path: "/workflows" }}>
        <RangePicker />
        {workflow && <PauseWorkflowButton workflow={workflow} />}
      </PageHeader>
      {!workflow && (
        <Loaded query={workflows}>
          {() => (
            <Empty icon={SearchX} title="No such workflow">
              It has no instances, and no agent serves it. Check its name and the namespace.
            </Empty>
          )}
        </Loaded>
      )}
      {workflow?.paused && (
        <Notice tone="warning" icon={CirclePause}>
          <strong>This workflow is paused.</strong> Its instances, new ones too, start no steps until you resume it.
        </Notice>
      )}
      {workflow?.agents === 0 && (
        <Notice tone="warning" icon={Unplug}>
          <strong>No connected agent serves this workflow.</strong> Its instances wait until one does.
        </Notice>
      )}
      {workflow && (
        <div className="tiles">
          {STATES.map((state) => (
            <Tile
              key={state}
              label={STATUSES[state].label}
              value={number(workflow.counts[state] ?? 0)}
              alarm={state === "stuck" && !!workflow.counts.stuck}
              to={href("/instances", { workflow: name, state })}
            />
          ))}
        </div>
      )}
      {groups.length > 0 && (
        <Card title="Errors" aside={<Link href={href("/errors", { workflow: name })}>All its errors</Link>}>
          <GroupTable items={groups.slice(0, GROUPS_SHOWN)} />
        </Card>
      )}
      {(workflow || workflows.isPending) && <VersionCharts workflow={name} />}
      {workflow && <Versions workflow={workflow} />}
    </>
  );
}
