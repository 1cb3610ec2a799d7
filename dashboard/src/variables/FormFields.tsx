// The fields of a model's form. Read them with `fieldsIn`.
import type { FormField, Variables } from "../api/camunda";
import { capitalised, count } from "../format";
import { Labelled, textIn } from "../ui/fields";
import { textOf, typedFrom } from "./typed";

const TYPES = { string: "String", enum: "String", long: "Long", boolean: "Boolean", date: "Date" };

/** The server judges these, and its `max` leaves the limit itself out. */
const RULES: Record<string, (limit: string) => string> = {
  required: () => "required",
  readonly: () => "read-only",
  min: (limit) => `at least ${limit}`,
  max: (limit) => `less than ${limit}`,
  minlength: (limit) => `at least ${count(Number(limit), "character")}`,
  maxlength: (limit) => `at most ${count(Number(limit), "character")}`,
};

const nameOf = ({ id }: FormField) => `field:${id}`;
const has = ({ constraints }: FormField, rule: string) => constraints.some(({ name }) => name === rule);
const hasTime = ({ datePattern }: FormField) => /[HhKkms]/.test(datePattern?.replace(/'[^']*'/g, "") ?? "");

function shownText(field: FormField): string {
  const text = textOf(field.value);
  return field.type === "date" && !hasTime(field) ? text.slice(0, 10) : text;
}

/** The field that a refusal names, and what to say beside it. */
export function faultIn(fields: FormField[], error: Error | null): { field: FormField; words: string } | undefined {
  const message = error?.message ?? "";
  const field = fields.find(({ id }) => message.includes(`form field '${id}'`));
  if (!field) return undefined;
  const broken = field.constraints.find(({ name }) => new RegExp(`': validation of ${name}\\b`).test(message));
  const rule = broken && RULES[broken.name]?.(broken.config ?? "");
  return { field, words: rule ? `This ${/^re/.test(rule) ? "is" : "must be"} ${rule}.` : message };
}

function Field({ field, fault }: { field: FormField; fault?: string }) {
  const { id, label, type, choices, constraints } = field;
  const rules = constraints.flatMap(({ name, config }) => RULES[name]?.(config ?? "") ?? []);
  const text = shownText(field);
  const control = (controlId: string, notes?: string) => {
    const common = {
      id: controlId,
      name: nameOf(field),
      disabled: has(field, "readonly"),
      "aria-invalid": !!fault,
      "aria-describedby": notes,
    };
    if (type === "boolean") return <input {...common} type="checkbox" defaultChecked={text === "true"} />;
    const valued = { ...common, required: has(field, "required"), defaultValue: text };
    if (type === "enum") {
      return (
        <select {...valued}>
          <option value="">None</option>
          {choices.map(({ id, name }) => (
            <option key={id} value={id}>
              {name ?? id}
            </option>
          ))}
        </select>
      );
    }
    if (type === "date") return <input {...valued} type={hasTime(field) ? "datetime-local" : "date"} step={1} />;
    if (text.includes("\n")) return <textarea {...valued} rows={4} />;
    return <input {...valued} autoComplete="off" type={type === "long" ? "number" : "text"} />;
  };
  return <Labelled label={label || id} hint={capitalised(rules.join(", "))} fault={fault} control={control} />;
}

export function FormFields({ fields, error }: { fields: FormField[]; error: Error | null }) {
  const fault = faultIn(fields, error);
  return fields.map((field) => (
    <Field key={field.id} field={field} fault={fault?.field === field ? fault.words : undefined} />
  ));
}

/** An empty field is null. */
export function fieldsIn(form: FormData, fields: FormField[]): Variables {
  function valueOf(field: FormField) {
    const [type, text] = [TYPES[field.type], textIn(form, nameOf(field))];
    if (type === "Boolean") return { type, value: form.has(nameOf(field)) };
    if (text === "") return { type, value: null };
    // A date's field may show less than the variable holds.
    if (type === "Date" && text === shownText(field)) return { type, value: field.value.value };
    return typedFrom(field.id, type, type === "Date" && !hasTime(field) ? `${text}T00:00` : text);
  }
  return Object.fromEntries(
    fields.filter((field) => !has(field, "readonly")).map((field) => [field.id, valueOf(field)]),
  );
}
