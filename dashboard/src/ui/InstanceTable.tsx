import type { ReactNode } from "react";
import type { InstanceSummary } from "../api/types";
import { number, shortId, versionName } from "../format";
import { Link } from "../navigation/Link";
import { instanceHref } from "../navigation/location";
import { StatusBadge } from "./Badge";
import { Table, type Column } from "./Table";
import { Elapsed, Time } from "./Time";

const COLUMNS: Column<InstanceSummary>[] = [
  { title: "State", cell: ({ state }) => <StatusBadge status={state} /> },
  {
    title: "Key or id",
    look: "main",
    cell: ({ id, key, workflow }) => (
      <>
        <Link className={key === null ? "name mono" : "name"} href={instanceHref(id)}>
          {key ?? shortId(id)}
        </Link>
        <small className="narrow-only">{workflow}</small>
      </>
    ),
  },
  { title: "Workflow", look: "wide-only", cell: ({ workflow }) => workflow },
  {
    title: "Version",
    look: "wide-only muted",
    cell: ({ kind, workflow, version }) => (kind === "task" ? "–" : versionName(workflow, version)),
  },
  { title: "Steps", look: "numeric wide-only", cell: ({ steps }) => number(steps) },
  {
    title: "Duration",
    look: "numeric wide-only",
    cell: ({ startedAt, finishedAt }) => <Elapsed from={startedAt} to={finishedAt} />,
  },
  { title: "Started", look: "numeric muted", cell: ({ startedAt }) => <Time at={startedAt} /> },
];

interface Props {
  items: InstanceSummary[];
  empty?: ReactNode;
  action?(instance: InstanceSummary): ReactNode;
}

export function InstanceTable({ items, empty, action }: Props) {
  const columns = action ? [...COLUMNS, { title: "Actions", look: "actions wide-only", cell: action }] : COLUMNS;
  // An instance with several incidents in one group is listed for each.
  const distinct = [...new Map(items.map((item) => [item.id, item])).values()];
  return <Table items={distinct} columns={columns} keyOf={({ id }) => id} empty={empty} />;
}
