import { ScrollText } from "lucide-react";
import { usePage } from "../../api/queries";
import { Link } from "../../navigation/Link";
import { filterBy, href, hrefWith, useParameter } from "../../navigation/location";
import { Badge } from "../../ui/Badge";
import { Segments } from "../../ui/fields";
import { Card, Empty, Loaded, PageHeader } from "../../ui/layout";
import { Pager, Table, type Column } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { preview } from "../../values/preview";

interface Entry {
  time: string;
  tokenId: string | null;
  tokenName: string | null;
  role: string | null;
  peer: string | null;
  namespace: string | null;
  action: string;
  target: string | null;
  details: object;
  outcome: string;
}

const SCOPES = [
  ["", "This namespace"],
  ["true", "All"],
] as const;

const narrowedTo = (filter: Record<string, string>) => hrefWith({ cursor: null, ...filter });

function Act({ entry: { action, target, namespace, details, tokenId, tokenName } }: { entry: Entry }) {
  const isOfAll = useParameter("all") !== undefined;
  return (
    <>
      <span className="name">
        <Link href={narrowedTo({ action })}>{action}</Link>{" "}
        {target && <Link href={narrowedTo({ target })}>{target}</Link>}
      </span>
      <small>
        {[isOfAll && namespace, Object.keys(details).length > 0 && preview(details)].filter(Boolean).join(" · ")}
      </small>
      <small className="narrow-only">{tokenName ?? tokenId ?? "No token"}</small>
    </>
  );
}

function Actor({ entry: { tokenId, tokenName, role, peer } }: { entry: Entry }) {
  return (
    <>
      {tokenId ? <Link href={narrowedTo({ token: tokenId })}>{tokenName ?? tokenId}</Link> : "No token"}
      <small>{[tokenId && role, peer].filter(Boolean).join(" · ")}</small>
    </>
  );
}

const COLUMNS: Column<Entry>[] = [
  { title: "When", look: "muted", cell: ({ time }) => <Time at={time} /> },
  { title: "What", look: "main wrapping", cell: (entry) => <Act entry={entry} /> },
  { title: "Who", look: "wide-only", cell: (entry) => <Actor entry={entry} /> },
  { title: "Outcome", cell: ({ outcome }) => <Badge tone={outcome === "ok" ? "success" : "warning"}>{outcome}</Badge> },
];

export function AuditPage() {
  const filter = { action: useParameter("action"), token: useParameter("token"), target: useParameter("target") };
  const all = useParameter("all");
  const page = usePage<Entry>("/v1/audit", { ...filter, all, cursor: useParameter("cursor") });
  const empty = (
    <Empty icon={ScrollText} title="No entry">
      Repairs, deployments, changes of settings, logins and refusals are listed here.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Audit log" summary="Who did what, the latest first. Choose a name to see only its entries.">
        {Object.values(filter).some(Boolean) && (
          <Link className="button" href={href("/audit", { all })}>
            Clear the filter
          </Link>
        )}
        <Segments label="Namespaces" value={all ?? ""} options={SCOPES} onChange={(all) => filterBy({ all })} />
      </PageHeader>
      <Card>
        <Loaded query={page}>
          {({ items }) => (
            <Table
              items={items}
              columns={COLUMNS}
              keyOf={({ time }, index) => `${time} ${items.length - index}`}
              empty={empty}
            />
          )}
        </Loaded>
        <Pager next={page.data?.next ?? null} />
      </Card>
    </>
  );
}
