// What an operator can do to an open instance as a whole.
import { Ban, Pause, Play, Send } from "lucide-react";
import { useId } from "react";
import { instanceUrl, post } from "../../api/http";
import type { Instance } from "../../api/types";
import { count } from "../../format";
import { ActionDialog, DialogButton, PostButton, type Closable } from "../../ui/actions";
import { Input, jsonIn, JsonInput, textIn } from "../../ui/fields";
import { CancelButton } from "./Cancellation";

type Props = { instance: Instance } & Closable;

function SendEventDialog({ instance, onClose }: Props) {
  const listId = useId();
  const awaited = [...new Set(instance.waitingFor.flatMap(({ events }) => events ?? []))];

  async function send(form: FormData) {
    const name = textIn(form, "name");
    const body = { instance: instance.id, name, data: jsonIn(form, "data") };
    const { status } = await post<{ status: string }>("/v1/events", body);
    return status === "undeliverable" ? `${name} came too late: the instance has finished` : `Sent ${name}`;
  }

  return (
    <ActionDialog
      title={instance.definition ? "Send a message" : "Send an event"}
      confirm="Send"
      act={send}
      onClose={onClose}
    >
      <Input
        label="Name"
        hint={
          awaited.length > 0 ? `It waits for ${awaited.join(" or ")}.` : "It is kept until the instance waits for it."
        }
        name="name"
        required
        list={listId}
        defaultValue={awaited[0]}
      />
      <datalist id={listId}>
        {awaited.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <JsonInput
        label={instance.definition ? "Variables" : "Data"}
        name="data"
        placeholder={instance.definition ? '{"paid": true}' : "None"}
      />
    </ActionDialog>
  );
}

function KillDialog({ instance, onClose }: Props) {
  const children = instance.waitingFor.filter(({ type }) => type === "child").length;
  const kill = () => post(instanceUrl(instance.id, "kill")).then(() => "Killed");
  return (
    <ActionDialog title="Kill this instance?" confirm="Kill" isDestructive act={kill} onClose={onClose}>
      <p>
        This ends <strong>1 instance</strong> for good
        {children > 0 && `, and at least ${count(children, "child instance")} that it waits for`}. Its running tasks are
        aborted. What it has done is not undone.
      </p>
    </ActionDialog>
  );
}

export function InstanceActions({ instance }: { instance: Instance }) {
  const { id, kind, pausedBy } = instance;
  const pausing =
    pausedBy === "instance"
      ? { label: "Resume", icon: Play, url: instanceUrl(id, "resume"), done: "Resumed" }
      : { label: "Pause", icon: Pause, url: instanceUrl(id, "pause"), done: "Paused" };
  return (
    <>
      {kind === "workflow" && (
        <DialogButton
          needs="client"
          label={instance.definition ? "Send message" : "Send event"}
          icon={Send}
          dialog={(close) => <SendEventDialog instance={instance} onClose={close} />}
        />
      )}
      <PostButton needs="client" {...pausing} />
      {!instance.cancellation && <CancelButton instance={instance} />}
      <DialogButton
        needs="client"
        label="Kill"
        icon={Ban}
        look="danger"
        dialog={(close) => <KillDialog instance={instance} onClose={close} />}
      />
    </>
  );
}
