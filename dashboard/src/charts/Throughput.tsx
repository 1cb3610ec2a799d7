import { useStats } from "../api/queries";
import { Card, Loaded } from "../ui/layout";
import { Chart } from "./Chart";
import { RangePicker, useRange } from "./range";

const TALLIES = [
  { tally: "started", label: "Started", colour: "var(--series-0)" },
  { tally: "completed", label: "Completed", colour: "var(--series-1)" },
  { tally: "incidents", label: "Errors", colour: "var(--danger-mark)", isDashed: true },
] as const;

/** Starts, completions and errors of the whole namespace. */
export function Throughput() {
  const query = useStats({ range: useRange() });
  return (
    <Card title="Throughput" aside={<RangePicker />} padded>
      <Loaded query={query}>
        {(stats) => {
          const [series] = stats.series;
          const traces = TALLIES.map(({ tally, ...look }) => ({
            ...look,
            values: series?.[tally] ?? [],
            total: series?.total[tally] ?? 0,
          })).map((trace) => (trace.total > 0 ? trace : { ...trace, values: [null] }));
          return <Chart label="Throughput" stats={stats} traces={traces} shape="lines" />;
        }}
      </Loaded>
    </Card>
  );
}
