import { useState } from "react";
import type { TypedValue } from "../api/camunda";
import { Code } from "../ui/Code";
import { DOCUMENTS, wordsOf } from "./typed";

const SHORT = 60;

/** A long one opens on a click. */
export function VariableValue({ name, typed }: { name: string; typed: TypedValue }) {
  const [isOpen, setOpen] = useState(false);
  const text = wordsOf(typed);
  if (text.length <= SHORT && !text.includes("\n")) return <span className="mono">{text}</span>;
  const isJson = DOCUMENTS.includes(typed.type) && /^\s*[[{]/.test(text);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="mono one-line">{text.slice(0, 4 * SHORT)}</summary>
      {isOpen && <Code label={name} text={text} isJson={isJson} />}
    </details>
  );
}
