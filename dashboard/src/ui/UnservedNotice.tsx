import { Unplug } from "lucide-react";
import { Notice } from "./layout";

const SHOWN = 5;

/** Names the tasks of a process that wait with no worker. */
export function UnservedNotice({ names }: { names: string[] }) {
  const distinct = [...new Set(names)];
  if (distinct.length === 0) return null;
  const more = distinct.length > SHOWN ? ` and ${distinct.length - SHOWN} more` : "";
  return (
    <Notice tone="warning" icon={Unplug}>
      <strong>
        No worker serves the {distinct.length === 1 ? "task" : "tasks"} {distinct.slice(0, SHOWN).join(", ")}
        {more}.
      </strong>{" "}
      Start an agent that has a Task of that name, or an external-task client with that topic.
    </Notice>
  );
}
