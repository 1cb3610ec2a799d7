import { Pause, Play, Server } from "lucide-react";
import { useAgents } from "../api/queries";
import { useBacklogs } from "../api/queues";
import type { Agent } from "../api/types";
import { namedVersions } from "../api/versions";
import { hostOf, number } from "../format";
import { Link } from "../navigation/Link";
import { href, workflowHref } from "../navigation/location";
import { PostButton } from "../ui/actions";
import { AgentCommands } from "../ui/AgentCommands";
import { Badge } from "../ui/Badge";
import { Card, Empty, Facts, Loaded, PageHeader } from "../ui/layout";
import { QueueTable } from "../ui/QueueTable";
import { Time, useNow } from "../ui/Time";

/** All work passes through a queue. It is a backlog once it has waited this long. */
const BACKLOG_MS = 1000;

function AgentState({ agent }: { agent: Agent }) {
  if (agent.idle) return <Badge tone="neutral">Idle, safe to stop</Badge>;
  return agent.draining ? <Badge tone="warning">Draining</Badge> : <Badge tone="success">Connected</Badge>;
}

/** An agent that is stopping by itself can be neither drained nor resumed. */
function DrainButton({ agent }: { agent: Agent }) {
  const path = `/v1/agents/${encodeURIComponent(agent.id)}`;
  if (agent.drained) {
    return <PostButton label="Resume" icon={Play} look="small" url={`${path}/resume`} done="It takes work again" />;
  }
  const done = "It finishes its tasks, and takes no more";
  return agent.draining ? null : (
    <PostButton label="Drain" icon={Pause} look="small" url={`${path}/drain`} done={done} />
  );
}

function AgentCard({ agent }: { agent: Agent }) {
  const served = Object.entries(agent.workflows).map(([name, versions]) => ({
    name,
    named: namedVersions(name, versions),
  }));
  const versions = new Set(served.flatMap(({ named }) => named));
  const workflows = served
    .filter(({ name }) => !versions.has(name))
    .map(({ name, named }) => {
      return (
        <Link key={name} href={workflowHref(name)}>
          {name}{" "}
          {named.map((version) => (
            <small key={version}>{version}</small>
          ))}
        </Link>
      );
    });
  const tasks = agent.tasks.map((name) => <span key={name}>{name}</span>);
  const state = (
    <div className="row">
      <AgentState agent={agent} />
      <DrainButton agent={agent} />
    </div>
  );
  return (
    <Card title={agent.name ?? agent.id} aside={state} padded>
      <Facts
        facts={{
          Build: agent.build,
          "Cluster node": agent.nodeUrl && <Link href={href("/cluster")}>{hostOf(agent.nodeUrl)}</Link>,
          Connected: <Time at={agent.connectedAt} />,
          "Tasks running": number(agent.running),
          "Free slots": number(agent.free),
          Queues: agent.queues.join(", "),
        }}
      />
      <Facts facts={{ Workflows: workflows.length > 0 ? <div className="chips">{workflows}</div> : "None" }} />
      <Facts facts={{ Tasks: tasks.length > 0 ? <div className="chips">{tasks}</div> : "None" }} />
    </Card>
  );
}

export function AgentsPage() {
  const agents = useAgents();
  const queues = useBacklogs().data ?? [];
  const unserved = queues.filter(({ served }) => !served);
  const now = useNow();
  const backlog = queues.filter(
    ({ served, waiting, oldestAt }) => served && waiting > 0 && now - Date.parse(oldestAt!) > BACKLOG_MS,
  );
  return (
    <>
      <PageHeader title="Agents" summary="The processes that run your code, and the work that waits for one." />
      {unserved.length > 0 && (
        <Card title="Work with no agent" aside={<span className="muted">It goes on once such an agent connects</span>}>
          <QueueTable items={unserved} />
        </Card>
      )}
      <Loaded query={agents}>
        {(all) =>
          all.length > 0 ? (
            <div className="columns">
              {all.map((agent) => (
                <AgentCard key={agent.id} agent={agent} />
              ))}
            </div>
          ) : (
            <Card>
              <Empty icon={Server} title="No agent is connected">
                Start one with <AgentCommands />. It finds this server through <code>PAWL_URL</code>, and this namespace
                through <code>PAWL_NAMESPACE</code>.
              </Empty>
            </Card>
          )
        }
      </Loaded>
      {backlog.length > 0 && (
        <Card title="Waiting for a free slot">
          <QueueTable items={backlog} />
        </Card>
      )}
    </>
  );
}
