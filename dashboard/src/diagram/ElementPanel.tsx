import type { ReactNode } from "react";
import { number } from "../format";
import type { Mark, ModelElement } from "./model";

/** Names the chosen element under its diagram. `children` are its actions. */
export function ElementPanel({ element, mark, children }: { element: ModelElement; mark?: Mark; children: ReactNode }) {
  const { id, name, type, calls, isMultiInstance } = element;
  const counts = (["active", "stuck", "done", "cancelled"] as const).map(
    (state) => mark?.[state] && `${number(mark[state])} ${state}`,
  );
  const notes = [type, isMultiInstance && "multi-instance", id !== name && id, calls && `calls ${calls}`, ...counts];
  return (
    <div className="element-panel row">
      <div>
        <h3>{name}</h3>
        <small>{notes.filter(Boolean).join(" · ")}</small>
      </div>
      <div className="row">{children}</div>
    </div>
  );
}
