import { number, shortId } from "../../format";
import { latestWith, stepEntry, type Row, type Timeline } from "../../history/timeline";
import { Link } from "../../navigation/Link";
import { instanceHref } from "../../navigation/location";
import { Badge, StatusBadge } from "../../ui/Badge";
import { Card } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";

const SHOWN = 20;

function ChildLink({ row }: { row: Row }) {
  const { name, key } = stepEntry(row);
  const id = latestWith(row, "instance")?.instance;
  if (!id) return name;
  return (
    <Link className="name" href={instanceHref(id)}>
      {name} <span className="muted">{key ?? shortId(id)}</span>
    </Link>
  );
}

export function Children({ timeline }: { timeline: Timeline }) {
  const { children } = timeline;
  if (children.length === 0) return null;
  const columns: Column<Row>[] = [
    { title: "Step", look: "numeric muted", cell: ({ step }) => step },
    { title: "Instance", look: "main", cell: (row) => <ChildLink row={row} /> },
    {
      title: "As a step",
      cell: (row) =>
        stepEntry(row).type === "ChildRequested" ? (
          <StatusBadge status={timeline.statusOf(row)!} />
        ) : (
          <Badge tone="neutral">Dispatched</Badge>
        ),
    },
  ];
  const rest = children.length > SHOWN && `The latest ${SHOWN} of ${number(children.length)}. The timeline has all`;
  return (
    <Card title="Children" aside={rest && <span className="muted">{rest}</span>}>
      <Table items={children.slice(-SHOWN)} columns={columns} keyOf={({ index }) => index} />
    </Card>
  );
}
