import { Tag, Trash2 } from "lucide-react";
import type { Version, Workflow } from "../../api/types";
import { unchosenLast } from "../../api/versions";
import { number, versionName } from "../../format";
import { Badge, StatusBadge } from "../../ui/Badge";
import { countColumns } from "../../ui/counts";
import { Card } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";

function Verdict({ version: { version, current, safeToDelete, open, agents } }: { version: Version }) {
  if (open > 0 && agents === 0) return <StatusBadge status="unserved" />;
  if (version === null) return null;
  if (current) {
    return (
      <Badge tone="accent">
        <Tag /> Current
      </Badge>
    );
  }
  if (!safeToDelete) return <Badge tone="neutral">Still needed</Badge>;
  return (
    <Badge tone="success">
      <Trash2 /> Safe to delete
    </Badge>
  );
}

export function Versions({ workflow: { name, versions } }: { workflow: Workflow }) {
  const columns: Column<Version>[] = [
    {
      title: "Version",
      look: "main",
      cell: ({ version, open, current, safeToDelete }) => (
        <>
          <span className="name">{versionName(name, version)}</span>
          {version === name && <small>Began while the workflow had no versions</small>}
          {version !== null && version !== name && open === 0 && !current && !safeToDelete && (
            <small>An unversioned instance may still take it</small>
          )}
          {version === null && <small>Took no turn on an agent</small>}
        </>
      ),
    },
    { title: "Code", cell: (version) => <Verdict version={version} /> },
    { title: "Agents", look: "numeric wide-only", cell: ({ agents }) => number(agents) },
    { title: "Open", look: "numeric", cell: ({ open }) => number(open) },
    ...countColumns<Version>(["running", "stuck", "paused", "completed"], ({ version }) =>
      version === null ? null : { workflow: name, version },
    ).map((column) => ({ ...column, look: "numeric wide-only" })),
  ];
  return (
    <Card title="Versions">
      <Table items={unchosenLast(versions)} columns={columns} keyOf={({ version }) => version ?? ""} />
    </Card>
  );
}
