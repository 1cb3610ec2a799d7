import { useQuery } from "@tanstack/react-query";
import { ClipboardCheck, Search, UserRound } from "lucide-react";
import type { SyntheticEvent } from "react";
import { restUrl, useRestPage, type ProcessInstance, type UserTask } from "../../api/camunda";
import { get } from "../../api/http";
import { useWorkflows } from "../../api/queries";
import { number, shortId } from "../../format";
import { Link } from "../../navigation/Link";
import { filterBy, href, hrefWith, useParameter, type Query } from "../../navigation/location";
import { StatusBadge } from "../../ui/Badge";
import { Input, Segments, Select, textIn } from "../../ui/fields";
import { Card, Empty, Loaded, PageHeader } from "../../ui/layout";
import { Pager, Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Due } from "./Due";
import { ClaimButton, PersonButton, usePerson } from "./person";

const PAGE_SIZE = 50;
const WHOSE = [
  ["", "All"],
  ["mine", "Mine"],
  ["unassigned", "Unassigned"],
] as const;

const ORDERS = new Map<string, { label: string; query: Query }>([
  ["newest", { label: "Newest first", query: { sortBy: "created", sortOrder: "desc" } }],
  ["oldest", { label: "Oldest first", query: { sortBy: "created", sortOrder: "asc" } }],
  ["priority", { label: "Highest priority first", query: { sortBy: "priority", sortOrder: "desc" } }],
  [
    "due",
    {
      label: "With a due date, soonest first",
      query: { sortBy: "dueDate", sortOrder: "asc", dueAfter: "0001-01-01T00:00:00.000+0000" },
    },
  ],
]);

/** The business key and process of each task's instance, which a task does not name. */
function useSubjects(tasks: UserTask[]) {
  const processInstanceIds = [...new Set(tasks.map((task) => task.processInstanceId))].sort().join();
  const { data } = useQuery({
    queryKey: ["subjects", processInstanceIds],
    queryFn: ({ signal }) => get<ProcessInstance[]>(restUrl("process-instance"), { processInstanceIds }, signal),
    enabled: tasks.length > 0,
    placeholderData: (previous) => previous,
    meta: { once: true },
  });
  return new Map(
    data?.map(({ id, definitionKey, businessKey }) => [id, `${definitionKey} · ${businessKey ?? shortId(id)}`]),
  );
}

function TaskTable({ tasks }: { tasks: UserTask[] }) {
  const subjects = useSubjects(tasks);
  const columns: Column<UserTask>[] = [
    {
      title: "Task",
      look: "main",
      cell: ({ id, name, taskDefinitionKey, processInstanceId, suspended, assignee, priority, due }) => (
        <>
          <Link className="name" href={hrefWith({ task: id })}>
            {name ?? taskDefinitionKey}
          </Link>{" "}
          {suspended && <StatusBadge status="paused" />}
          <small>{subjects.get(processInstanceId) ?? "\u00a0"}</small>
          <small className="narrow-only">
            {assignee ?? "Unassigned"} · priority {number(priority)}{" "}
            {due && (
              <>
                · due <Due at={due} />
              </>
            )}
          </small>
        </>
      ),
    },
    {
      title: "Assignee",
      look: "wide-only",
      cell: ({ assignee }) => assignee ?? <span className="muted">Unassigned</span>,
    },
    { title: "Priority", look: "numeric wide-only", cell: ({ priority }) => number(priority) },
    {
      title: "Due",
      look: "numeric wide-only",
      cell: ({ due }) => (due ? <Due at={due} /> : <span className="muted">–</span>),
    },
    { title: "Created", look: "numeric wide-only muted", cell: ({ created }) => <Time at={created} /> },
    { title: "Actions", look: "actions", cell: (task) => !task.suspended && <ClaimButton task={task} look="small" /> },
  ];
  return <Table items={tasks} columns={columns} keyOf={({ id }) => id} />;
}

function Tasks({ filter }: { filter: Query }) {
  const order = ORDERS.get(useParameter("order") ?? "") ?? ORDERS.get("newest")!;
  const query = { ...filter, ...order.query };
  const page = useRestPage<UserTask>(restUrl("task"), query, useParameter("cursor"), PAGE_SIZE);
  const isFiltered = Object.values(filter).some(Boolean) || "dueAfter" in query;
  return (
    <>
      <Loaded query={page}>
        {({ items }) =>
          items.length > 0 ? (
            <TaskTable tasks={items} />
          ) : (
            <Empty icon={ClipboardCheck} title={isFiltered ? "No tasks match" : "No tasks"}>
              {isFiltered ? (
                <Link href={href("/tasks")}>Show all tasks</Link>
              ) : (
                "A task appears here when a process reaches a user task."
              )}
            </Empty>
          )
        }
      </Loaded>
      <Pager next={page.data?.next ?? null} />
    </>
  );
}

function findGroup(event: SyntheticEvent<HTMLFormElement>) {
  event.preventDefault();
  filterBy({ candidates: textIn(new FormData(event.currentTarget), "group").trim() });
}

export function TasksPage() {
  const person = usePerson();
  const [whose, group, process] = [useParameter("whose"), useParameter("candidates"), useParameter("process")];
  const processes = useWorkflows().data?.flatMap(({ name, bpmn }) => (bpmn ? name : [])) ?? [];
  const filter = {
    assignee: whose === "mine" ? person : undefined,
    unassigned: whose === "unassigned" || undefined,
    candidateGroup: group,
    includeAssignedTasks: group && true,
    processDefinitionKey: process,
  };
  return (
    <>
      <PageHeader title="Tasks" summary="What processes wait for people to do.">
        <Segments label="Whose" value={whose ?? ""} options={WHOSE} onChange={(whose) => filterBy({ whose })} />
        <PersonButton />
      </PageHeader>
      <Card>
        <div className="filters">
          <form role="search" onSubmit={findGroup}>
            <Input key={group} label="Candidate group" name="group" type="search" defaultValue={group} />
            <button className="button">
              <Search /> Find
            </button>
          </form>
          <Select
            label="Process"
            any="All processes"
            value={process}
            options={processes}
            onChange={(process) => filterBy({ process })}
          />
          <Select
            label="Order"
            value={useParameter("order") ?? "newest"}
            options={[...ORDERS.keys()]}
            labelOf={(order) => ORDERS.get(order)?.label ?? order}
            onChange={(order) => filterBy({ order })}
          />
        </div>
        {whose === "mine" && !person ? (
          <Empty icon={UserRound} title="Who are you?">
            <PersonButton />
          </Empty>
        ) : (
          <Tasks filter={filter} />
        )}
      </Card>
    </>
  );
}
