import { List, Search, SearchX } from "lucide-react";
import type { SyntheticEvent } from "react";
import { getList } from "../api/http";
import { usePage, useWorkflows } from "../api/queries";
import { STATES, type InstanceSummary, type State } from "../api/types";
import { versionName } from "../format";
import { Link } from "../navigation/Link";
import { filterBy, href, instanceHref, navigate, useParameter } from "../navigation/location";
import { STATUSES } from "../ui/Badge";
import { Input, Segments, Select, textIn } from "../ui/fields";
import { InstanceTable } from "../ui/InstanceTable";
import { Card, Empty, Loaded, PageHeader } from "../ui/layout";
import { Pager } from "../ui/Table";
import { WorkflowFilter } from "../ui/WorkflowFilter";

const ID = /^[0-9a-f]{32}-\d+(\.\d+)?$/;
const KINDS = [
  ["", "Workflows"],
  ["task", "Lone tasks"],
] as const;

/** Spaces around a key were probably pasted with it, unless an instance has just that key. */
async function keyFor(text: string, kind?: string): Promise<string> {
  if (text === text.trim()) return text;
  const exact = await getList("/v1/instances", { key: text, kind }, 1).catch(() => undefined);
  return exact?.items.length ? text : text.trim();
}

async function find(event: SyntheticEvent<HTMLFormElement>, kind?: string) {
  event.preventDefault();
  const text = textIn(new FormData(event.currentTarget), "text");
  if (ID.test(text.trim())) navigate(instanceHref(text.trim()));
  else filterBy({ key: await keyFor(text, kind) });
}

function VersionFilter({ workflow }: { workflow: string }) {
  const versions = useWorkflows().data?.find(({ name }) => name === workflow)?.versions ?? [];
  return (
    <Select
      label="Version"
      any="All versions"
      value={useParameter("version")}
      options={versions.flatMap(({ version }) => version ?? [])}
      labelOf={(version) => versionName(workflow, version)}
      onChange={(version) => filterBy({ version })}
    />
  );
}

export function InstancesPage() {
  const filter = {
    key: useParameter("key"),
    state: useParameter("state"),
    workflow: useParameter("workflow"),
    version: useParameter("version"),
  };
  const kind = useParameter("kind");
  const page = usePage<InstanceSummary>("/v1/instances", { ...filter, kind, cursor: useParameter("cursor") });
  const empty = Object.values(filter).some(Boolean) ? (
    <Empty icon={SearchX} title="No instances match">
      A key must match exactly. <Link href={href("/instances", { kind })}>Clear the filters</Link>
    </Empty>
  ) : (
    <Empty icon={List} title="No instances yet">
      Call <code>dispatch()</code> in your code, or run <code>pawl start WORKFLOW</code>. It appears here at once.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Instances" summary="Every run, newest first.">
        <Segments
          label="Kind"
          value={kind ?? ""}
          options={KINDS}
          onChange={(kind) => filterBy({ kind, workflow: null, version: null })}
        />
      </PageHeader>
      <Card>
        <div className="filters">
          <form role="search" onSubmit={(event) => void find(event, kind)}>
            <Input key={filter.key} label="Id or key" name="text" type="search" defaultValue={filter.key} />
            <button className="button">
              <Search /> Find
            </button>
          </form>
          <Select
            label="State"
            any="All states"
            value={filter.state}
            options={STATES}
            labelOf={(state) => STATUSES[state as State]?.label ?? state}
            onChange={(state) => filterBy({ state })}
          />
          {!kind && <WorkflowFilter />}
          {!kind && filter.workflow && <VersionFilter workflow={filter.workflow} />}
        </div>
        <Loaded query={page}>{({ items }) => <InstanceTable items={items} empty={empty} />}</Loaded>
        <Pager next={page.data?.next ?? null} />
      </Card>
    </>
  );
}
