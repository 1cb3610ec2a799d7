// The instances that are at one element of a process.
import { restUrl, useRestPage, type ProcessInstance } from "../../api/camunda";
import type { IncidentGroup } from "../../api/types";
import { ElementPanel } from "../../diagram/ElementPanel";
import { BODY, isWithin, type Mark, type Model, type ModelElement } from "../../diagram/model";
import { firstLine, shortId } from "../../format";
import { GroupTable } from "../../incidents/GroupTable";
import { Link } from "../../navigation/Link";
import { filterBy, instanceHref, useParameter } from "../../navigation/location";
import { StatusBadge } from "../../ui/Badge";
import { Segments } from "../../ui/fields";
import { Loaded } from "../../ui/layout";
import { Pager, Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";

const PAGE_SIZE = 10;
const LISTS = [
  ["", "Instances"],
  ["incidents", "Incidents"],
] as const;

interface Props {
  model: Model;
  element: ModelElement;
  mark?: Mark;
  deadlocks: IncidentGroup[];
}

interface ElementIncident {
  id: string;
  processInstanceId: string;
  causeIncidentId: string;
  incidentMessage: string | null;
  incidentTimestamp: string;
}

const INSTANCE_COLUMNS: Column<ProcessInstance>[] = [
  {
    title: "Business key or id",
    look: "main",
    cell: ({ id, businessKey, suspended }) => (
      <>
        <Link className={businessKey ? "name" : "name mono"} href={instanceHref(id)}>
          {businessKey || shortId(id)}
        </Link>{" "}
        {suspended && <StatusBadge status="paused" />}
      </>
    ),
  },
  { title: "Id", look: "wide-only mono muted", cell: ({ id }) => shortId(id) },
];

const INCIDENT_COLUMNS: Column<ElementIncident>[] = [
  {
    title: "Incident",
    look: "main",
    cell: ({ id, causeIncidentId, processInstanceId, incidentMessage }) => (
      <>
        <Link className="name mono" href={instanceHref(processInstanceId)}>
          {shortId(processInstanceId)}
        </Link>
        <small className="gist">
          {causeIncidentId === id ? firstLine(incidentMessage ?? "") : "In the process that it has called"}
        </small>
      </>
    ),
  },
  { title: "Raised", look: "numeric muted", cell: ({ incidentTimestamp }) => <Time at={incidentTimestamp} /> },
];

function Page<Item extends { id: string }>({
  path,
  filter,
  columns,
  none,
}: {
  path: string;
  filter: Record<string, string>;
  columns: Column<Item>[];
  none: string;
}) {
  const page = useRestPage<Item>(restUrl(path), filter, useParameter("cursor"), PAGE_SIZE);
  const empty = <p className="card-body muted">{none}</p>;
  return (
    <>
      <Loaded query={page}>
        {({ items }) => <Table items={items} columns={columns} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
      <Pager next={page.data?.next ?? null} staysInView />
    </>
  );
}

export function ElementInstances({ model, element, mark, deadlocks }: Props) {
  const list = useParameter("list");
  const processDefinitionId = model.definition.id;
  // An instance is listed only by its innermost elements.
  const activityIdIn = [...model.elements.values()]
    .filter((other) => isWithin(other, element))
    .flatMap(({ id, isMultiInstance }) => (isMultiInstance ? [id, id + BODY] : id))
    .join();
  return (
    <section aria-label="Element">
      <ElementPanel element={element} mark={mark}>
        <Segments label="List" value={list ?? ""} options={LISTS} onChange={(list) => filterBy({ list })} />
      </ElementPanel>
      {deadlocks.length > 0 && <GroupTable items={deadlocks} />}
      {list === "incidents" ? (
        <Page
          path="incident"
          filter={{
            processDefinitionId,
            activityId: mark?.stuckAt ?? element.id,
            sortBy: "incidentTimestamp",
            sortOrder: "desc",
          }}
          columns={INCIDENT_COLUMNS}
          none={`There is no ${deadlocks.length > 0 ? "other " : ""}incident here.`}
        />
      ) : (
        <Page
          path="process-instance"
          filter={{ processDefinitionId, activityIdIn }}
          columns={INSTANCE_COLUMNS}
          none="No instance is here now."
        />
      )}
    </section>
  );
}
