import { useId, type ComponentProps, type ReactNode } from "react";
import { TypedJson } from "../api/json";

function Labelled({ label, hint, control }: { label: string; hint?: string; control(id: string): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control(id)}
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Input({ label, hint, ...props }: ComponentProps<"input"> & { label: string; hint?: string }) {
  return <Labelled label={label} hint={hint} control={(id) => <input id={id} autoComplete="off" {...props} />} />;
}

/** Read it with `jsonIn`. */
export function JsonInput({ label, ...props }: ComponentProps<"textarea"> & { label: string; name: string }) {
  const control = (id: string) => <textarea id={id} rows={7} spellCheck={false} autoCapitalize="off" {...props} />;
  return <Labelled label={label} hint="JSON. It is sent exactly as you type it." control={control} />;
}

export const textIn = (form: FormData, name: string) => String(form.get(name) ?? "");

/** These give undefined for a field that was left empty. */
export const numberIn = (form: FormData, name: string) => (textIn(form, name) ? Number(form.get(name)) : undefined);
export const jsonIn = (form: FormData, name: string) =>
  textIn(form, name).trim() ? new TypedJson(textIn(form, name), name) : undefined;

interface SelectProps {
  label: string;
  value: string | undefined;
  options: readonly string[];
  /** The label of the empty choice, if there is one. */
  any?: string;
  labelOf?(option: string): string;
  onChange(value: string): void;
}

export function Select({ label, value = "", options, any, labelOf = String, onChange }: SelectProps) {
  // The address may name something that the list does not have.
  const all = value && !options.includes(value) ? [value, ...options] : options;
  const control = (id: string) => (
    <select id={id} value={value} onChange={(event) => onChange(event.target.value)}>
      {any && <option value="">{any}</option>}
      {all.map((option) => (
        <option key={option} value={option}>
          {labelOf(option)}
        </option>
      ))}
    </select>
  );
  return <Labelled label={label} control={control} />;
}

interface SegmentsProps {
  label: string;
  value: string;
  options: readonly (readonly [value: string, label: string])[];
  onChange(value: string): void;
}

export function Segments({ label, value, options, onChange }: SegmentsProps) {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}
