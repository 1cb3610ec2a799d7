import { Clock, Inbox, MailX } from "lucide-react";
import { usePage } from "../api/queries";
import type { StrayEvent } from "../api/types";
import { capitalised, shortId } from "../format";
import { Link } from "../navigation/Link";
import { filterBy, href, instanceHref, useParameter } from "../navigation/location";
import { Badge } from "../ui/Badge";
import { Value } from "../ui/Code";
import { Segments } from "../ui/fields";
import { Card, Empty, Loaded, PageHeader } from "../ui/layout";
import { Pager, Table, type Column } from "../ui/Table";
import { Time } from "../ui/Time";
import { preview } from "../values/preview";

const STATES = [
  ["", "All"],
  ["held", "Held"],
  ["undeliverable", "Undeliverable"],
] as const;

function Summary({ event: { name, data, reason, expiresAt, workflow, key, instance } }: { event: StrayEvent }) {
  const addressee = instance ? instanceHref(instance) : href("/instances", { workflow, key });
  return (
    <>
      <span className="name">
        {name} <span className="muted">for {workflow}</span>{" "}
        <Link href={addressee}>{key ?? (instance && shortId(instance))}</Link>
      </span>
      <small>
        {reason && capitalised(reason)}
        {!reason && expiresAt && (
          <>
            No open instance has this key. The hold ends <Time at={expiresAt} />
          </>
        )}
      </small>
      {data != null && (
        <details>
          <summary className="mono one-line">{preview(data)}</summary>
          <Value label="Data" value={data} />
        </details>
      )}
    </>
  );
}

const COLUMNS: Column<StrayEvent>[] = [
  {
    title: "State",
    cell: ({ state }) =>
      state === "held" ? (
        <Badge tone="info">
          <Clock /> Held
        </Badge>
      ) : (
        <Badge tone="warning">
          <MailX /> Undeliverable
        </Badge>
      ),
  },
  { title: "Event", look: "main", cell: (event) => <Summary event={event} /> },
  { title: "Received", look: "numeric wide-only muted", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
];

export function EventsPage() {
  const state = useParameter("state");
  const page = usePage<StrayEvent>("/v1/events", { state, cursor: useParameter("cursor") });
  const empty = (
    <Empty icon={Inbox} title={`No ${state ?? "held or undeliverable"} events`}>
      An event that reached its instance is in that instance&apos;s timeline. To send one, open an{" "}
      <Link href={href("/instances", { state: "running" })}>instance</Link> or run <code>pawl send</code>.
    </Empty>
  );
  // Counted from the end, an event keeps its place while newer ones arrive.
  const keyOf = ({ receivedAt }: StrayEvent, index: number) => `${receivedAt} ${page.data!.items.length - index}`;
  return (
    <>
      <PageHeader
        title="Events"
        summary="Held events wait for an instance with their key. Undeliverable ones came too late, or were never read."
      >
        <Segments label="State" value={state ?? ""} options={STATES} onChange={(state) => filterBy({ state })} />
      </PageHeader>
      <Card>
        <Loaded query={page}>
          {({ items }) => <Table items={items} columns={COLUMNS} keyOf={keyOf} empty={empty} />}
        </Loaded>
        <Pager next={page.data?.next ?? null} />
      </Card>
    </>
  );
}
