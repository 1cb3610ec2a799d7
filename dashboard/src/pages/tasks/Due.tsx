import { AlarmClock } from "lucide-react";
import { Badge } from "../../ui/Badge";
import { Time, useNow } from "../../ui/Time";

export function Due({ at }: { at: string }) {
  if (Date.parse(at) > useNow()) return <Time at={at} />;
  return (
    <Badge tone="danger">
      <AlarmClock /> Overdue, <Time at={at} />
    </Badge>
  );
}
