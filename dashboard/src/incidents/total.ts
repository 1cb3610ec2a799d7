import type { IncidentGroup, List } from "../api/types";
import { number, sum } from "../format";

export const errorCount = ({ items }: List<IncidentGroup>) => sum(items.map(({ count }) => count));

/** With a plus if there are more groups than the list holds. */
export const errorTotal = (groups: List<IncidentGroup>) => number(errorCount(groups)) + (groups.next ? "+" : "");
