import { useMutation } from "@tanstack/react-query";
import { Check, CirclePause, ClipboardCheck, Info } from "lucide-react";
import type { SyntheticEvent } from "react";
import { may } from "../../access/caller";
import {
  restUrl,
  useRest,
  useRestOnce,
  type FormField,
  type ProcessInstance,
  type UserTask,
  type Variables,
} from "../../api/camunda";
import { post, Problem } from "../../api/http";
import { number, shortId } from "../../format";
import { Link } from "../../navigation/Link";
import { hrefWith, instanceHref, navigate, workflowHref } from "../../navigation/location";
import { succeed } from "../../ui/actions";
import { Card, Empty, Facts, Failure, Loaded, Notice, PageHeader } from "../../ui/layout";
import { Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { faultIn, fieldsIn, FormFields } from "../../variables/FormFields";
import { VariableValue } from "../../variables/VariableValue";
import { VariableInputs, variablesIn } from "../../variables/VariableInputs";
import { Due } from "./Due";
import { ClaimButton, PersonButton, usePerson } from "./person";

const VARIABLES_SHOWN = 100;

function Summary({ task }: { task: UserTask }) {
  const { id, processInstanceId, processDefinitionId, assignee, due, followUp, description } = task;
  const instance = useRestOnce<ProcessInstance>(restUrl("process-instance", processInstanceId)).data;
  const links = useRest<{ type: string; userId: string | null; groupId: string | null }[]>(
    restUrl("task", id, "identity-links"),
  ).data;
  const candidates = (part: "userId" | "groupId") =>
    links?.flatMap((link) => (link.type === "candidate" && link[part]) || []).join(", ") || null;
  const facts = {
    Process: instance && (
      <Link href={workflowHref(instance.definitionKey, processDefinitionId)}>{instance.definitionKey}</Link>
    ),
    Instance: <Link href={instanceHref(processInstanceId)}>{instance?.businessKey ?? shortId(processInstanceId)}</Link>,
    Assignee: assignee ?? "Unassigned",
    "Delegated by": task.delegationState === "PENDING" && task.owner,
    "Candidate groups": candidates("groupId"),
    "Candidate users": candidates("userId"),
    Priority: number(task.priority),
    Due: due && <Due at={due} />,
    "Follow up": followUp && <Time at={followUp} />,
    Created: <Time at={task.created} />,
  };
  return (
    <Card padded>
      {description && <p className="description">{description}</p>}
      <Facts facts={facts} />
    </Card>
  );
}

function TaskForm({ task, fields }: { task: UserTask; fields: FormField[] }) {
  const { id, assignee, suspended, formKey } = task;
  const isMine = assignee === usePerson();
  const isDelegated = task.delegationState === "PENDING";
  const { mutate, isPending, error } = useMutation({
    mutationFn: (form: FormData) =>
      post(restUrl("task", id, "submit-form"), { variables: { ...variablesIn(form), ...fieldsIn(form, fields) } }),
    onSuccess() {
      navigate(hrefWith({ task: null }), { replace: true });
      succeed(isDelegated ? "Handed the task back" : "Completed the task");
    },
  });

  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    if (!isPending) mutate(new FormData(event.currentTarget));
  }

  return (
    <form className="stack" onSubmit={submit}>
      {!isMine && (
        <p className="muted">{assignee === null ? "Claim this task to work on it." : `${assignee} has this task.`}</p>
      )}
      {formKey && fields.length === 0 && (
        <Notice tone="neutral" icon={Info}>
          Its form, {formKey}, belongs to another application. You can set its variables here.
        </Notice>
      )}
      <fieldset className="stack" disabled={!isMine || suspended}>
        {fields.length > 0 ? <FormFields fields={fields} error={error} /> : <VariableInputs />}
        {error && !faultIn(fields, error) && <Failure error={error} />}
        <div className="row">
          <button className="button primary" aria-disabled={isPending} disabled={!may("client")}>
            <Check /> {isDelegated ? "Hand back" : "Complete"}
          </button>
        </div>
      </fieldset>
    </form>
  );
}

function TaskVariables({ id }: { id: string }) {
  const url = restUrl("task", id, "variables");
  const columns: Column<[string, Variables[string]]>[] = [
    { title: "Name", cell: ([name]) => <span className="name">{name}</span> },
    { title: "Value", look: "main", cell: ([name, value]) => <VariableValue name={name} typed={value} /> },
  ];
  const query = useRest<Variables>(url, { deserializeValues: false });
  const all = Object.entries(query.data ?? {});
  const rest = all.length > VARIABLES_SHOWN && `The first ${VARIABLES_SHOWN} of ${number(all.length)}`;
  return (
    <Card title="Variables" aside={rest && <span className="muted">{rest}</span>}>
      <Loaded query={query}>
        {() => (
          <Table
            items={all.slice(0, VARIABLES_SHOWN)}
            columns={columns}
            keyOf={([name]) => name}
            empty={<p className="card-body muted">None</p>}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Work({ task }: { task: UserTask }) {
  const fields = useRestOnce<FormField[]>(restUrl("task", task.id, "form-fields"));
  return (
    <div className="columns tops">
      <Card title="Form" padded>
        {/* A form whose defaults cannot be worked out can still be answered with variables. */}
        {fields.error && <Failure error={fields.error} />}
        {!fields.isPending && <TaskForm task={task} fields={fields.data ?? []} />}
      </Card>
      <TaskVariables id={task.id} />
    </div>
  );
}

export function TaskPage({ id }: { id: string }) {
  const query = useRest<UserTask>(restUrl("task", id));
  const parent = { label: "Tasks", href: hrefWith({ task: null }) };
  const isGone = query.error instanceof Problem && query.error.status === 404;
  const task = isGone ? undefined : query.data;
  return (
    <>
      <PageHeader title={task ? (task.name ?? task.taskDefinitionKey) : "Task"} parent={parent}>
        <PersonButton />
        {task && !task.suspended && <ClaimButton task={task} />}
      </PageHeader>
      {isGone ? (
        <Empty icon={ClipboardCheck} title="This task is not open">
          It may have been completed or cancelled. <Link href={parent.href}>Back to the tasks</Link>
        </Empty>
      ) : (
        <Loaded query={query}>
          {(task) => (
            <>
              <Summary task={task} />
              {task.suspended && (
                <Notice tone="warning" icon={CirclePause}>
                  Its instance is paused, so nobody can claim or complete it now.
                </Notice>
              )}
              <Work task={task} />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}
