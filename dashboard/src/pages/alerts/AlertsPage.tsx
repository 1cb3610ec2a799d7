import { BellOff, BellRing, CircleCheck } from "lucide-react";
import { may } from "../../access/caller";
import { useAlerts, useAlertSettings, useWebhooks, type Alert, type AlertSettings } from "../../api/alerts";
import { useWorkflows } from "../../api/queries";
import type { Workflow } from "../../api/types";
import { count } from "../../format";
import { Link } from "../../navigation/Link";
import { groupHref, href, policyHref } from "../../navigation/location";
import { Badge } from "../../ui/Badge";
import { Card, Empty, Loaded, PageHeader } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Deadlines, overdueHref, Waits } from "./settings";
import { Webhooks } from "./Webhooks";

function remedy({ cause }: Alert, settings?: AlertSettings, workflows?: Workflow[]): [label: string, address: string] {
  switch (cause.type) {
    case "incident":
      return ["See the error", groupHref(cause.group!)];
    case "unserved":
      return ["See the agents", href("/agents")];
    case "backlog":
      return ["See the queue", policyHref(cause.queue === "task" ? "task" : "workflow", cause.name!)];
    case "breaker":
      return ["See the breaker", policyHref("dependency", cause.name!)];
    case "overdue":
      return ["See the instances", overdueHref(cause.workflow!, settings, workflows)];
    case "outage":
      return ["See the cluster", href("/cluster")];
    case "overflow":
      return ["See the overview", href("/")];
  }
}

function Summary({ alert }: { alert: Alert }) {
  const [label, address] = remedy(alert, useAlertSettings().data, useWorkflows().data);
  return (
    <>
      <span className="name">{alert.summary}</span>
      <small>
        <Link href={address}>{label}</Link>
        {alert.untold.length > 0 && ` · Not yet delivered to ${count(alert.untold.length, "webhook")}`}
      </small>
    </>
  );
}

const COLUMNS: Column<Alert>[] = [
  {
    title: "State",
    cell: ({ resolvedAt }) =>
      resolvedAt ? (
        <Badge tone="success">
          <CircleCheck /> Over
        </Badge>
      ) : (
        <Badge tone="danger">
          <BellRing /> Open
        </Badge>
      ),
  },
  { title: "Cause, when it opened", look: "main wrapping", cell: (alert) => <Summary alert={alert} /> },
  { title: "Opened", look: "wide-only", cell: ({ openedAt }) => <Time at={openedAt} /> },
];

const CAUSES =
  "a new group of errors, an open breaker, work with no agent, an old backlog, or an instance past its deadline";

const NoAlerts = () => (
  <Empty icon={CircleCheck} title="No alert is open">
    One opens for {CAUSES}.
  </Empty>
);

function NoAlertsOrNoWebhooks() {
  return useWebhooks().data?.items.length === 0 ? (
    <Empty icon={BellOff} title="Nobody is told when something goes wrong">
      Add a webhook below, or with <code>pawl webhooks add URL</code>. It gets one message for {CAUSES}.
    </Empty>
  ) : (
    <NoAlerts />
  );
}

export function AlertsPage() {
  return (
    <>
      <PageHeader title="Alerts" summary="Webhooks are told once of each cause, and again when it is over." />
      <Card>
        <Loaded query={useAlerts()}>
          {({ items }) => (
            <Table
              items={items}
              columns={COLUMNS}
              keyOf={({ id }) => id}
              empty={may("admin") ? <NoAlertsOrNoWebhooks /> : <NoAlerts />}
            />
          )}
        </Loaded>
      </Card>
      {may("admin") && <Webhooks />}
      <Deadlines />
      <Waits />
    </>
  );
}
