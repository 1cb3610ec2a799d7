// Running a query on an instance, and sending it an update.
import { useMutation, useQuery } from "@tanstack/react-query";
import { Hourglass, MessageCircleQuestion, PencilLine } from "lucide-react";
import { useState } from "react";
import { instanceUrl, post } from "../../api/http";
import { refresh } from "../../api/live";
import type { Instance } from "../../api/types";
import { Dialog, DialogButton, type Closable } from "../../ui/actions";
import { Value } from "../../ui/Code";
import { jsonIn, JsonInput, reveal, Select } from "../../ui/fields";
import { Failure, Loaded, Notice } from "../../ui/layout";

/** In seconds: a person is waiting. */
const TIMEOUT = 5;

const KINDS = {
  query: { list: "queries", title: "Run a query", confirm: "Run", route: "query" },
  update: { list: "updates", title: "Send an update", confirm: "Send", route: `update?wait=${TIMEOUT}` },
} as const;

interface Answer {
  state?: "pending" | "completed" | "failed" | "abandoned";
  result?: unknown;
  error?: unknown;
}

function Outcome({ state, result, error }: Answer) {
  if (state === "failed") return <Value label="Error" value={error} />;
  if (state !== "pending" && state !== "abandoned") return <Value label="Result" value={result} />;
  return (
    <Notice tone={state === "pending" ? "accent" : "warning"} icon={Hourglass}>
      {state === "pending"
        ? "It is accepted, and still at work. The timeline will have its result."
        : "It was accepted, but the instance ended before it had answered."}
    </Notice>
  );
}

function TalkDialog({ id, kind, onClose }: { id: string; kind: keyof typeof KINDS } & Closable) {
  const { list, title, confirm, route } = KINDS[kind];
  const known = useQuery({
    queryKey: ["talk", id],
    queryFn: () => post<{ result: Record<typeof list, string[]> }>(instanceUrl(id, "query"), { timeout: TIMEOUT }),
    gcTime: 0,
    retry: false,
    meta: { once: true },
  });
  const names = known.data?.result[list] ?? [];
  const [chosen, choose] = useState<string>();
  const name = chosen ?? names[0];
  const { mutate, isPending, data, error, reset } = useMutation({
    mutationFn: async (form: FormData) =>
      post<Answer>(instanceUrl(id, route), { name, input: jsonIn(form, "input"), timeout: TIMEOUT }),
    onSuccess: () => kind === "update" && refresh(),
  });
  const action = name && (
    <button className="button primary" aria-disabled={isPending}>
      {confirm}
    </button>
  );
  const fields = () =>
    name === undefined ? (
      <p>Its code defines no {list}.</p>
    ) : (
      <>
        <Select label="Name" value={name} options={names} onChange={choose} />
        <JsonInput label="Input" name="input" placeholder="None" rows={3} />
      </>
    );
  return (
    <Dialog
      title={title}
      dismiss="Close"
      action={action}
      onChange={() => isPending || reset()}
      onSubmit={(form) => isPending || mutate(form)}
      onClose={onClose}
    >
      <Loaded query={known}>{fields}</Loaded>
      {(error ?? data) && <div ref={reveal}>{error ? <Failure error={error} /> : <Outcome {...data} />}</div>}
    </Dialog>
  );
}

/** A BPMN instance has its variables on the page already, and the last run of a chain answers for the others. */
export function TalkButtons({ instance: { id, kind, definition, finishedAt, next } }: { instance: Instance }) {
  if (kind !== "workflow" || definition || next) return null;
  return (
    <>
      <DialogButton
        needs="client"
        label="Query"
        icon={MessageCircleQuestion}
        dialog={(close) => <TalkDialog id={id} kind="query" onClose={close} />}
      />
      <DialogButton
        needs="client"
        label="Update"
        icon={PencilLine}
        isHidden={Boolean(finishedAt)}
        dialog={(close) => <TalkDialog id={id} kind="update" onClose={close} />}
      />
    </>
  );
}
