// Bulk retries, kills, pauses and resumes, with their progress.
import { Square } from "lucide-react";
import { instanceUrl } from "../api/http";
import { useJobs } from "../api/queries";
import type { Job } from "../api/types";
import { count, number } from "../format";
import { PostButton } from "../ui/actions";
import { Badge, StatusBadge } from "../ui/Badge";
import { Card } from "../ui/layout";
import { Table, type Column } from "../ui/Table";
import { Time, useNow } from "../ui/Time";

const RECENT_MS = 10 * 60_000;
const RECENT_SHOWN = 3;
const ACTIONS = { retry: "Retry", kill: "Kill", pause: "Pause", resume: "Resume" };

function Summary({ job: { action, matched, remaining, workflow, kind, group, perSecond } }: { job: Job }) {
  const scope = [group && "One group", kind, workflow].filter(Boolean).join(", ") || "All errors";
  return (
    <>
      <span className="name">
        {ACTIONS[action]} {count(matched, action === "retry" || remaining !== null ? "error" : "instance")}
      </span>
      <small>{perSecond ? `${scope}, ${perSecond} per second` : scope}</small>
    </>
  );
}

function Progress({ job: { matched, remaining, finishedAt } }: { job: Job }) {
  if (finishedAt) return null;
  if (remaining === null) return <progress aria-label="Progress" />;
  const done = Math.max(0, matched - remaining);
  return (
    <>
      <progress aria-label="Progress" max={matched} value={done} />
      <small>
        {number(done)} of {number(matched)}
      </small>
    </>
  );
}

const COLUMNS: Column<Job>[] = [
  { title: "Job", look: "main", cell: (job) => <Summary job={job} /> },
  { title: "Progress", cell: (job) => <Progress job={job} /> },
  { title: "Started", look: "numeric wide-only muted", cell: ({ startedAt }) => <Time at={startedAt} /> },
  {
    title: "Actions",
    look: "actions",
    cell({ id, state, finishedAt }) {
      if (state === "killed") return <Badge tone="neutral">Stopped</Badge>;
      if (finishedAt) return <StatusBadge status={state} />;
      return <PostButton label="Stop" icon={Square} look="small" url={instanceUrl(id, "kill")} done="Stopped" />;
    },
  },
];

/** Those that run, and with `recent` the last few that have just ended. Nothing if there are none. */
export function Jobs({ recent }: { recent?: boolean }) {
  const jobs = useJobs().data?.items ?? [];
  const since = useNow() - RECENT_MS;
  const ended = jobs.filter(({ finishedAt }) => recent && finishedAt && Date.parse(finishedAt) > since);
  const shown = [...jobs.filter(({ finishedAt }) => !finishedAt), ...ended.slice(0, RECENT_SHOWN)];
  if (shown.length === 0) return null;
  return (
    <Card title="Jobs">
      <Table items={shown} columns={COLUMNS} keyOf={({ id }) => id} />
    </Card>
  );
}
