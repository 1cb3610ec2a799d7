import type { ReactNode } from "react";
import type { IncidentGroup } from "../api/types";
import { isNumbered, number } from "../format";
import { Link } from "../navigation/Link";
import { groupHref } from "../navigation/location";
import { Table, type Column } from "../ui/Table";
import { Time } from "../ui/Time";
import { RetryGroupButton } from "./bulk";
import { gistOfCause } from "./gist";

function placeOf({ workflow, version, name }: IncidentGroup): string {
  return [isNumbered(version) ? `${workflow}, version ${version}` : (version ?? workflow), name]
    .filter(Boolean)
    .join(" › ");
}

const COLUMNS: Column<IncidentGroup>[] = [
  { title: "Count", look: "numeric", cell: ({ count }) => <strong className="count alarm">{number(count)}</strong> },
  {
    title: "Cause",
    look: "main",
    cell: (group) => (
      <>
        <Link className="name" href={groupHref(group.group)}>
          {group.kind} <span className="muted">in {placeOf(group)}</span>
        </Link>
        <small className="gist">{gistOfCause(group)}</small>
      </>
    ),
  },
  { title: "Build", look: "wide-only muted", cell: ({ build }) => build ?? "–" },
  { title: "First", look: "numeric wide-only muted", cell: ({ firstAt }) => <Time at={firstAt} /> },
  { title: "Last", look: "numeric wide-only muted", cell: ({ lastAt }) => <Time at={lastAt} /> },
  {
    title: "Actions",
    look: "actions wide-only",
    cell: (group) => <RetryGroupButton found={group} look="small" />,
  },
];

export function GroupTable({ items, empty }: { items: IncidentGroup[]; empty?: ReactNode }) {
  return <Table items={items} columns={COLUMNS} keyOf={({ group }) => group} empty={empty} />;
}
