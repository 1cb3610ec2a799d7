import { useStats } from "../../api/queries";
import type { Series, Stats, Tally } from "../../api/types";
import { unchosenLast } from "../../api/versions";
import { Chart } from "../../charts/Chart";
import type { Trace } from "../../charts/marks";
import { useRange } from "../../charts/range";
import { versionName } from "../../format";
import { Card, Loaded } from "../../ui/layout";

const COLOURS = 6;
const TALLIES: [title: string, tally: Tally][] = [
  ["Starts", "started"],
  ["Completions", "completed"],
  ["Errors raised", "incidents"],
];

function Charts({ workflow, stats }: { workflow: string; stats: Stats }) {
  const all = unchosenLast(stats.series);
  // A version has the same colour in every chart.
  const traceOf = (series: Series, index: number, measure: keyof Series["total"]): Trace => ({
    label: versionName(workflow, series.version),
    colour: `var(--series-${index % COLOURS})`,
    values: series[measure],
    total: series.total[measure],
  });
  const durations = all.flatMap((series, index) => {
    const [median, slow] = [traceOf(series, index, "p50"), traceOf(series, index, "p95")];
    if (median.total === null) return [];
    return [
      { ...median, label: `${median.label} median` },
      { ...slow, label: `${slow.label} p95`, isDashed: true },
    ];
  });
  return (
    <div className="columns">
      {TALLIES.map(([title, tally]) => {
        const traces = all.map((series, index) => traceOf(series, index, tally)).filter(({ total }) => total);
        return (
          <Card key={tally} title={title} padded>
            <Chart label={title} stats={stats} traces={traces} shape="bars" />
          </Card>
        );
      })}
      <Card title="Durations" padded>
        <Chart label="Durations" stats={stats} traces={durations} shape="lines" unit="seconds" />
      </Card>
    </div>
  );
}

export function VersionCharts({ workflow }: { workflow: string }) {
  const query = useStats({ workflow, range: useRange(), by: "version" });
  return <Loaded query={query}>{(stats) => <Charts workflow={workflow} stats={stats} />}</Loaded>;
}
