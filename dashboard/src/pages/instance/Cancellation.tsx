// Asking an instance to clean up and end, and how far it has come with that.
import { CircleStop } from "lucide-react";
import { instanceUrl, post } from "../../api/http";
import type { Instance } from "../../api/types";
import { ActionDialog, DialogButton, type Closable } from "../../ui/actions";
import { Input, textIn } from "../../ui/fields";
import { Notice } from "../../ui/layout";

export function ReasonField() {
  return <Input label="Reason" hint="Optional. The history keeps it." name="reason" maxLength={1000} />;
}

export const reasonIn = (form: FormData) => textIn(form, "reason") || undefined;

function effectOn({ kind, definition }: Instance): string {
  if (kind === "task") return "If it is running it is told, and may still complete. Otherwise it never starts.";
  const cleanUp = definition ? "compensation handlers" : "catch and finally blocks";
  return `Its running tasks and its children are told, and nothing else starts. When they have ended, its ${cleanUp} run.`;
}

function CancelDialog({ instance, onClose }: { instance: Instance } & Closable) {
  const cancel = (form: FormData) =>
    post(instanceUrl(instance.id, "cancel"), { reason: reasonIn(form) }).then(() => "Asked it to clean up and end");
  return (
    <ActionDialog
      title="Cancel this instance?"
      confirm="Clean up and end"
      dismiss="Let it go on"
      isDestructive
      act={cancel}
      onClose={onClose}
    >
      <p>{effectOn(instance)}</p>
      <ReasonField />
    </ActionDialog>
  );
}

export function CancelButton({ instance }: { instance: Instance }) {
  const dialog = (close: () => void) => <CancelDialog instance={instance} onClose={close} />;
  return <DialogButton needs="client" label="Cancel instance" icon={CircleStop} dialog={dialog} />;
}

function progressOf({ state, cancellation }: Instance): string {
  if (state === "paused") return "It will clean up when it is resumed.";
  if (state === "stuck") return "It will go on when its error is resolved.";
  return cancellation?.stage === "cleaning" ? "It is cleaning up." : "It waits for its running steps to end.";
}

export function CancellationNotice({ instance }: { instance: Instance }) {
  if (!instance.cancellation || instance.finishedAt) return null;
  return (
    <Notice tone="warning" icon={CircleStop}>
      <strong>It is being cancelled.</strong> {progressOf(instance)} Kill ends it at once.
    </Notice>
  );
}
