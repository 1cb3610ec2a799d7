import type { Counts, State } from "../api/types";
import { number } from "../format";
import { Link } from "../navigation/Link";
import { href, type Query } from "../navigation/location";
import { STATUSES } from "./Badge";
import type { Column } from "./Table";

const ON_A_PHONE: State[] = ["running", "stuck"];

/** A column for each state, whose numbers lead to those instances. `filterOf` gives null if no list has just them. */
export function countColumns<Item extends { counts: Counts }>(
  states: readonly State[],
  filterOf: (item: Item) => Query | null,
): Column<Item>[] {
  return states.map((state) => ({
    title: STATUSES[state].label,
    look: ON_A_PHONE.includes(state) ? "numeric" : "numeric wide-only",
    cell(item) {
      const value = item.counts[state] ?? 0;
      const filter = filterOf(item);
      if (value === 0 || !filter) return <span className="muted">{number(value)}</span>;
      return (
        <Link className={state === "stuck" ? "count alarm" : "count"} href={href("/instances", { ...filter, state })}>
          {number(value)}
        </Link>
      );
    },
  }));
}
