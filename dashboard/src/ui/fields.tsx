import { useId, type ComponentProps, type ReactNode } from "react";
import { TypedJson } from "../api/json";

/** As a `ref`, it brings a refusal into view when that appears. */
export const reveal = (element: Element | null) => element?.scrollIntoView({ block: "center" });

interface LabelledProps {
  label: string;
  hint?: string;
  /** Why its value was refused. */
  fault?: string;
  /** `notes` is the id of the hint or the fault. */
  control(id: string, notes?: string): ReactNode;
}

export function Labelled({ label, hint, fault, control }: LabelledProps) {
  const id = useId();
  const notes = fault || hint ? `${id}notes` : undefined;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control(id, notes)}
      {notes && (
        <small
          key={fault}
          id={notes}
          className={fault ? "fault" : undefined}
          role={fault ? "alert" : undefined}
          ref={fault ? reveal : undefined}
        >
          {fault || hint}
        </small>
      )}
    </div>
  );
}

export function Input({ label, hint, ...props }: ComponentProps<"input"> & { label: string; hint?: string }) {
  return <Labelled label={label} hint={hint} control={(id) => <input id={id} autoComplete="off" {...props} />} />;
}

export function Checkbox({ children, ...props }: ComponentProps<"input">) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...props} /> <span>{children}</span>
    </label>
  );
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
  name?: string;
  fault?: string;
  value: string | undefined;
  options: readonly string[];
  /** The label of the empty choice, if there is one. */
  any?: string;
  labelOf?(option: string): string;
  onChange(value: string): void;
}

export function Select({ label, name, fault, value = "", options, any, labelOf = String, onChange }: SelectProps) {
  // The address may name something that the list does not have.
  const all = value && !options.includes(value) ? [value, ...options] : options;
  const control = (id: string, notes?: string) => (
    <select
      id={id}
      name={name}
      aria-invalid={!!fault}
      aria-describedby={notes}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      {any && <option value="">{any}</option>}
      {all.map((option) => (
        <option key={option} value={option}>
          {labelOf(option)}
        </option>
      ))}
    </select>
  );
  return <Labelled label={label} fault={fault} control={control} />;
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
