// What the pages of a workflow in code and of a process have in common.
import { CirclePause } from "lucide-react";
import { useIncidentGroups } from "../../api/queries";
import { STATES, type Workflow } from "../../api/types";
import { number } from "../../format";
import { GroupTable } from "../../incidents/GroupTable";
import { Link } from "../../navigation/Link";
import { href } from "../../navigation/location";
import { STATUSES } from "../../ui/Badge";
import { Card, Notice, Tile } from "../../ui/layout";

const GROUPS_SHOWN = 3;

export const WORKFLOWS = { label: "Workflows", href: href("/workflows") };

export function PausedNotice() {
  return (
    <Notice tone="warning" icon={CirclePause}>
      <strong>This workflow is paused.</strong> Its instances, new ones too, start no steps until you resume it.
    </Notice>
  );
}

export function StateTiles({ workflow: { name, counts } }: { workflow: Workflow }) {
  return (
    <div className="tiles">
      {STATES.map((state) => (
        <Tile
          key={state}
          label={STATUSES[state].label}
          value={number(counts[state] ?? 0)}
          alarm={state === "stuck" && !!counts.stuck}
          to={href("/instances", { workflow: name, state })}
        />
      ))}
    </div>
  );
}

export function WorkflowErrors({ name }: { name: string }) {
  const groups = useIncidentGroups({ workflow: name }).data?.items ?? [];
  if (groups.length === 0) return null;
  return (
    <Card title="Errors" aside={<Link href={href("/errors", { workflow: name })}>All its errors</Link>}>
      <GroupTable items={groups.slice(0, GROUPS_SHOWN)} />
    </Card>
  );
}
