import { filterBy, useParameter } from "../navigation/location";
import { Segments } from "../ui/fields";

const RANGES = ["15m", "1h", "24h", "7d", "30d"];
const DEFAULT_RANGE = "1h";

export function useRange(): string {
  const range = useParameter("range");
  return range && RANGES.includes(range) ? range : DEFAULT_RANGE;
}

export function RangePicker() {
  const options = RANGES.map((range) => [range, range] as const);
  return <Segments label="Time range" value={useRange()} options={options} onChange={(range) => filterBy({ range })} />;
}
