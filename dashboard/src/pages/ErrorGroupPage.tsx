import { CircleCheck, RotateCw } from "lucide-react";
import { instanceUrl } from "../api/http";
import { useIncidentGroups, usePage } from "../api/queries";
import type { IncidentGroup, InstanceSummary } from "../api/types";
import { count, versionName } from "../format";
import { KillGroupButton, RetryGroupButton, StandingDryRun } from "../incidents/bulk";
import { CauseDetails } from "../incidents/CauseDetails";
import { Jobs } from "../incidents/Jobs";
import { isDamage, retryWords } from "../incidents/kinds";
import { Link } from "../navigation/Link";
import { href, instanceHref, useParameter, workflowHref } from "../navigation/location";
import { PostButton } from "../ui/actions";
import { Badge } from "../ui/Badge";
import { InstanceTable } from "../ui/InstanceTable";
import { Card, Empty, Facts, Loaded, PageHeader } from "../ui/layout";
import { Pager } from "../ui/Table";
import { Time } from "../ui/Time";

function Cause({ group }: { group: IncidentGroup }) {
  const { workflow, version, instance } = group;
  const facts = {
    Workflow: workflow && <Link href={workflowHref(workflow)}>{workflow}</Link>,
    Version: workflow && (version ?? !group.places) && versionName(workflow, version),
    Step: group.name,
    First: <Time at={group.firstAt} />,
    Last: <Time at={group.lastAt} />,
    Agent: group.agentName ?? group.agent,
    Build: group.build,
  };
  return (
    <Card title="Cause" aside={<Link href={instanceHref(instance, group.step)}>Latest instance</Link>} padded>
      <Facts facts={facts} />
      <hr />
      <CauseDetails cause={group} subject={{ instance, workflow: workflow ?? "", version }} />
    </Card>
  );
}

export function ErrorGroupPage({ group }: { group: string }) {
  const selection = { group };
  const groups = useIncidentGroups(selection);
  const instances = usePage<InstanceSummary>("/v1/incidents/instances", { group, cursor: useParameter("cursor") });
  const found = groups.data?.items[0];
  const isRehearsed = found && !isDamage(found.kind);
  const retryOne = ({ id }: InstanceSummary) => (
    <PostButton {...retryWords(found?.kind)} icon={RotateCw} look="small" url={instanceUrl(id, "retry")} />
  );
  return (
    <>
      <PageHeader
        title={found?.kind ?? "Error"}
        parent={{ label: "Errors", href: href("/errors") }}
        badge={found && <Badge tone="danger">{count(found.count, "error")}</Badge>}
      >
        {found && <KillGroupButton selection={selection} />}
        {found && <RetryGroupButton found={found} look="primary" />}
      </PageHeader>
      {isRehearsed && <StandingDryRun selection={selection} incidents={found.count} />}
      <Jobs recent />
      <Loaded query={groups}>
        {() =>
          found ? (
            <Cause group={found} />
          ) : (
            <Card>
              <Empty icon={CircleCheck} title="No instance has this error now">
                <Link href={href("/errors")}>See whether other errors remain</Link>
              </Empty>
            </Card>
          )
        }
      </Loaded>
      {found && (
        <Card title="Instances">
          <Loaded query={instances}>{({ items }) => <InstanceTable items={items} action={retryOne} />}</Loaded>
          <Pager next={instances.data?.next ?? null} />
        </Card>
      )}
    </>
  );
}
