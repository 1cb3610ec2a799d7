import type { ReactNode } from "react";
import type { Queue } from "../api/types";
import { number } from "../format";
import { Link } from "../navigation/Link";
import { workflowHref } from "../navigation/location";
import { StatusBadge } from "./Badge";
import { Table, type Column } from "./Table";
import { Time } from "./Time";

function needs({ type, name, version }: Queue): string {
  if (type === "task") return "Needs an agent or worker that serves this task";
  return version && version !== name ? `Needs an agent with version ${version}` : "Needs an agent with this workflow";
}

const COLUMNS: Column<Queue>[] = [
  {
    title: "Work",
    look: "main",
    cell: (queue) => (
      <>
        {queue.type === "task" ? (
          <span className="name">{queue.name}</span>
        ) : (
          <Link className="name" href={workflowHref(queue.name)}>
            {queue.name}
          </Link>
        )}
        <small>{needs(queue)}</small>
      </>
    ),
  },
  { title: "State", look: "wide-only", cell: ({ served }) => <StatusBadge status={served ? "queued" : "unserved"} /> },
  { title: "Waiting", look: "numeric", cell: ({ waiting }) => number(waiting) },
  { title: "Oldest", look: "numeric muted", cell: ({ oldestAt }) => <Time at={oldestAt} /> },
];

export function QueueTable({ items, empty }: { items: Queue[]; empty?: ReactNode }) {
  const keyOf = ({ type, name, version }: Queue) => JSON.stringify([type, name, version]);
  return <Table items={items} columns={COLUMNS} keyOf={keyOf} empty={empty} />;
}
