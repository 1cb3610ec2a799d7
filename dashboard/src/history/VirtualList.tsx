import { useEffect, useId, useRef, useState, type KeyboardEvent, type ReactNode } from "react";

const ROW_HEIGHT = 36;
const VISIBLE_ROWS = 16;
const VIEW_HEIGHT = ROW_HEIGHT * VISIBLE_ROWS;
const SPARE_ROWS = 12;
/** Browsers clip taller elements. Beyond this height, a pixel of scrolling moves the rows by more than a pixel. */
const MAX_HEIGHT = 16_000_000;

interface Props {
  label: string;
  length: number;
  selected: number | undefined;
  onSelect(index: number): void;
  row(index: number): ReactNode;
}

/** A list box that draws only the rows in view, so that its cost does not depend on its length. */
export function VirtualList({ label, length, selected, onSelect, row }: Props) {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const height = Math.min(length * ROW_HEIGHT, MAX_HEIGHT);
  const gearing = height < MAX_HEIGHT ? 1 : (length * ROW_HEIGHT - VIEW_HEIGHT) / (height - VIEW_HEIGHT);
  const top = scrolled * gearing;
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const end = Math.min(length, Math.ceil(top / ROW_HEIGHT) + VISIBLE_ROWS + SPARE_ROWS);

  useEffect(() => {
    if (selected === undefined || !list.current) return;
    const [shown, wanted] = [list.current.scrollTop * gearing, selected * ROW_HEIGHT];
    list.current.scrollTop = Math.min(wanted, Math.max(shown, wanted + ROW_HEIGHT - VIEW_HEIGHT)) / gearing;
  }, [selected, gearing]);

  function move(event: KeyboardEvent) {
    const from = selected ?? Math.ceil(top / ROW_HEIGHT) - 1;
    const to = {
      ArrowDown: from + 1,
      ArrowUp: from - 1,
      PageDown: from + VISIBLE_ROWS,
      PageUp: from - VISIBLE_ROWS,
      Home: 0,
      End: length - 1,
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    onSelect(Math.max(0, Math.min(length - 1, to)));
  }

  return (
    <div
      ref={list}
      className="virtual-list"
      style={{ maxHeight: VIEW_HEIGHT }}
      role="listbox"
      aria-label={label}
      aria-activedescendant={selected === undefined ? undefined : `${id}${selected}`}
      tabIndex={0}
      onKeyDown={move}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
    >
      <div style={{ height }}>
        {Array.from({ length: end - first }, (_, offset) => first + offset).map((index) => (
          <div
            key={index}
            id={`${id}${index}`}
            style={{ height: ROW_HEIGHT, top: index * ROW_HEIGHT - top + scrolled }}
            role="option"
            aria-selected={index === selected}
            aria-posinset={index + 1}
            aria-setsize={length}
            onClick={() => onSelect(index)}
          >
            {row(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
