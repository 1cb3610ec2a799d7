import { useQuery } from "@tanstack/react-query";
import { Pencil, Plus, Trash2 } from "lucide-react";
import type { SyntheticEvent } from "react";
import { getRestPage, restUrl, type Variable } from "../../api/camunda";
import { post } from "../../api/http";
import { PACED } from "../../api/live";
import { nameIn, BODY, type Model } from "../../diagram/model";
import { filterBy, useParameter } from "../../navigation/location";
import { ActionDialog, DialogButton, type Closable } from "../../ui/actions";
import { textIn } from "../../ui/fields";
import { Card, Loaded } from "../../ui/layout";
import { Pager, Table, type Column } from "../../ui/Table";
import { TYPES } from "../../variables/typed";
import { VariableInput, variablesIn } from "../../variables/VariableInputs";
import { VariableValue } from "../../variables/VariableValue";

const PAGE_SIZE = 25;

/** Where a variable's scope takes changes. The name goes in the body, since a path cannot hold every name. */
const scopeUrl = ({ taskId, executionId }: Pick<Variable, "taskId" | "executionId">) =>
  taskId ? restUrl("task", taskId, "localVariables") : restUrl("execution", executionId, "localVariables");

function scopeName({ activityInstanceId: activity, executionId, taskId }: Variable, id: string, model?: Model): string {
  const colon = activity?.lastIndexOf(":") ?? -1;
  const element = colon < 0 ? undefined : activity!.slice(0, colon);
  const name = element ? nameIn(model, element) : "Process";
  if (taskId) return `${name}, the task itself`;
  const isOwn = executionId === (element ? activity!.slice(colon + 1) : id);
  if (isOwn) return element?.endsWith(BODY) ? `${name}, all branches` : name;
  return `${name}, branch ${executionId.split(".")[1] ?? ""}`;
}

function SetDialog({ url, scope, variable, onClose }: { url: string; scope: string; variable?: Variable } & Closable) {
  async function save(form: FormData) {
    await post(url, { modifications: variablesIn(form, variable) });
    return `Set ${textIn(form, "name")}`;
  }
  return (
    <ActionDialog
      title={variable ? `Change ${variable.name}` : "Add a variable"}
      confirm="Save"
      act={save}
      onClose={onClose}
    >
      <p className="muted">In the scope: {scope}. Conditional events see the change.</p>
      <VariableInput name={variable?.name} value={variable} />
    </ActionDialog>
  );
}

function Actions({ variable, scope }: { variable: Variable; scope: string }) {
  const { name, type } = variable;
  const url = scopeUrl(variable);
  const remove = () => post(url, { deletions: [name] }).then(() => `Removed ${name}`);
  const removal = (close: () => void) => (
    <ActionDialog title={`Remove ${name}?`} confirm="Remove" isDestructive act={remove} onClose={close}>
      <p>An expression that needs it will fail. The history keeps its value.</p>
    </ActionDialog>
  );
  return (
    <>
      {TYPES.includes(type) && (
        <DialogButton
          needs="client"
          label="Change"
          icon={Pencil}
          look="icon"
          dialog={(close) => <SetDialog url={url} scope={scope} variable={variable} onClose={close} />}
        />
      )}
      <DialogButton needs="client" label="Remove" icon={Trash2} look="icon" dialog={removal} />
    </>
  );
}

function find(event: SyntheticEvent<HTMLFormElement>) {
  event.preventDefault();
  filterBy({ variable: textIn(new FormData(event.currentTarget), "variable").trim() });
}

interface Props {
  /** The process instance's id. */
  id: string;
  model: Model | undefined;
  isOpen: boolean;
  /** Values can be large, so they are read again only when this changes. */
  revision: number;
}

export function VariablesCard({ id, model, isOpen, revision }: Props) {
  const [cursor, wanted] = [useParameter("cursor"), useParameter("variable")];
  const url = isOpen ? restUrl("variable-instance") : restUrl("history", "variable-instance");
  const query = { processInstanceIdIn: id, variableNameLike: wanted && `%${wanted}%`, deserializeValues: false };
  const page = useQuery({
    queryKey: [url, query, cursor],
    queryFn: async ({ signal }) => ({
      ...(await getRestPage<Variable>(url, query, cursor, PAGE_SIZE, signal)),
      revision,
    }),
    enabled: ({ state }) => state.data?.revision !== revision,
    gcTime: 0,
    meta: PACED,
  });
  const columns: Column<Variable>[] = [
    {
      title: "Name",
      cell: (variable) => (
        <>
          <span className="name">{variable.name}</span>
          <small className="narrow-only">
            {variable.type} · {scopeName(variable, id, model)}
          </small>
        </>
      ),
    },
    { title: "Scope", look: "wide-only muted", cell: (variable) => scopeName(variable, id, model) },
    {
      title: "Type",
      look: "wide-only muted",
      cell: ({ type, valueInfo }) => <span title={valueInfo?.objectTypeName as string}>{type}</span>,
    },
    { title: "Value", look: "main", cell: (variable) => <VariableValue name={variable.name} typed={variable} /> },
  ];
  if (isOpen) {
    columns.push({
      title: "Actions",
      look: "actions",
      cell: (variable) => <Actions variable={variable} scope={scopeName(variable, id, model)} />,
    });
  }
  const adding = (close: () => void) => (
    <SetDialog url={restUrl("process-instance", id, "variables")} scope="Process" onClose={close} />
  );
  const tools = (
    <>
      <form role="search" onSubmit={find}>
        <input
          key={wanted}
          className="jump"
          name="variable"
          type="search"
          aria-label="Find a variable"
          placeholder="Find a variable"
          defaultValue={wanted}
        />
      </form>
      {isOpen && <DialogButton needs="client" label="Add" icon={Plus} look="small" dialog={adding} />}
    </>
  );
  const empty = (
    <p className="card-body muted">{wanted ? "No variable has that in its name." : "It has no variables."}</p>
  );
  return (
    <Card title="Variables" aside={tools}>
      <Loaded query={page}>
        {({ items }) => <Table items={items} columns={columns} keyOf={({ id }) => id} empty={empty} />}
      </Loaded>
      <Pager next={page.data?.next ?? null} staysInView />
    </Card>
  );
}
