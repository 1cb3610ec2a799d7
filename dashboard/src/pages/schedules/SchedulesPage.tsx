import { CalendarClock, Plus } from "lucide-react";
import { usePage } from "../../api/queries";
import { SCHEDULES, type Schedule } from "../../api/schedules";
import { Link } from "../../navigation/Link";
import { useParameter } from "../../navigation/location";
import { DialogButton } from "../../ui/actions";
import { Card, Empty, Loaded, PageHeader } from "../../ui/layout";
import { Pager, Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { PauseButton, RunButton } from "./actions";
import { ScheduleBadge, scheduleHref, Timing, ZonedTime } from "./parts";
import { ScheduleForm } from "./ScheduleForm";

const SOURCES = { api: "", code: " · From code", model: " · Timer start event" };

function Summary({ schedule }: { schedule: Schedule }) {
  const { name, workflow, task, source, next } = schedule;
  return (
    <>
      <Link className="name" href={scheduleHref(name)}>
        {name}
      </Link>
      <small>
        {workflow ?? `Task ${task}`}
        {SOURCES[source]}
      </small>
      <small className="narrow-only">
        <Timing schedule={schedule} />
        {next[0] && (
          <>
            {" · "}
            <Time at={next[0]} />
          </>
        )}
      </small>
    </>
  );
}

const COLUMNS: Column<Schedule>[] = [
  { title: "State", cell: ({ state }) => <ScheduleBadge of={state} /> },
  { title: "Schedule", look: "main", cell: (schedule) => <Summary schedule={schedule} /> },
  {
    title: "When",
    look: "wide-only",
    cell: (schedule) => (
      <>
        <Timing schedule={schedule} /> {!schedule.every && <small>{schedule.zone}</small>}
      </>
    ),
  },
  {
    title: "Next",
    look: "wide-only",
    cell: ({ next: [at], zone }) =>
      at && (
        <>
          <Time at={at} />
          <small>
            <ZonedTime at={at} zone={zone} />
          </small>
        </>
      ),
  },
  {
    title: "Latest",
    look: "wide-only",
    cell: ({ firings: [latest] }) =>
      latest && (
        <>
          <ScheduleBadge of={latest.outcome} />
          <small>
            <Time at={latest.at} />
          </small>
        </>
      ),
  },
  {
    title: "Actions",
    look: "actions",
    cell: (schedule) => (
      <>
        <PauseButton schedule={schedule} look="icon" />
        <RunButton schedule={schedule} look="icon" />
      </>
    ),
  },
];

export function SchedulesPage() {
  const page = usePage<Schedule>(SCHEDULES, { cursor: useParameter("cursor") });
  const dialog = (close: () => void) => <ScheduleForm onClose={close} />;
  const empty = (
    <Empty icon={CalendarClock} title="Nothing is scheduled">
      Add a schedule here, or give a task or a workflow one in its code: <code>schedule: "0 9 * * *"</code>. A model's
      timer start events show here too.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Schedules" summary="Each starts a workflow or a task by a cron line, or at an interval.">
        <DialogButton needs="client" label="New schedule" icon={Plus} look="primary" dialog={dialog} />
      </PageHeader>
      <Card>
        <Loaded query={page}>
          {({ items }) => <Table items={items} columns={COLUMNS} keyOf={({ name }) => name} empty={empty} />}
        </Loaded>
        <Pager next={page.data?.next ?? null} />
      </Card>
    </>
  );
}
