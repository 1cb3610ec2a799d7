import {
  Bell,
  CalendarClock,
  ClipboardList,
  Inbox,
  KeyRound,
  LayoutDashboard,
  List,
  ListOrdered,
  Network,
  Package,
  ScrollText,
  Server,
  TriangleAlert,
  Workflow,
} from "lucide-react";
import { Account } from "../access/Account";
import { may, ownToken, seesAllNamespaces } from "../access/caller";
import { connection } from "../api/live";
import { useIncidentGroups, useNamespaces } from "../api/queries";
import { errorTotal } from "../incidents/total";
import { Link } from "../navigation/Link";
import { href, NAMESPACE, usePath } from "../navigation/location";
import { useStore } from "../store";
import { Select } from "../ui/fields";
import logo from "./logo.svg";
import { ThemeToggle } from "./ThemeToggle";

const SECTIONS = [
  { path: "/", label: "Overview", Icon: LayoutDashboard },
  { path: "/workflows", label: "Workflows", Icon: Workflow },
  { path: "/errors", label: "Errors", Icon: TriangleAlert },
  { path: "/alerts", label: "Alerts", Icon: Bell },
  { path: "/instances", label: "Instances", Icon: List },
  { path: "/schedules", label: "Schedules", Icon: CalendarClock },
  { path: "/tasks", label: "Tasks", Icon: ClipboardList },
  { path: "/deployments", label: "Deployments", Icon: Package },
  { path: "/queues", label: "Queues", Icon: ListOrdered },
  { path: "/agents", label: "Agents", Icon: Server },
  { path: "/events", label: "Events", Icon: Inbox },
  { path: "/cluster", label: "Cluster", Icon: Network, isShown: seesAllNamespaces },
  { path: "/tokens", label: "Tokens", Icon: KeyRound, isShown: () => may("admin") },
  { path: "/audit", label: "Audit log", Icon: ScrollText, isShown: () => may("admin") },
];

const CONNECTION = {
  connecting: { label: "Connecting", tone: "neutral" },
  live: { label: "Live", tone: "success" },
  unreachable: { label: "Offline", tone: "warning" },
};

export function Sidebar() {
  const section = `/${usePath().split("/")[1]}`;
  const namespaces = useNamespaces().data ?? [];
  const groups = useIncidentGroups().data;
  const { label, tone } = CONNECTION[useStore(connection)];
  return (
    <header className="sidebar">
      <Link className="brand" href={href("/")}>
        <img src={logo} alt="" /> Pawl
      </Link>
      <Select
        label="Namespace"
        value={NAMESPACE}
        options={ownToken()?.namespaces ?? namespaces.map(({ name }) => name)}
        onChange={(namespace) => location.assign(href(section, {}, namespace))}
      />
      <nav aria-label="Sections">
        {SECTIONS.filter(({ isShown }) => isShown?.() ?? true).map(({ path, label, Icon }) => (
          <Link key={path} href={href(path)} aria-current={path === section ? "page" : undefined}>
            <Icon />
            <span>{label}</span>
            {path === "/errors" && !!groups?.items.length && <span className="nav-count">{errorTotal(groups)}</span>}
          </Link>
        ))}
      </nav>
      <Account />
      <div className="sidebar-foot">
        <span className={`connection tone-${tone}`}>{label}</span>
        <ThemeToggle />
      </div>
    </header>
  );
}
