// Fields for variables of any name and type. Read them with `variablesIn`.
import { Plus, X } from "lucide-react";
import { useState } from "react";
import type { TypedValue, Variables } from "../api/camunda";
import { Input, Labelled, Select } from "../ui/fields";
import { DOCUMENTS, textOf, typedFrom, TYPES } from "./typed";

const TYPE_LABELS: Record<string, string> = { Object: "Object or list" };

function ValueInput({ type, text }: { type: string; text: string }) {
  const common = { name: "value", defaultValue: text };
  if (type === "Null") return <input type="hidden" name="value" />;
  if (type === "Date") return <Input label="Value" type="datetime-local" step={1} max="9999-12-30T00:00" {...common} />;
  const control = (id: string) => {
    if (type === "Boolean") {
      return (
        <select id={id} {...common}>
          <option>true</option>
          <option>false</option>
        </select>
      );
    }
    // A one-line field would drop the line breaks.
    if (!DOCUMENTS.includes(type) && !text.includes("\n")) return <input id={id} autoComplete="off" {...common} />;
    return (
      <textarea
        id={id}
        rows={text ? 8 : 3}
        spellCheck={false}
        placeholder={type === "Xml" ? "XML" : "JSON"}
        {...common}
      />
    );
  };
  return <Labelled label="Value" control={control} />;
}

export function VariableInput({ name, value, onRemove }: { name?: string; value?: TypedValue; onRemove?(): void }) {
  const [type, setType] = useState(value && value.type !== "Null" ? value.type : "String");
  return (
    <div className="variable-input" role="group" aria-label="Variable">
      <Input label="Name" name="name" required defaultValue={name} readOnly={name !== undefined} />
      <Select
        label="Type"
        name="type"
        value={type}
        options={TYPES}
        labelOf={(type) => TYPE_LABELS[type] ?? type}
        onChange={setType}
      />
      <ValueInput type={type} text={value ? textOf(value) : ""} />
      {onRemove && (
        <button type="button" className="icon-button" title="Remove this variable" onClick={onRemove}>
          <X />
        </button>
      )}
    </div>
  );
}

export function VariableInputs() {
  const [rows, setRows] = useState<number[]>([]);
  return (
    <>
      {rows.map((row) => (
        <VariableInput key={row} onRemove={() => setRows(rows.filter((other) => other !== row))} />
      ))}
      <div className="row">
        <button type="button" className="button small" onClick={() => setRows([...rows, (rows.at(-1) ?? 0) + 1])}>
          <Plus /> Add a variable
        </button>
      </div>
    </>
  );
}

/** `before` is the value that the only variable had. */
export function variablesIn(form: FormData, before?: TypedValue): Variables {
  const [names, types, texts] = ["name", "type", "value"].map((part) => form.getAll(part) as string[]);
  const twice = names!.find((name, index) => names!.indexOf(name) !== index);
  if (twice) throw new Error(`There are two variables named ${twice}.`);
  return Object.fromEntries(names!.map((name, at) => [name, typedFrom(name, types![at]!, texts![at]!, before)]));
}
