// The commonest values of some fields among the instances that match. Each narrows the filter.
import type { UseQueryResult } from "@tanstack/react-query";
import { Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { useWorkflows } from "../api/queries";
import { checkFields, useFields, type Group, type SearchCounts } from "../api/search";
import type { State, Workflow } from "../api/types";
import { capitalised, number, versionName } from "../format";
import { Link } from "../navigation/Link";
import { hrefWith, navigate, useParameter } from "../navigation/location";
import { ActionDialog, DialogButton, type Closable } from "../ui/actions";
import { STATUSES } from "../ui/Badge";
import { Input, textIn } from "../ui/fields";
import { Loaded } from "../ui/layout";
import { allOf, fieldsIn, requires } from "./filter";

export const FACETS = ["state", "workflow", "version"];
/** Only open instances have these, so the server need not read the others. */
export const OPEN_FACETS = ["step", "incident"];

/** The fields that the address adds. */
export const useOwnFacets = () => [...new Set(fieldsIn(useParameter("facets")))];
const showFacets = (fields: string[]) => navigate(hrefWith({ facets: fields.join(",") }));

/** A user's field can have both 5 and "5", so its text keeps its quotes. */
function labelOf(field: string, { value, literal }: Group["items"][number], workflows: Workflow[]): string {
  if (field === "state") return STATUSES[value as State].label;
  if (field === "version") {
    return workflows.some(({ name }) => name === value) ? `${value}, unversioned` : versionName(null, String(value));
  }
  return typeof value === "string" && value && !field.includes(".") ? value : literal;
}

function Values({ group: { field, items, more } }: { group: Group }) {
  const filter = useParameter("q");
  const workflows = useWorkflows().data ?? [];
  if (items.length === 0) return <small>None</small>;
  const most = Math.max(...items.map(({ count }) => count));
  return (
    <ul>
      {items.map((item) => {
        const test = `${field} = ${item.literal}`;
        return (
          <li key={item.literal}>
            <Link
              href={hrefWith({ q: requires(filter, test) ? filter : allOf(filter, test), cursor: null })}
              title={test}
            >
              <i style={{ width: `${(100 * item.count) / most}%` }} />
              <bdi className="one-line">{labelOf(field, item, workflows)}</bdi> <b>{number(item.count)}</b>
            </Link>
          </li>
        );
      })}
      {more && <li className="muted">and others</li>}
    </ul>
  );
}

function Facet({ field, group, onRemove }: { field: string; group?: Group; onRemove?(): void }) {
  return (
    <div className="facet">
      <div className="facet-head">
        <h3 className="one-line" title={field}>
          {onRemove ? field : capitalised(field)}
        </h3>
        {onRemove && (
          <button className="icon-button" title={`Remove ${field}`} onClick={onRemove}>
            <X />
          </button>
        )}
      </div>
      {group && <Values group={group} />}
    </div>
  );
}

function AddDialog({ onClose }: Closable) {
  const listId = useId();
  const own = useOwnFacets();
  const shown = [...FACETS, ...OPEN_FACETS, ...own];
  const offered = useFields(useParameter("workflow"))?.filter(({ name }) => name !== "text" && !shown.includes(name));

  async function add(form: FormData) {
    const fields = await checkFields([...own, textIn(form, "field").trim()].join(","));
    showFacets(fields.filter((field) => !FACETS.includes(field) && !OPEN_FACETS.includes(field)));
    return "Added";
  }

  return (
    <ActionDialog title="Count by another field" confirm="Add" act={add} onClose={onClose}>
      <Input
        label="Field"
        hint="Such as input.country. You can then sort by it too."
        name="field"
        required
        list={listId}
      />
      <datalist id={listId}>
        {offered?.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </ActionDialog>
  );
}

interface Props {
  /** By FACETS, and then by the address's own. */
  counts: UseQueryResult<SearchCounts>;
  /** By OPEN_FACETS. */
  openCounts: UseQueryResult<SearchCounts>;
}

export function Facets({ counts, openCounts }: Props) {
  const own = useOwnFacets();
  // Where there is no room beside the list, they would push it out of view.
  const [isWide] = useState(() => matchMedia("(width >= 1280px)").matches);
  const facetsOf = (groups: Group[]) =>
    groups.map((group) => group.items.length > 0 && <Facet key={group.field} field={group.field} group={group} />);
  return (
    <details className="card facets" open={isWide}>
      <summary>Narrow down</summary>
      <Loaded query={counts}>
        {({ groups }) => (
          <>
            {facetsOf(groups.slice(0, FACETS.length))}
            <Loaded query={openCounts}>{(open) => facetsOf(open.groups)}</Loaded>
          </>
        )}
      </Loaded>
      {own.map((field, index) => (
        <Facet
          key={field}
          field={field}
          group={counts.data?.groups[FACETS.length + index]}
          onRemove={() => showFacets(own.toSpliced(index, 1))}
        />
      ))}
      <div className="facet">
        <DialogButton
          needs="viewer"
          label="Add a field"
          icon={Plus}
          look="small"
          dialog={(close) => <AddDialog onClose={close} />}
        />
      </div>
    </details>
  );
}
