// Who is working on tasks. There is no login, so the browser remembers the name that it was given.
import { Hand, UserRound } from "lucide-react";
import { restUrl, type UserTask } from "../../api/camunda";
import { post } from "../../api/http";
import { createStore, useStore } from "../../store";
import { ActionDialog, DialogButton, PostButton, type Closable } from "../../ui/actions";
import { Input, textIn } from "../../ui/fields";

const STORAGE_KEY = "pawl-person";
const person = createStore(localStorage.getItem(STORAGE_KEY) ?? undefined);

export const usePerson = () => useStore(person);

/** With a task, it goes on to claim that. */
function NameDialog({ task, onClose }: { task?: UserTask } & Closable) {
  async function remember(form: FormData) {
    const userId = textIn(form, "person").trim();
    if (!userId) throw new Error("Give a name.");
    if (task) await post(restUrl("task", task.id, "claim"), { userId });
    localStorage.setItem(STORAGE_KEY, userId);
    person.set(userId);
    return task ? "Claimed" : `You are ${userId}`;
  }
  return (
    <ActionDialog title="Who are you?" confirm={task ? "Claim" : "Save"} act={remember} onClose={onClose}>
      <Input
        label="Your name"
        hint="As models name their assignees. This browser remembers it, and nobody checks it."
        name="person"
        required
        defaultValue={person.get()}
      />
    </ActionDialog>
  );
}

export function PersonButton() {
  const label = usePerson() ?? "Say who you are";
  return (
    <DialogButton needs="viewer" label={label} icon={UserRound} dialog={(close) => <NameDialog onClose={close} />} />
  );
}

export function ClaimButton({ task, look }: { task: UserTask; look?: string }) {
  const userId = usePerson();
  const { id, assignee } = task;
  const unclaim = restUrl("task", id, "unclaim");
  if (assignee === userId)
    return <PostButton needs="client" label="Unclaim" look={look} url={unclaim} done="Unclaimed" />;
  if (assignee !== null) {
    const dialog = (close: () => void) => (
      <ActionDialog
        title={`Take this task from ${assignee}?`}
        confirm="Unclaim"
        act={() => post(unclaim).then(() => "Unclaimed")}
        onClose={close}
      >
        <p>Anyone can then claim it.</p>
      </ActionDialog>
    );
    // Or the live update that follows would turn its open dialog into the one for claiming.
    return <DialogButton needs="client" key="unclaim" label="Unclaim" look={look} dialog={dialog} />;
  }
  const button = { label: "Claim", icon: Hand, look: look ?? "primary" };
  if (userId)
    return (
      <PostButton needs="client" {...button} url={restUrl("task", id, "claim")} body={{ userId }} done="Claimed" />
    );
  return <DialogButton needs="client" {...button} dialog={(close) => <NameDialog task={task} onClose={close} />} />;
}
