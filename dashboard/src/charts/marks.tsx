// The shapes of a chart, in a box that is one unit wide for each point and one unit high.
export interface Trace {
  label: string;
  colour: string;
  values: (number | null)[];
  /** For the whole range. */
  total: number | null;
  isDashed?: boolean;
}

interface Props {
  traces: Trace[];
  top: number;
}

export function Bars({ traces, top }: Props) {
  return traces.map(({ values, colour }, index) => {
    const bars = values.map((value, point) => {
      if (!value) return "";
      const below = traces.slice(0, index).reduce((height, trace) => height + (trace.values[point] ?? 0), 0);
      return `M${point + 0.12} ${1 - below / top}h.76v${-value / top}h-.76z`;
    });
    return <path key={index} d={bars.join("")} style={{ fill: colour }} />;
  });
}

export function Lines({ traces, top }: Props) {
  return traces.map(({ values, colour, isDashed }, index) => {
    const place = (point: number) => `${point + 0.5} ${1 - values[point]! / top}`;
    const line = values.map((value, point) =>
      value === null ? "" : (values[point - 1] == null ? "M" : "L") + place(point),
    );
    const lonePoints = values.map((value, point) =>
      value !== null && values[point - 1] == null && values[point + 1] == null ? `M${place(point)}h0` : "",
    );
    return (
      <g key={index} style={{ color: colour }}>
        {!values.includes(null) && <path className="chart-area" d={`${line.join("")}V1H.5z`} />}
        <path className={isDashed ? "chart-line dashed" : "chart-line"} d={line.join("")} />
        <path className="chart-line dots" d={lonePoints.join("")} />
      </g>
    );
  });
}

export function Sparkline({ values }: { values: number[] }) {
  return (
    <svg className="sparkline" viewBox={`0 0 ${values.length || 1} 1`} preserveAspectRatio="none" aria-hidden>
      <Bars traces={[{ label: "", colour: "var(--series-0)", values, total: null }]} top={Math.max(1, ...values)} />
    </svg>
  );
}
