// Retrying or killing many instances at once.
import { Ban, RotateCw } from "lucide-react";
import { useState } from "react";
import { post } from "../api/http";
import type { DryRun, IncidentGroup } from "../api/types";
import { count } from "../format";
import { ActionDialog, DialogButton, PostButton, useDryRun, type Closable } from "../ui/actions";
import { Input, numberIn } from "../ui/fields";
import { Loaded } from "../ui/layout";
import { DryRunNotice, useRetryDryRun, type Selection } from "./DryRun";
import { isDamage, retryWords } from "./kinds";

interface Props {
  selection: Selection;
  /** How many incidents the selection has now. */
  incidents: number;
}

/** Read them with `paceIn`. */
export function PaceFields({ limit, onLimit }: { limit: string; onLimit(limit: string): void }) {
  return (
    <div className="columns">
      <Input
        label="Only the first"
        hint="Try a few before the rest."
        name="limit"
        type="number"
        min={1}
        placeholder="All"
        value={limit}
        onChange={(event) => onLimit(event.target.value)}
      />
      <Input
        label="Per second"
        hint="Spare the services that tasks call."
        name="perSecond"
        type="number"
        min={0.01}
        step="any"
        placeholder="No limit"
      />
    </div>
  );
}

export const paceIn = (form: FormData) => ({ limit: numberIn(form, "limit"), perSecond: numberIn(form, "perSecond") });

function RetryDialog({ title, selection, incidents, onClose }: Props & Closable & { title: string }) {
  const dryRun = useRetryDryRun(selection, incidents);
  const [limit, setLimit] = useState("");
  const matched = Math.max(incidents, dryRun.data?.matched ?? 0);

  async function retry(form: FormData) {
    const answer = await post<{ matched: number }>("/v1/incidents/retry", { ...selection, ...paceIn(form) });
    return `Retrying ${count(answer.matched, "error")}`;
  }

  const confirm = `Retry ${count(Math.min(Number(limit) || matched, matched), "error")}`;
  return (
    <ActionDialog title={title} confirm={confirm} act={retry} onClose={onClose}>
      <p>
        {dryRun.data && `This covers ${count(dryRun.data.instances, "instance")}. `}
        The oldest go first, and you can stop the retry while it runs.
      </p>
      <PaceFields limit={limit} onLimit={setLimit} />
      <DryRunNotice query={dryRun} />
    </ActionDialog>
  );
}

export function RetryButton({ label, look, ...props }: Props & { label: string; look: string }) {
  const dialog = (close: () => void) => <RetryDialog {...props} title={label} onClose={close} />;
  return <DialogButton label={label} icon={RotateCw} look={look} dialog={dialog} />;
}

export function RetryGroupButton({ found: { group, kind, count }, look }: { found: IncidentGroup; look: string }) {
  return isDamage(kind) ? (
    <PostButton {...retryWords(kind)} icon={RotateCw} look={look} url="/v1/incidents/retry" body={{ group }} />
  ) : (
    <RetryButton label="Retry group" look={look} selection={{ group }} incidents={count} />
  );
}

function KillDialog({ selection, onClose }: { selection: Selection } & Closable) {
  const dryRun = useDryRun<DryRun>("/v1/incidents/kill", selection);
  const instances = count(dryRun.data?.instances ?? 0, "instance");

  // The limit spares instances that get stuck after the count was shown.
  async function kill() {
    await post("/v1/incidents/kill", { ...selection, limit: dryRun.data!.matched });
    return `Killing ${instances}`;
  }

  return (
    <ActionDialog
      title="Kill the instances with this error?"
      confirm={dryRun.data ? `Kill ${instances}` : "Kill"}
      isDestructive
      isReady={!!dryRun.data?.matched}
      act={kill}
      onClose={onClose}
    >
      <Loaded query={dryRun}>
        {() => (
          <p>
            This ends <strong>{instances}</strong> for good. Their running tasks are aborted, and the children that they
            wait for are killed too. What they have done is not undone.
          </p>
        )}
      </Loaded>
    </ActionDialog>
  );
}

export function KillGroupButton({ selection }: { selection: Selection }) {
  const dialog = (close: () => void) => <KillDialog selection={selection} onClose={close} />;
  return <DialogButton label="Kill group" icon={Ban} look="danger" dialog={dialog} />;
}

/** The dry run on the page itself, before any click. */
export function StandingDryRun({ selection, incidents }: Props) {
  return <DryRunNotice query={useRetryDryRun(selection, incidents)} />;
}
