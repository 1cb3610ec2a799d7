import { RotateCw } from "lucide-react";
import { instanceUrl } from "../../api/http";
import type { Incident, Instance } from "../../api/types";
import { withoutBody } from "../../diagram/model";
import type { Timeline } from "../../history/timeline";
import { CauseDetails } from "../../incidents/CauseDetails";
import { retryWords } from "../../incidents/kinds";
import { Link } from "../../navigation/Link";
import { groupHref } from "../../navigation/location";
import { PostButton } from "../../ui/actions";
import { Card, Facts } from "../../ui/layout";
import { Time } from "../../ui/Time";
import { ElementLink } from "./ElementLink";
import { CorrectButton, SkipButton } from "./repairs";

const SHOWN = 3;
/** Those of a model's steps that are tasks or children. Their input is the instance's variables. */
const SKIPPABLE_ROLES = ["external", "delegate", "connector", "bean", "child"];

interface Props {
  instance: Instance;
  timeline: Timeline | undefined;
}

/** The ways out of an incident: of one step, or with `step` null of the workflow's code. */
export function IncidentActions({
  id,
  step,
  kind,
  role,
  timeline,
}: {
  id: string;
  step: number | null;
  kind?: string;
  role?: string;
  timeline?: Timeline;
}) {
  const row = step === null ? undefined : timeline?.step(step);
  const url = instanceUrl(id, "retry");
  return (
    <>
      {step !== null && (!role || SKIPPABLE_ROLES.includes(role)) && <SkipButton id={id} step={step} />}
      {!role && row?.entries[0].type === "TaskScheduled" && <CorrectButton id={id} row={row} />}
      <PostButton
        {...retryWords(kind)}
        icon={RotateCw}
        look="small primary"
        url={url}
        body={{ step: step ?? undefined }}
      />
    </>
  );
}

function IncidentCard({ instance: { id, workflow, version }, timeline, incident }: Props & { incident: Incident }) {
  const { kind, step, name, role, element, label } = incident;
  const facts = {
    Raised: <Time at={incident.raisedAt} />,
    Element: element && <ElementLink place={incident}>{withoutBody(element)}</ElementLink>,
    Task: role && name !== element && name,
    [role ? "Worker" : "Agent"]: role === "user" ? null : (incident.agentName ?? incident.agent),
    Build: incident.build,
    Group: <Link href={groupHref(incident.group)}>All instances with this error</Link>,
  };
  return (
    <Card
      title={
        element
          ? `${kind} at ${label ?? withoutBody(element)}`
          : step === null
            ? kind
            : `${kind} at step ${step}, ${name}`
      }
      aside={<IncidentActions id={id} step={step} kind={kind} role={role} timeline={timeline} />}
      isAlarming
      padded
    >
      <CauseDetails cause={incident} subject={{ instance: id, workflow, version }} />
      <Facts facts={facts} />
    </Card>
  );
}

export function Incidents({ instance, timeline }: Props) {
  const { id, incidents } = instance;
  return (
    <>
      {incidents.slice(0, SHOWN).map((incident) => (
        <IncidentCard key={incident.step} instance={instance} timeline={timeline} incident={incident} />
      ))}
      {incidents.length > SHOWN && (
        <div className="row">
          <span className="muted">More steps are stuck. The timeline marks each one.</span>
          <PostButton label="Retry all its errors" icon={RotateCw} url={instanceUrl(id, "retry")} done="Retried" />
        </div>
      )}
    </>
  );
}
