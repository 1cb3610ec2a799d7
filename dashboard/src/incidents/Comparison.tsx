// The recorded steps and the new ones, side by side.
import { Check, X } from "lucide-react";
import { Fragment } from "react";
import type { Row } from "../history/timeline";
import { useTimeline } from "../history/useTimeline";
import { wordingOf } from "../history/words";
import { describeCommand, type Difference } from "./difference";

const STEPS_BEFORE = 3;
const STEPS_AFTER = 2;
/** After punctuation, and between the words of a name. */
const BREAKS = /(?<=[,(@/_])|(?<=[a-z])(?=[A-Z])/;

const breakable = (text: string) =>
  text.split(BREAKS).map((part, index) => (
    <Fragment key={index}>
      {part}
      <wbr />
    </Fragment>
  ));

const titleOf = (row: Row) => breakable(wordingOf(row.entries[0]).title);

function Command({ text, other, row }: { text: string | null; other: string | null; row?: Row }) {
  if (text === null) return "No further step";
  const { title, detail } = describeCommand(text);
  // Words leave some things out, such as milliseconds, and the difference may lie there.
  const rival = other === null ? undefined : describeCommand(other);
  const isAlike = rival?.title === title && rival.detail === detail;
  return (
    <>
      {row ? titleOf(row) : breakable(title)}
      <small>{breakable(isAlike ? text : detail)}</small>
    </>
  );
}

export function Comparison({
  instance,
  difference: { step, recorded, asked },
}: {
  instance: string;
  difference: Difference;
}) {
  const timeline = useTimeline(instance).data?.timeline;
  return (
    <table className="comparison" aria-label="Recorded and new steps">
      <thead>
        <tr>
          <th>Step</th>
          <th>Recorded in the history</th>
          <th>What the new code asks for</th>
        </tr>
      </thead>
      <tbody>
        {timeline?.neighbours(step, -1, STEPS_BEFORE).map((row) => (
          <tr key={row.step}>
            <th>
              <Check aria-label="The same" /> {row.step}
            </th>
            <td>{titleOf(row)}</td>
            <td>{titleOf(row)}</td>
          </tr>
        ))}
        <tr className="differs">
          <th>
            <X aria-label="Different" /> {step}
          </th>
          <td className="tone-info">
            <Command text={recorded} other={asked} row={timeline?.step(step)} />
          </td>
          <td className="tone-danger">
            <Command text={asked} other={recorded} />
          </td>
        </tr>
        {timeline?.neighbours(step, 1, STEPS_AFTER).map((row) => (
          <tr key={row.step}>
            <th>{row.step}</th>
            <td>{titleOf(row)}</td>
            <td>Not reached</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
