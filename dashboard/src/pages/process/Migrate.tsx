// Moves instances to another version of their process, by a plan that the server makes and checks.
import { useQuery } from "@tanstack/react-query";
import { ArrowRightLeft, CircleCheck, TriangleAlert } from "lucide-react";
import { useState } from "react";
import {
  definitionUrl,
  restUrl,
  useDefinitions,
  useRestOnce,
  versionLabel,
  type ActivityCount,
  type Definition,
} from "../../api/camunda";
import { post, Problem } from "../../api/http";
import { BODY, nameIn, useModel, withoutBody, type Mark, type Model } from "../../diagram/model";
import { count } from "../../format";
import { ActionDialog, DialogButton, type Closable } from "../../ui/actions";
import { Checkbox, Select } from "../../ui/fields";
import { Failure, Notice } from "../../ui/layout";

interface Instruction {
  sourceActivityIds: [string];
  targetActivityIds: [string];
  updateEventTrigger?: boolean;
}

interface Plan {
  sourceProcessDefinitionId: string;
  targetProcessDefinitionId: string;
  instructions: Instruction[];
}

interface Report {
  instructionReports: { instruction: Instruction; failures: string[] }[];
}

interface Props {
  source: Definition;
  /** Without one, all the open instances of `source` move. */
  instance?: { id: string; marks: Map<string, Mark> };
}

/** A source element's target, where a person has changed it. "" is none. */
type Changes = Map<string, string>;

function useAnswer<Answer>(path: string, body: object | undefined) {
  return useQuery({
    queryKey: ["migration", path, body],
    queryFn: () => post<Answer>(restUrl("migration", path), { ...body }),
    enabled: body !== undefined,
    gcTime: 0,
    meta: { once: true },
  });
}

function changed(plan: Plan, changes: Changes, from: Model, to: Model): Plan {
  const pair = (source: string, target: string): Instruction => ({
    sourceActivityIds: [source],
    targetActivityIds: [target],
  });
  const kept = plan.instructions.filter(({ sourceActivityIds: [id] }) => !changes.has(withoutBody(id)));
  const added = [...changes].flatMap(([source, target]) => {
    const areBodies = from.elements.get(source)?.isMultiInstance && to.elements.get(target)?.isMultiInstance;
    return !target ? [] : areBodies ? [pair(source + BODY, target + BODY), pair(source, target)] : pair(source, target);
  });
  return { ...plan, instructions: [...kept, ...added] };
}

/** Every failure in a refusal's report, whether of the plan or of an instance. */
function failuresIn(report: unknown): string[] {
  if (typeof report !== "object" || report === null) return [];
  return Object.entries(report).flatMap(([name, part]) =>
    name === "failures" ? (part as string[]) : failuresIn(part),
  );
}

interface MappingProps {
  plan: Plan;
  from: Model;
  to: Model;
  active: Set<string>;
  changes: Changes;
  report?: Report;
  onChange(source: string, target: string): void;
}

function Mapping({ plan, from, to, active, changes, report, onChange }: MappingProps) {
  const [isWhole, setWhole] = useState(false);
  const targets = new Map(plan.instructions.map((each) => [each.sourceActivityIds[0], each.targetActivityIds[0]]));
  const failuresOf = (id: string) =>
    report?.instructionReports.flatMap(({ instruction, failures }) =>
      withoutBody(instruction.sourceActivityIds[0]) === id ? failures : [],
    ) ?? [];
  const all = [...from.elements.values()];
  const shown = all.filter(({ id }) => isWhole || active.has(id) || changes.has(id) || failuresOf(id).length > 0);
  return (
    <fieldset className="stack">
      <legend>Where each element goes</legend>
      {shown.map(({ id, name, type }) => (
        <Select
          key={id}
          label={`${name} (${type.toLowerCase()}${active.has(id) ? ", active" : ""})`}
          any="Nowhere"
          value={targets.get(id)}
          options={[...to.elements.values()].filter((other) => other.type === type).map((other) => other.id)}
          labelOf={(target) => nameIn(to, target)}
          fault={failuresOf(id).join(". ")}
          onChange={(target) => onChange(id, target)}
        />
      ))}
      {shown.length < all.length && (
        <div className="row">
          <button type="button" className="button small" onClick={() => setWhole(true)}>
            Show all {count(all.length, "element")}
          </button>
        </div>
      )}
    </fieldset>
  );
}

function Verdict({ plan, report, stranded }: { plan: Plan; report: Report; stranded: string[] }) {
  const faults = report.instructionReports.length;
  if (faults === 0 && stranded.length === 0) {
    return (
      <Notice tone="success" icon={CircleCheck}>
        <strong>The plan is valid.</strong> It maps {count(plan.instructions.length, "element")}.
      </Notice>
    );
  }
  return (
    <Notice tone="warning" icon={TriangleAlert}>
      {faults > 0 && <p>The plan has {count(faults, "invalid instruction")}.</p>}
      {stranded.length > 0 && (
        <p>An instance cannot move while it is at an element that goes nowhere: {stranded.join(", ")}.</p>
      )}
    </Notice>
  );
}

function MigrateDialog({ source, instance, others, onClose }: Props & Closable & { others: Definition[] }) {
  const [targetId, setTargetId] = useState(others[0]!.id);
  const [changes, setChanges] = useState<Changes>(new Map());
  const [updateEventTriggers, setUpdating] = useState(false);
  const [from, to] = [useModel(source.id), useModel(targetId)];
  const counts = useRestOnce<ActivityCount[]>(definitionUrl(source.id, "statistics"));
  const open = useRestOnce<{ count: number }>(restUrl("process-instance", "count"), { processDefinitionId: source.id });
  const ends = { sourceProcessDefinitionId: source.id, targetProcessDefinitionId: targetId };
  const generated = useAnswer<Plan>("generate", { ...ends, updateEventTriggers });
  const plan = generated.data && from.data && to.data && changed(generated.data, changes, from.data, to.data);
  const report = useAnswer<Report>("validate", plan);
  const error = [from, to, counts, open, generated, report].find(({ error }) => error)?.error;
  const active = instance
    ? [...instance.marks].flatMap(([id, { active }]) => (active ? id : []))
    : (counts.data ?? []).map(({ id }) => withoutBody(id));
  const mapped = new Set(plan?.instructions.map(({ sourceActivityIds: [id] }) => id));
  const inner = active.filter((id) => !active.some((other) => from.data?.elements.get(other)?.parent?.id === id));
  const labels = new Map(others.map((other) => [other.id, versionLabel(other)]));
  const instances = count(instance ? 1 : (open.data?.count ?? 0), "instance");

  async function migrate() {
    const whom = instance
      ? { processInstanceIds: [instance.id] }
      : { processInstanceQuery: { processDefinitionId: source.id } };
    await post(restUrl("migration", "execute"), { migrationPlan: plan, ...whom }).catch((refusal) => {
      const failures = refusal instanceof Problem ? [...new Set(failuresIn(refusal.body.validationReport))] : [];
      throw failures.length > 0 ? new Error(`Nothing was migrated. ${failures.join(". ")}`) : refusal;
    });
    return `Migrated ${instances}`;
  }

  function chooseTarget(id: string) {
    setTargetId(id);
    setChanges(new Map());
  }

  return (
    <ActionDialog
      title={`Migrate from version ${source.version}`}
      confirm={`Migrate ${instances}`}
      isReady={report.data?.instructionReports.length === 0 && !!open.data}
      act={migrate}
      onClose={onClose}
    >
      <Select
        label="To"
        value={targetId}
        options={[...labels.keys()]}
        labelOf={(id) => labels.get(id) ?? id}
        onChange={chooseTarget}
      />
      {plan && (
        <Mapping
          plan={plan}
          from={from.data!}
          to={to.data!}
          active={new Set(active)}
          changes={changes}
          report={report.data}
          onChange={(id, target) => setChanges(new Map(changes).set(id, target))}
        />
      )}
      <Checkbox checked={updateEventTriggers} onChange={({ target }) => setUpdating(target.checked)}>
        Take the new version&apos;s timers and message names for events that are already waited for
      </Checkbox>
      {error && <Failure error={error} />}
      {plan && report.data && (
        <Verdict
          plan={plan}
          report={report.data}
          stranded={inner.filter((id) => !mapped.has(id)).map((id) => nameIn(from.data, id))}
        />
      )}
    </ActionDialog>
  );
}

export function MigrateButton(props: Props) {
  const { id, key, tenantId } = props.source;
  const others = useDefinitions(key).data?.filter((other) => other.id !== id && other.tenantId === tenantId) ?? [];
  if (others.length === 0) return null;
  const dialog = (close: () => void) => <MigrateDialog {...props} others={others} onClose={close} />;
  return (
    <DialogButton
      key={id}
      label={props.instance ? "Migrate" : "Migrate all"}
      icon={ArrowRightLeft}
      look="small"
      dialog={dialog}
    />
  );
}
