import { TriangleAlert, WifiOff } from "lucide-react";
import { useEffect, useRef } from "react";
import { may, ownToken } from "../access/caller";
import { connection } from "../api/live";
import { missing } from "../api/missing";
import { expand, PARTITIONS } from "../cluster/partitions";
import { DropZone } from "../deployments/DropZone";
import { Link } from "../navigation/Link";
import { href, NAMESPACE, useParameter, usePath } from "../navigation/location";
import { AuditPage } from "../pages/access/AuditPage";
import { TokensPage } from "../pages/access/TokensPage";
import { AgentsPage } from "../pages/AgentsPage";
import { AlertsPage } from "../pages/alerts/AlertsPage";
import { ClusterPage } from "../pages/ClusterPage";
import { ErrorGroupPage } from "../pages/ErrorGroupPage";
import { ErrorsPage } from "../pages/ErrorsPage";
import { EventsPage } from "../pages/EventsPage";
import { InstancePage } from "../pages/instance/InstancePage";
import { InstancesPage } from "../pages/InstancesPage";
import { DeploymentsPage, TaskPage, TasksPage } from "../pages/lazy";
import { OverviewPage } from "../pages/OverviewPage";
import { QueuePage } from "../pages/queues/QueuePage";
import { QueuesPage } from "../pages/queues/QueuesPage";
import { SchedulePage } from "../pages/schedules/SchedulePage";
import { SchedulesPage } from "../pages/schedules/SchedulesPage";
import { WorkflowPage } from "../pages/workflow/WorkflowPage";
import { WorkflowsPage } from "../pages/WorkflowsPage";
import { useStore } from "../store";
import { Failure } from "../ui/layout";
import { Toast } from "../ui/Toast";
import { Boundary } from "./Boundary";
import { catchLostFocus } from "./focus";
import { Sidebar } from "./Sidebar";

/** The server lists the same paths, in src/api/http/dashboard.c. */
function pageAt(path: string, name?: string, group?: string, task?: string) {
  const [, section, id] = path.split("/");
  switch (section) {
    case "workflows":
      return name ? <WorkflowPage name={name} /> : <WorkflowsPage />;
    case "errors":
      return group ? <ErrorGroupPage group={group} /> : <ErrorsPage />;
    case "alerts":
      return <AlertsPage />;
    case "instances":
      return id ? <InstancePage id={id} /> : <InstancesPage />;
    case "queues":
      return name ? <QueuePage name={name} /> : <QueuesPage />;
    case "schedules":
      return name ? <SchedulePage name={name} /> : <SchedulesPage />;
    case "agents":
      return <AgentsPage />;
    case "events":
      return <EventsPage />;
    case "tasks":
      return task ? <TaskPage id={task} /> : <TasksPage />;
    case "deployments":
      return <DeploymentsPage />;
    case "cluster":
      return <ClusterPage />;
    case "tokens":
      return <TokensPage />;
    case "audit":
      return <AuditPage />;
    default:
      return <OverviewPage />;
  }
}

export function App() {
  const path = usePath();
  const name = useParameter("name");
  const group = useParameter("group");
  const task = useParameter("task");
  const isUnreachable = useStore(connection) === "unreachable";
  const lacking = useStore(missing);
  const isForeign = ownToken()?.namespaces?.includes(NAMESPACE) === false;
  const view = JSON.stringify([path, name, group, task]);
  const main = useRef<HTMLElement>(null);
  const shown = useRef(view);

  // As after a real page load, the keyboard starts at the top of the new view.
  useEffect(() => {
    if (shown.current === view) return;
    shown.current = view;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);
  useEffect(() => catchLostFocus(main.current!), []);

  return (
    <div className="app">
      <a className="skip-link button primary" href="#main">
        Skip to content
      </a>
      <Sidebar />
      <main id="main" ref={main} tabIndex={-1}>
        {isUnreachable && !isForeign && (
          <div className="banner tone-warning" role="alert">
            <WifiOff /> The server cannot be reached, so this page may be out of date. It reconnects by itself.
          </div>
        )}
        {!isUnreachable && lacking && path !== "/cluster" && (
          <div className="banner tone-warning" role="alert">
            <TriangleAlert />
            <span>
              Lists and counts are incomplete: {expand(lacking).length} of {PARTITIONS} partitions do not answer.{" "}
              <Link href={href("/cluster")}>See why</Link>
            </span>
          </div>
        )}
        <div className="page" key={view}>
          {isForeign ? (
            <Failure error={new Error(`Your token is not for the namespace ${NAMESPACE}. Choose another.`)} />
          ) : (
            <Boundary>{pageAt(path, name, group, task)}</Boundary>
          )}
        </div>
      </main>
      {may("operator") && <DropZone />}
      <Toast />
    </div>
  );
}
