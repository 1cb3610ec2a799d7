// Users' values, stacks and snippets. They are only ever text nodes.
import { Copy } from "lucide-react";
import { useMemo, useState } from "react";
import { count } from "../format";
import { unwrap } from "../values/call";
import { announce } from "./Toast";

const SHOWN_AT_FIRST = 20_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/;

function tokenClass(token: string): string {
  if (token.endsWith(":")) return "json-name";
  return token.startsWith('"') ? "json-text" : "json-literal";
}

const highlight = (json: string) =>
  json.split(JSON_TOKEN).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <span key={index} className={tokenClass(part)}>
        {part}
      </span>
    ),
  );

export function CopyButton({ text, what }: { text: string; what: string }) {
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => announce("Copied"),
      () => announce("The browser does not allow copying"),
    );
  return (
    <button type="button" className="icon-button" title={`Copy ${what}`} onClick={copy}>
      <Copy />
    </button>
  );
}

export function Code({ label, text, isJson }: { label: string; text: string; isJson?: boolean }) {
  const [isWhole, setWhole] = useState(false);
  const hidden = isWhole ? 0 : Math.max(0, text.length - SHOWN_AT_FIRST);
  const start = text.slice(0, SHOWN_AT_FIRST);
  return (
    <figure className="code" aria-label={label}>
      <figcaption>
        {label} <CopyButton text={text} what={label.toLowerCase()} />
      </figcaption>
      <pre>{isWhole ? text : isJson ? highlight(start) : start}</pre>
      {hidden > 0 && (
        <button type="button" className="button small" onClick={() => setWhole(true)}>
          Show {count(hidden, "more character")}
        </button>
      )}
    </figure>
  );
}

export const prettyJson = (value: unknown) => JSON.stringify(value ?? null, null, 2);

export function Value({ label, value }: { label: string; value: unknown }) {
  const { shown, part } = useMemo(() => unwrap(value), [value]);
  const text = useMemo(() => prettyJson(shown), [shown]);
  return <Code label={part ? `${label} (${part})` : label} text={text} isJson />;
}
