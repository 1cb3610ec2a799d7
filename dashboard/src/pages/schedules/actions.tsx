import { History, Pause, Play, Trash2, Zap } from "lucide-react";
import { useState } from "react";
import { post, send } from "../../api/http";
import { scheduleUrl, usePreview, type Schedule } from "../../api/schedules";
import { capitalised, count, localTime } from "../../format";
import { href, navigate } from "../../navigation/location";
import { ActionDialog, DialogButton, PostButton, type Closable } from "../../ui/actions";
import { Input, instantOf, numberIn } from "../../ui/fields";
import { ZonedTime } from "./parts";

const PREVIEW_MAX = 1000;
const DAY_MS = 86_400_000;

const iso = (ms: number) => new Date(ms).toISOString();

interface Props {
  schedule: Schedule;
  look?: string;
}

export function PauseButton({ schedule: { name, state }, look }: Props) {
  if (state !== "active" && state !== "paused") return null;
  const [action, label, done, icon] =
    state === "paused" ? ["resume", "Resume", "Resumed", Play] : ["pause", "Pause", "Paused", Pause];
  return (
    <PostButton needs="client" url={scheduleUrl(name, action)} label={label} done={done} icon={icon} look={look} />
  );
}

function describeRun({ waiting, firings }: Schedule): string {
  if (waiting > 0) return "It starts once the last instance has ended";
  const firing = firings.find(({ cause }) => cause === "manual");
  if (firing?.outcome === "refused") throw new Error(capitalised(firing.reason ?? "it was refused"));
  return "Started";
}

export function RunButton({ schedule: { name, workflow, task }, look }: Props) {
  const act = () => post<Schedule>(scheduleUrl(name, "run")).then(describeRun);
  const dialog = (close: () => void) => (
    <ActionDialog title={`Run ${name} now?`} confirm="Run" act={act} onClose={close}>
      <p>It starts one instance of {workflow ?? task}. The schedule's next times stay as they are.</p>
    </ActionDialog>
  );
  return <DialogButton needs="client" label="Run now" icon={Zap} look={look} dialog={dialog} />;
}

function BackfillTimes({ times, zone }: { times: string[]; zone: string | null }) {
  const first = <ZonedTime at={times[0]!} zone={zone} />;
  if (times.length === PREVIEW_MAX)
    return (
      <>
        At least {count(PREVIEW_MAX, "time")}, from {first} on.
      </>
    );
  if (times.length === 1) return <>One time: {first}.</>;
  return (
    <>
      {count(times.length, "time")}, from {first} to <ZonedTime at={times.at(-1)!} zone={zone} />.
    </>
  );
}

/** What to preview for the times of a backfill. Undefined if the schedule does not tell where they lie. */
function timingIn({ cron, every, zone, startAt, endAt, next }: Schedule, from: string, to: string) {
  // A preview begins after its `from`, and a backfill at its own.
  const before = Date.parse(from) - 1;
  const timing = {
    cron,
    every,
    zone,
    startAt,
    from: iso(before),
    endAt: endAt && endAt < to ? endAt : to,
    count: PREVIEW_MAX,
  };
  if (cron || (every && startAt)) return timing;
  if (!every || !next[0]) return undefined;
  const [anchor, step] = [Date.parse(next[0]), Math.round(every * 1000)];
  return { ...timing, startAt: iso(anchor - Math.ceil((anchor - before) / step) * step) };
}

function BackfillDialog({ schedule, onClose }: Props & Closable) {
  const { name, zone } = schedule;
  const [from, setFrom] = useState(() => localTime(new Date(Date.now() - DAY_MS)));
  const [to, setTo] = useState(() => localTime(new Date()));
  const span = { from: instantOf(from), to: instantOf(to) };
  const timing = span.from && span.to ? timingIn(schedule, span.from, span.to) : undefined;
  const preview = usePreview(timing);

  async function act(form: FormData) {
    await post(scheduleUrl(name, "backfill"), { ...span, perSecond: numberIn(form, "perSecond") });
    return "The backfill has begun";
  }

  const time = { type: "datetime-local", step: 1, required: true };
  return (
    <ActionDialog title={`Backfill ${name}`} confirm="Backfill" act={act} onClose={onClose}>
      <p>Each time in this span gets an instance, unless it has had one. Give the span in this browser's zone.</p>
      <div className="columns">
        <Input label="From" {...time} value={from} onChange={({ target }) => setFrom(target.value)} />
        <Input label="To" {...time} value={to} onChange={({ target }) => setTo(target.value)} />
      </div>
      <Input label="Starts a second" name="perSecond" type="number" min={0} step="any" placeholder="10" />
      <p role="status">
        {timing && preview.data && <BackfillTimes times={preview.data.next} zone={zone} />}
        {preview.error?.message.startsWith("EndAt") && "The schedule has no time in this span."}
      </p>
    </ActionDialog>
  );
}

export function BackfillButton({ schedule }: Props) {
  const dialog = (close: () => void) => <BackfillDialog schedule={schedule} onClose={close} />;
  return <DialogButton needs="client" label="Backfill" icon={History} dialog={dialog} />;
}

export function StopBackfillButton({ schedule: { name } }: Props) {
  const act = () => send("DELETE", scheduleUrl(name, "backfill")).then(() => "Stopped");
  const dialog = (close: () => void) => (
    <ActionDialog title="Stop the backfill?" confirm="Stop" act={act} onClose={close}>
      <p>The instances that it has started go on.</p>
    </ActionDialog>
  );
  return <DialogButton needs="client" label="Stop" look="small" dialog={dialog} />;
}

export function DeleteButton({ schedule: { name, source, state } }: Props) {
  async function act() {
    await send("DELETE", scheduleUrl(name));
    navigate(href("/schedules"));
    return "Deleted";
  }
  const dialog = (close: () => void) => (
    <ActionDialog title={`Delete ${name}?`} confirm="Delete" isDestructive act={act} onClose={close}>
      <p>It starts nothing more, and its list of firings is lost. The instances that it has started go on.</p>
      {source === "code" && state !== "retired" && (
        <p>Code declares it, so it comes back when an agent next starts. A pause would hold.</p>
      )}
    </ActionDialog>
  );
  return <DialogButton needs="client" label="Delete" icon={Trash2} look="danger" dialog={dialog} />;
}
