// How long finished instances are kept: those of one workflow, or with none those of the namespace.
import { useQuery } from "@tanstack/react-query";
import { Pencil, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { put, send } from "../api/http";
import { useRetention } from "../api/queries";
import type { RetentionRule } from "../api/types";
import { count, duration } from "../format";
import { Link } from "../navigation/Link";
import { withQuery, workflowHref } from "../navigation/location";
import { ActionDialog, DialogButton, type Closable } from "../ui/actions";
import { Checkbox, Select } from "../ui/fields";
import { Card, Loaded, Notice } from "../ui/layout";
import { useSpan } from "../ui/span";

const URL = "/v1/retention";
const MONTH_MS = 30 * 86_400_000;
const CHOICES: Record<string, string> = {
  limited: "For a time",
  always: "For ever",
  unset: "As its model or the namespace says",
};

function inWords(rule: RetentionRule | undefined): string {
  if (!rule || rule.keep === null) return "kept for ever";
  const when = rule.keep === 0 ? "as soon as they finish" : `${duration(rule.keep / 1000)} after they finish`;
  return `${rule.archive ? "archived and removed" : "removed"} ${when}`;
}

interface DialogProps extends Closable {
  workflow?: string;
  /** The one that is set for it, or else for the namespace. */
  rule?: RetentionRule;
}

function RetentionDialog({ workflow, rule, onClose }: DialogProps) {
  const [choice, setChoice] = useState(rule?.keep === null ? "always" : "limited");
  const kept = useSpan("Time", rule?.keep ?? MONTH_MS);
  const [archive, setArchive] = useState(rule?.archive ?? false);
  const isLimited = choice === "limited";
  const wanted = isLimited ? { workflow, keep: kept.ms, archive } : { workflow, keep: null };
  const change = (dryRun?: true, signal?: AbortSignal) =>
    choice === "unset"
      ? send<{ due: number }>("DELETE", withQuery(URL, { workflow, dryRun }))
      : put<{ due: number }>(URL, { ...wanted, dryRun }, signal);
  const isChecked = isLimited ? kept.ms >= 0 : choice === "unset";
  const dryRun = useQuery({
    queryKey: ["dry run", URL, choice, wanted],
    queryFn: ({ signal }) => change(true, signal),
    enabled: isChecked,
    gcTime: 0,
    meta: { once: true },
  });

  const isOwn = workflow !== undefined && rule?.workflow === workflow;
  return (
    <ActionDialog
      title={`Retention of ${workflow ?? "the namespace"}`}
      confirm="Save"
      isDestructive={!!dryRun.data?.due}
      isReady={choice === "always" || !!dryRun.data}
      act={() => change().then(() => "Saved")}
      onClose={onClose}
    >
      <Select
        label="Keep finished instances"
        value={choice}
        options={isOwn ? Object.keys(CHOICES) : ["limited", "always"]}
        labelOf={(name) => CHOICES[name]!}
        onChange={setChoice}
      />
      {isLimited && (
        <>
          {kept.fields}
          <Checkbox checked={archive} onChange={({ target }) => setArchive(target.checked)}>
            Archive each one first
          </Checkbox>
        </>
      )}
      {isChecked && (
        <Loaded query={dryRun}>
          {({ due }) =>
            due === 0 ? (
              <p>No instance is that old yet. Open instances are never removed.</p>
            ) : (
              <Notice tone="warning" icon={TriangleAlert}>
                <strong>This removes {count(due, "finished instance")} now, for good.</strong> Open instances are never
                removed.
              </Notice>
            )
          }
        </Loaded>
      )}
    </ActionDialog>
  );
}

function Exception({ rule, isLinked }: { rule: RetentionRule; isLinked: boolean }) {
  return (
    <li>
      {isLinked && (
        <Link href={workflowHref(rule.workflow!)}>
          <bdi>{rule.workflow}</bdi>
        </Link>
      )}
      {rule.source === "model" &&
        `${isLinked ? ", versions" : "Versions"} with the historyTimeToLive of version ${rule.version}`}
      : {inWords(rule)}
    </li>
  );
}

export function Retention({ workflow }: { workflow?: string }) {
  const query = useRetention();
  const { items: rules = [], problem } = query.data ?? {};
  const own = rules.find((rule) => rule.workflow === workflow && rule.source === "setting");
  const rule = own ?? rules.find((rule) => rule.workflow === null);
  const exceptions = rules.filter((other) => other !== rule && (!workflow || (!own && other.workflow === workflow)));
  const dialog = (close: () => void) => <RetentionDialog workflow={workflow} rule={rule} onClose={close} />;
  const change = <DialogButton needs="admin" label="Change" icon={Pencil} look="small" dialog={dialog} />;
  return (
    <Card title="Retention" aside={query.data && change} padded>
      <Loaded query={query}>
        {() => (
          <p>
            Finished instances {!workflow && "of this namespace "}are <strong>{inWords(rule)}</strong>
            {workflow && rule && !own && ", by the namespace's rule"}
            {exceptions.length > 0 ? ", except those of:" : "."}
          </p>
        )}
      </Loaded>
      {exceptions.length > 0 && (
        <ul>
          {exceptions.map((other) => (
            <Exception key={`${other.version} ${other.workflow}`} rule={other} isLinked={!workflow} />
          ))}
        </ul>
      )}
      {problem && rules.length > 0 && (
        <Notice tone="warning" icon={TriangleAlert}>
          <strong>Removal is held up:</strong> {problem}
        </Notice>
      )}
    </Card>
  );
}
