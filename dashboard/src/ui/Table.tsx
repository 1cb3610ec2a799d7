import { ChevronRight, ChevronsLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "../navigation/Link";
import { hrefWith, useParameter } from "../navigation/location";

export interface Column<Item> {
  title: string;
  cell(item: Item): ReactNode;
  /** Any of "main" (takes the spare width), "wrapping", "numeric", "wide-only" (left out on a phone) and "actions". */
  look?: string;
}

interface Props<Item> {
  items: Item[];
  columns: Column<Item>[];
  keyOf(item: Item, index: number): string | number;
  empty?: ReactNode;
}

export function Table<Item>({ items, columns, keyOf, empty }: Props<Item>) {
  if (items.length === 0) return empty;
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, look }) => (
              <th key={title} className={look} scope="col">
                <span>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, index) => (
            <tr key={keyOf(item, index)}>
              {columns.map(({ title, look, cell }) => (
                <td key={title} className={look}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** `staysInView` is for a short list that is not at the top of its page. */
export function Pager({ next, staysInView }: { next: string | null; staysInView?: boolean }) {
  const cursor = useParameter("cursor");
  if (!cursor && !next) return null;
  return (
    <nav className="pager" aria-label="Pages" onClick={() => staysInView || scrollTo(0, 0)}>
      {cursor && (
        <Link className="button" href={hrefWith({ cursor: null })}>
          <ChevronsLeft /> First page
        </Link>
      )}
      {next && (
        <Link className="button" href={hrefWith({ cursor: next })}>
          Next page <ChevronRight />
        </Link>
      )}
    </nav>
  );
}
