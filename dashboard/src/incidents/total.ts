import type { IncidentGroup, List } from "../api/types";
import { number, sum } from "../format";

export const errorCount = ({ items, total }: List<IncidentGroup>) => total ?? sum(items.map(({ count }) => count));

export const errorTotal = (groups: List<IncidentGroup>) => number(errorCount(groups));
