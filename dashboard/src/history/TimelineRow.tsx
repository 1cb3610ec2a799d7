import { memo } from "react";
import { duration, second } from "../format";
import { StatusBadge, STATUSES, type Status } from "../ui/Badge";
import { latestWith, type Row } from "./timeline";
import { gistOf, wordingOf } from "./words";

interface Props {
  row: Row;
  /** A row changes in place. These two tell when it must be drawn again. */
  status: Status | undefined;
  entryCount: number;
  /** The times at the two ends of the track. */
  from: number;
  to: number;
}

export const TimelineRow = memo(function TimelineRow({ row, status, from, to }: Props) {
  const [first] = row.entries;
  const { title, Icon, tone = "neutral" } = wordingOf(first);
  const began = Date.parse(first.time);
  const ended = status ? (row.endedAt ? Date.parse(row.endedAt) : Math.max(to, began)) : began;
  const percent = (ms: number) => `${Math.min(100, (100 * ms) / Math.max(1, to - from))}%`;
  const attempts = latestWith(row, "attempt")?.attempt ?? 0;
  const gist = gistOf(first.type === "WaitStarted" ? (latestWith(row, "until") ?? first) : first);
  return (
    <div className={`timeline-row ${status ?? "note"} tone-${status ? STATUSES[status].tone : tone}`}>
      <span className="timeline-step">{row.step}</span>
      <Icon />
      <span className="timeline-title">
        <b>{title}</b> {attempts > 1 && <em>{attempts} attempts</em>} <span>{gist}</span>
      </span>
      <span>{status && <StatusBadge status={status} />}</span>
      <span className="timeline-track">
        <i style={{ left: percent(began - from), width: percent(ended - began) }} />
      </span>
      <span className="timeline-time">{status ? duration((ended - began) / 1000) : second(began)}</span>
    </div>
  );
});
