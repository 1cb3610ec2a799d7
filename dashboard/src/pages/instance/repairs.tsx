// What an operator can do to one step.
import { CalendarClock, Pencil, SkipForward, Undo2 } from "lucide-react";
import { useState } from "react";
import { instanceUrl, post } from "../../api/http";
import { useAgents } from "../../api/queries";
import type { Entry, Instance } from "../../api/types";
import { namedVersions } from "../../api/versions";
import { capitalised, count, dateTime, localTime } from "../../format";
import type { Row } from "../../history/timeline";
import { useWholeValue } from "../../history/useTimeline";
import { ActionDialog, DialogButton, useDryRun, type Closable } from "../../ui/actions";
import { prettyJson } from "../../ui/Code";
import { Input, jsonIn, JsonInput, Select, textIn } from "../../ui/fields";
import { Loaded } from "../../ui/layout";
import { partsOf, wrap } from "../../values/call";

interface Target {
  id: string;
  step: number;
}

function CorrectDialog({ id, step, input, onClose }: Target & Closable & { input: Entry }) {
  const whole = useWholeValue(id, input);
  const fields = ({ value }: Entry) =>
    (partsOf(value) ?? [["input", value] as const]).map(([name, part]) => (
      <JsonInput key={name} label={capitalised(name)} name={name} required defaultValue={prettyJson(part)} />
    ));

  async function retry(form: FormData) {
    const blank = [...form.keys()].find((name) => !textIn(form, name).trim());
    if (blank) throw new Error(`Give the ${blank} as JSON.`);
    const corrected = jsonIn(form, "input") ?? wrap(jsonIn(form, "data"), jsonIn(form, "arguments"));
    await post(instanceUrl(id, "retry"), { step, input: corrected });
    return `Retried step ${step}`;
  }

  return (
    <ActionDialog
      title={`Retry step ${step} with corrected input`}
      confirm="Retry"
      isReady={!input.cursor || !!whole.data}
      act={retry}
      onClose={onClose}
    >
      <p>The task runs again with this in place of its own input. The history keeps both.</p>
      {input.cursor ? <Loaded query={whole}>{fields}</Loaded> : fields(input)}
    </ActionDialog>
  );
}

export function CorrectButton({ id, row }: { id: string; row: Row }) {
  const corrected = row.entries.findLast(({ type, value }) => type === "IncidentRetried" && value !== undefined);
  const input = corrected ?? row.entries[0];
  const dialog = (close: () => void) => <CorrectDialog id={id} step={row.step!} input={input} onClose={close} />;
  return <DialogButton label="Correct input" icon={Pencil} look="small" dialog={dialog} />;
}

export function SkipButton({ id, step }: Target) {
  async function skip(form: FormData) {
    await post(instanceUrl(id, "skip"), { step, result: jsonIn(form, "result") });
    return `Skipped step ${step}`;
  }
  const dialog = (close: () => void) => (
    <ActionDialog title={`Skip step ${step}?`} confirm="Skip" isDestructive act={skip} onClose={close}>
      <p>
        This touches <strong>1 instance</strong>, which goes on as if the step had given this result. A running task is
        aborted, and a child runs on by itself.
      </p>
      <JsonInput label="Result" name="result" placeholder="None" />
    </ActionDialog>
  );
  return <DialogButton label="Skip" icon={SkipForward} look="small" dialog={dialog} />;
}

function DeadlineDialog({ id, step, until, onClose }: Target & Closable & { until?: string }) {
  const [time, setTime] = useState(() => localTime(until ? new Date(until) : new Date()));

  async function move() {
    await post(instanceUrl(id, "deadline"), { step, until: new Date(time).toISOString() });
    return `Moved the deadline of step ${step}`;
  }

  return (
    <ActionDialog title={`Move the deadline of step ${step}`} confirm="Move" act={move} onClose={onClose}>
      <p>{until ? `It is now ${dateTime(Date.parse(until))}.` : "This wait has no deadline yet."}</p>
      <Input
        label="New deadline"
        hint="In your time zone. A time that is past ends the wait at once."
        type="datetime-local"
        step={1}
        max="9999-12-30T00:00"
        required
        value={time}
        onChange={(event) => setTime(event.target.value)}
      />
      <div className="row">
        <button type="button" className="button small" onClick={() => setTime(localTime(new Date()))}>
          Set to now
        </button>
      </div>
    </ActionDialog>
  );
}

export function DeadlineButton(props: Target & { until?: string }) {
  const dialog = (close: () => void) => <DeadlineDialog {...props} onClose={close} />;
  return <DialogButton label="Move deadline" icon={CalendarClock} look="small" dialog={dialog} />;
}

interface RestartTarget {
  instance: Instance;
  step: number;
}

function RestartDialog({ instance: { id, workflow, version }, step, onClose }: RestartTarget & Closable) {
  const url = instanceUrl(id, "restart");
  const dryRun = useDryRun<{ from: number; steps: number }>(url, { step });
  const [own] = namedVersions(workflow, [version]);
  const [chosen, setChosen] = useState("");
  const served = (useAgents().data ?? []).flatMap(({ workflows }) =>
    Object.hasOwn(workflows, workflow) ? namedVersions(workflow, workflows[workflow]!) : [],
  );
  const others = [...new Set(served)].filter((other) => other !== own);
  const body = { step, version: chosen || undefined };
  const unnamed = others.length > 0 ? "the first version that its kept steps fit" : "the workflow's present code";
  return (
    <ActionDialog
      title={`Restart from step ${step}?`}
      confirm="Restart"
      isDestructive
      isReady={!!dryRun.data}
      act={() => post(url, body).then(() => `Restarted from step ${dryRun.data!.from}`)}
      onClose={onClose}
    >
      <Loaded query={dryRun}>
        {({ from, steps }) => (
          <p>
            This takes <strong>1 instance</strong> back, and discards <strong>{count(steps, "step")}</strong> from step{" "}
            {from} on. Their tasks are aborted and their children killed. What they have done is not undone, and they
            run again with new idempotency keys.
          </p>
        )}
      </Loaded>
      {others.length > 0 && (
        <Select
          label="Version"
          any={own ? `${own}, as before` : "The first that fits"}
          value={chosen}
          options={others}
          onChange={setChosen}
        />
      )}
      <p>
        It goes on with <strong>{chosen || own ? `version ${chosen || own}` : unnamed}</strong>.
        {chosen && " If the steps that it keeps do not fit that version, it stops with a ModifiedDecider error."}
      </p>
    </ActionDialog>
  );
}

export function RestartButton(props: RestartTarget) {
  const dialog = (close: () => void) => <RestartDialog {...props} onClose={close} />;
  return <DialogButton label="Restart from here" icon={Undo2} look="small" dialog={dialog} />;
}
