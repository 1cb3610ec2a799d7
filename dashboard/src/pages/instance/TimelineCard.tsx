import { ArrowDownToLine } from "lucide-react";
import type { SyntheticEvent } from "react";
import type { Instance } from "../../api/types";
import type { Model } from "../../diagram/model";
import { count, number } from "../../format";
import type { Row, Timeline } from "../../history/timeline";
import { TimelineRow } from "../../history/TimelineRow";
import type { Progress } from "../../history/useTimeline";
import { VirtualList } from "../../history/VirtualList";
import { hrefWith, navigate, useParameter } from "../../navigation/location";
import { textIn } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { useNow } from "../../ui/Time";
import { RowDetails } from "./RowDetails";

/** The address names a step, or the index of another row, or with `row=last` whichever row is the latest. */
function select(choice: { step?: number | string; row?: number | "last" }) {
  navigate(hrefWith({ step: null, row: null, ...choice }), { replace: true });
}

function chosenRow(timeline: Timeline, step?: string, row?: string): Row | undefined {
  if (step) return timeline.step(Number(step));
  return row === "last" ? timeline.rows.at(-1) : timeline.rows[Number(row)];
}

function jump(event: SyntheticEvent<HTMLFormElement>) {
  event.preventDefault();
  select({ step: textIn(new FormData(event.currentTarget), "step") });
}

interface Props {
  instance: Instance;
  progress: Progress;
  models: Map<string, Model>;
}

export function TimelineCard({ instance, progress, models }: Props) {
  const modelOf = ({ definition }: Row) => models.get(definition ?? "");
  const { timeline, isComplete } = progress;
  const step = useParameter("step");
  const chosen = chosenRow(timeline, step, useParameter("row"));
  const now = useNow();
  const from = Date.parse(instance.startedAt);
  const to = instance.finishedAt ? Date.parse(instance.finishedAt) : now;

  function selectIndex(index: number) {
    const { step } = timeline.rows[index]!;
    select(step === undefined ? { row: index } : { step });
  }

  function rowAt(index: number) {
    const row = timeline.rows[index]!;
    return (
      <TimelineRow
        row={row}
        model={modelOf(row)}
        status={timeline.statusOf(row)}
        entryCount={row.entries.length}
        from={from}
        to={to}
      />
    );
  }

  const tools = (
    <>
      <span className="muted">
        {isComplete
          ? count(timeline.stepCount, "step")
          : `Loading: ${number(timeline.stepCount)} of ${number(instance.steps)}`}
      </span>
      <form onSubmit={jump}>
        <input
          className="jump"
          name="step"
          type="number"
          min={1}
          aria-label="Jump to step"
          placeholder="Jump to step"
        />
      </form>
      <button className="button small" onClick={() => select({ row: "last" })}>
        <ArrowDownToLine /> End
      </button>
    </>
  );
  const missing = isComplete ? `There is no step ${step}.` : `Step ${step} is still loading…`;
  return (
    <Card title="Timeline" aside={tools}>
      <div className="timeline">
        <VirtualList
          label="Steps"
          length={timeline.rows.length}
          selected={chosen?.index}
          onSelect={selectIndex}
          row={rowAt}
        />
        <section className="row-details" aria-label="Details">
          {chosen ? (
            <RowDetails
              key={chosen.index}
              instance={instance}
              timeline={timeline}
              row={chosen}
              model={modelOf(chosen)}
            />
          ) : (
            <p className="muted">{step ? missing : "Choose a row to see its attempts, input and result."}</p>
          )}
        </section>
      </div>
    </Card>
  );
}
