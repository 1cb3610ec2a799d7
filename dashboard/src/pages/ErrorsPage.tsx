import { CircleCheck } from "lucide-react";
import { useIncidentGroups } from "../api/queries";
import { count } from "../format";
import { RetryButton, StandingDryRun } from "../incidents/bulk";
import { GroupTable } from "../incidents/GroupTable";
import { Jobs } from "../incidents/Jobs";
import { isDamage, KINDS } from "../incidents/kinds";
import { errorCount, errorTotal } from "../incidents/total";
import { Link } from "../navigation/Link";
import { filterBy, href, useParameter } from "../navigation/location";
import { Select } from "../ui/fields";
import { Card, Empty, Loaded, PageHeader } from "../ui/layout";
import { Pager } from "../ui/Table";
import { WorkflowFilter } from "../ui/WorkflowFilter";

export function ErrorsPage() {
  const selection = { workflow: useParameter("workflow"), kind: useParameter("kind") };
  const isFiltered = Boolean(selection.workflow ?? selection.kind);
  const page = useIncidentGroups({ ...selection, cursor: useParameter("cursor") });
  const largest = useIncidentGroups(selection).data;
  const incidents = largest ? errorCount(largest) : 0;
  const canRetry = largest?.items.some(({ kind }) => !isDamage(kind));
  const summary =
    largest && incidents > 0
      ? `${errorTotal(largest)} open, from ${largest.next ? "over " : ""}${count(largest.items.length, "cause")}. ` +
        (canRetry ? "Each instance waits, unharmed, until you retry it." : "Open one to see the way out.")
      : "What stopped an instance, grouped by cause.";
  const empty = (
    <Empty icon={CircleCheck} title={isFiltered ? "No errors match" : "No errors"}>
      {isFiltered ? (
        <Link href={href("/errors")}>Show all errors</Link>
      ) : (
        <>
          Nothing is stuck. Watch instances start and complete on the <Link href={href("/workflows")}>Workflows</Link>{" "}
          page, and run your agent with <code>--check</code> before your next release.
        </>
      )}
    </Empty>
  );
  return (
    <>
      <PageHeader title="Errors" summary={summary}>
        {canRetry && (
          <RetryButton
            label={isFiltered ? "Retry all that match" : "Retry all"}
            look="primary"
            selection={selection}
            incidents={incidents}
          />
        )}
      </PageHeader>
      {canRetry && <StandingDryRun selection={selection} incidents={incidents} />}
      <Jobs recent />
      <Card>
        <div className="filters">
          <WorkflowFilter />
          <Select
            label="Kind"
            any="All kinds"
            value={selection.kind}
            options={[...KINDS.keys()]}
            onChange={(kind) => filterBy({ kind })}
          />
        </div>
        <Loaded query={page}>{({ items }) => <GroupTable items={items} empty={empty} />}</Loaded>
        <Pager next={page.data?.next ?? null} />
      </Card>
    </>
  );
}
