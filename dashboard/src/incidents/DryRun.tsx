// What a retry would do, found by letting the connected agents replay the instances.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { CircleCheck, FlaskConical, TriangleAlert } from "lucide-react";
import { post } from "../api/http";
import { useAgents, useWorkflows } from "../api/queries";
import type { DryRun } from "../api/types";
import { count, number } from "../format";
import { Link } from "../navigation/Link";
import { href, instanceHref, workflowHref } from "../navigation/location";
import { Failure, Notice } from "../ui/layout";
import { gistOfCause } from "./gist";

export type Selection = { group?: string; workflow?: string; kind?: string };

const PAUSE_MS = 2000;
/** A dry run that ran out of time has kept the agents busy, so they get a longer rest. */
const LONG_PAUSE_MS = 60_000;

/** Runs again when the agents or the paused workflows change, and after a pause when the number of incidents has. */
export function useRetryDryRun(selection: Selection, incidents: number) {
  const agents = useAgents().data?.map(({ id, draining }) => [id, draining]);
  const paused = useWorkflows().data?.flatMap(({ name, paused }) => (paused ? name : []));
  return useQuery({
    queryKey: ["rehearsal", selection, agents, paused],
    queryFn: () => post<DryRun>("/v1/incidents/retry", { ...selection, dryRun: true }),
    enabled: agents !== undefined && paused !== undefined,
    gcTime: 0,
    staleTime: PAUSE_MS,
    meta: { once: true },
    refetchInterval({ state: { data } }) {
      if (data?.matched === incidents) return false;
      return data?.rehearsal.unchecked ? LONG_PAUSE_MS : PAUSE_MS;
    },
  });
}

function Paused({ incidents }: { incidents: number }) {
  const [only, another] = useWorkflows().data?.filter(({ paused }) => paused) ?? [];
  return (
    <li>
      {number(incidents)} would not go on yet, because their workflow is paused.{" "}
      <Link href={only && !another ? workflowHref(only.name) : href("/workflows")}>Go there to resume it</Link>
    </li>
  );
}

export function DryRunNotice({ query }: { query: UseQueryResult<DryRun> }) {
  if (!query.data) {
    if (query.error) return <Failure error={query.error} />;
    return (
      <Notice tone="neutral" icon={FlaskConical}>
        <strong>Dry run: checking what a retry would do…</strong>
        <p>It runs no task and changes nothing.</p>
      </Notice>
    );
  }
  const { matched, rehearsal } = query.data;
  const { clean, failing, unchecked, steps, unserved, paused, failures } = rehearsal;
  const ofCode = matched - steps;
  const isTroubled = failing + unserved + paused > 0;
  const tone = isTroubled ? "warning" : clean > 0 ? "success" : "neutral";
  return (
    <Notice tone={tone} icon={isTroubled ? TriangleAlert : clean > 0 ? CircleCheck : FlaskConical}>
      <strong>
        {clean + failing + unchecked > 0
          ? `${number(clean)} of ${number(ofCode)} replay cleanly on the agents now connected`
          : `${number(steps)} of ${number(matched)} can be retried now`}
      </strong>
      <ul>
        {!isTroubled && clean > 0 && <li>Each goes on from where it stopped. No finished task runs again.</li>}
        {failures.map(({ kind, message, count, build, instance }) => (
          <li key={instance} className="gist">
            <Link href={instanceHref(instance)}>{number(count)} would stop again</Link> with {kind}
            {build && ` on build ${build}`}: {gistOfCause({ kind, message })}
          </li>
        ))}
        {paused > 0 && <Paused incidents={paused} />}
        {unserved > 0 && <li>{number(unserved)} would wait, because no connected agent or worker can take them.</li>}
        {unchecked > 0 && <li>{number(unchecked)} were not replayed, because the dry run&apos;s time ran out.</li>}
        {steps > 0 && <li>{count(steps, "failed step")} would run again. A dry run cannot tell how that will end.</li>}
      </ul>
    </Notice>
  );
}
