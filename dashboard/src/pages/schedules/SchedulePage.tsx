import { Pencil } from "lucide-react";
import { Problem } from "../../api/http";
import { useSchedule, type Firing, type Schedule } from "../../api/schedules";
import { capitalised, count, number, shortId } from "../../format";
import { Link } from "../../navigation/Link";
import { href, instanceHref, workflowHref } from "../../navigation/location";
import { DialogButton } from "../../ui/actions";
import { Value } from "../../ui/Code";
import { Card, Facts, Failure, Loaded, PageHeader } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { BackfillButton, DeleteButton, PauseButton, RunButton, StopBackfillButton } from "./actions";
import { CATCH_UPS, OVERLAPS, ScheduleBadge, Times, Timing, ZonedTime } from "./parts";
import { ScheduleForm } from "./ScheduleForm";

const CAUSES = { time: "", "catch-up": "After downtime", manual: "Run by hand", backfill: "Backfill" };

const NO_TIMES = {
  active: "None.",
  paused: "None while it is paused.",
  finished: "All of its times have passed.",
  retired: "None: the code no longer declares it.",
};

function origin({ source, edited, element }: Schedule): string | undefined {
  if (source === "model") return `The timer start event ${element}. Deploy the model to change it.`;
  if (source === "code") return edited ? "Declared in code, and changed since." : "Declared in code.";
}

const InstanceLink = ({ id }: { id: string }) => (
  <Link className="mono" href={instanceHref(id)}>
    {shortId(id)}
  </Link>
);

function Due({ firing, zone }: { firing: Firing; zone: string | null }) {
  const times = `${firing.countIsExact ? "" : "At least "}${count(firing.count, "time")}`;
  const notes = [CAUSES[firing.cause], firing.reason && capitalised(firing.reason)].filter(Boolean);
  return (
    <>
      <ZonedTime at={firing.dueAt} zone={zone} />
      {firing.count > 1 && firing.lastDueAt && (
        <small className="gist">
          {times}, until <ZonedTime at={firing.lastDueAt} zone={zone} />
        </small>
      )}
      {notes.length > 0 && <small className="gist">{notes.join(" · ")}</small>}
      {firing.instance && (
        <small className="narrow-only">
          <InstanceLink id={firing.instance} />
        </small>
      )}
    </>
  );
}

function Firings({ schedule: { name, task, firings, zone, counts } }: { schedule: Schedule }) {
  const columns: Column<Firing>[] = [
    { title: "Outcome", cell: ({ outcome }) => <ScheduleBadge of={outcome} /> },
    { title: "Due", look: "main wrapping", cell: (firing) => <Due firing={firing} zone={zone} /> },
    { title: "Instance", look: "wide-only", cell: ({ instance }) => instance && <InstanceLink id={instance} /> },
    { title: "Fired", look: "numeric wide-only muted", cell: ({ at }) => <Time at={at} /> },
  ];
  const totals = Object.entries(counts).flatMap(([outcome, total]) => (total ? `${number(total)} ${outcome}` : []));
  const aside = (
    <>
      <span className="muted">{totals.join(", ")}</span>
      <Link href={href("/instances", { kind: task && "task", q: `attributes.schedule = ${JSON.stringify(name)}` })}>
        All its instances
      </Link>
    </>
  );
  const empty = <p className="card-body muted">None yet.</p>;
  return (
    <Card title="Recent firings" aside={aside}>
      <Table items={firings} columns={columns} keyOf={({ at, dueAt, cause }) => at + dueAt + cause} empty={empty} />
    </Card>
  );
}

function Settings({ schedule }: { schedule: Schedule }) {
  const { workflow, task, definition, zone, startAt, endAt, running, waiting, input } = schedule;
  const facts = {
    Workflow: workflow && <Link href={workflowHref(workflow, definition)}>{workflow}</Link>,
    Task: task,
    When: <Timing schedule={schedule} />,
    "Time zone": zone,
    "Not before": startAt && <ZonedTime at={startAt} zone={zone} />,
    "Not after": endAt && <ZonedTime at={endAt} zone={zone} />,
    "If the last is still running": OVERLAPS[schedule.overlap],
    "After downtime": CATCH_UPS[schedule.catchUp],
    Key: schedule.key,
    Priority: schedule.priority,
    Queue: schedule.queue,
    "Running now": running && <InstanceLink id={running} />,
    "Waiting to start": waiting > 0 && count(waiting, "time"),
  };
  return (
    <Card title="Settings" padded>
      <Facts facts={facts} />
      {input != null && <Value label="Input" value={input} />}
    </Card>
  );
}

function Backfill({ schedule }: { schedule: Schedule }) {
  if (!schedule.backfill) return null;
  const { from, to, total, done } = schedule.backfill;
  return (
    <Card title="Backfill" aside={<StopBackfillButton schedule={schedule} />} padded>
      <progress aria-label="Progress" value={done} max={total} />
      <p>
        {number(done)} of {count(total, "time")}, from <ZonedTime at={from} zone={schedule.zone} /> to{" "}
        <ZonedTime at={to} zone={schedule.zone} />
      </p>
    </Card>
  );
}

function Actions({ schedule }: { schedule: Schedule }) {
  const dialog = (close: () => void) => <ScheduleForm schedule={schedule} onClose={close} />;
  return (
    <>
      <PauseButton schedule={schedule} />
      <RunButton schedule={schedule} />
      <BackfillButton schedule={schedule} />
      {schedule.source !== "model" && (
        <>
          <DialogButton needs="client" label="Change" icon={Pencil} dialog={dialog} />
          <DeleteButton schedule={schedule} />
        </>
      )}
    </>
  );
}

function Body({ schedule }: { schedule: Schedule }) {
  const { next, zone, state } = schedule;
  return (
    <>
      <div className="columns">
        <Settings schedule={schedule} />
        <Card title="Next times" padded>
          {next.length > 0 ? (
            <Times label="Next times" times={next} zone={zone} />
          ) : (
            <p className="muted">{NO_TIMES[state]}</p>
          )}
        </Card>
      </div>
      <Backfill schedule={schedule} />
      <Firings schedule={schedule} />
    </>
  );
}

export function SchedulePage({ name }: { name: string }) {
  const query = useSchedule(name);
  const absence = query.error instanceof Problem && query.error.status === 404 ? query.error : undefined;
  const schedule = absence ? undefined : query.data;
  return (
    <>
      <PageHeader
        title={name}
        parent={{ label: "Schedules", href: href("/schedules") }}
        badge={schedule && <ScheduleBadge of={schedule.state} />}
        summary={schedule && origin(schedule)}
      >
        {schedule && <Actions schedule={schedule} />}
      </PageHeader>
      {absence ? <Failure error={absence} /> : <Loaded query={query}>{(data) => <Body schedule={data} />}</Loaded>}
    </>
  );
}
