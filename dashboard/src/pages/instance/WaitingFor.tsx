import type { ReactNode } from "react";
import { instanceUrl } from "../../api/http";
import type { Instance, Wait } from "../../api/types";
import { withoutBody } from "../../diagram/model";
import type { Timeline } from "../../history/timeline";
import { Link } from "../../navigation/Link";
import { href, instanceHref } from "../../navigation/location";
import { PostButton } from "../../ui/actions";
import { StatusBadge } from "../../ui/Badge";
import { Card } from "../../ui/layout";
import { Reason, ReasonBadge } from "../../ui/Reason";
import { Time } from "../../ui/Time";
import { ElementLink } from "./ElementLink";
import { DeadlineButton, SkipButton } from "./repairs";

const SHOWN = 6;

interface Props {
  instance: Instance;
  timeline: Timeline | undefined;
}

/** A model's own waits. Undefined for its tasks and children, which are like any. */
function describeRole(wait: Wait, until: ReactNode): [ReactNode, ReactNode] | undefined {
  const { role, name, label, assignee, state, suspended } = wait;
  if (wait.type === "task" || wait.type === "child") return undefined;
  if (state === "retrying") return ["Another attempt to go on", <>The last one failed. The next is {until}</>];
  if (suspended) return [role === "async" ? "A job" : "A timer", "It is suspended"];
  switch (role) {
    case "user":
      return [`The user task ${label ?? name}`, assignee ? `${assignee} has it` : "Nobody has claimed it"];
    case "message":
      return [`The message ${name}`, "Sent by business key, correlation keys or id"];
    case "signal":
      return [`The signal ${name}`, "It reaches all who wait for it"];
    case "condition":
      return ["A condition to hold", "It is tried whenever a variable changes"];
    case "trigger":
      return ["A trigger", "The task has no message, so signal its execution"];
    case "timer":
    case "timeout":
      return [role === "timer" ? "A timer" : "A task listener's timeout", <>Fires {until}</>];
    case "async":
      return ["A job", "The server runs it"];
  }
}

function describe(wait: Wait, { timeline }: Props): [ReactNode, ReactNode] | undefined {
  const until = wait.until && <Time at={wait.until} />;
  const ofModel = wait.role && describeRole(wait, until);
  if (ofModel) return ofModel;
  const why = wait.why && <Reason why={wait.why} />;
  switch (wait.type) {
    case "start":
      return ["Its start", why];
    case "decision":
      return ["The next turn of its code", why];
    case "event":
      if (!wait.events) return ["Any event", "Its event handler takes whichever comes"];
      return [`The event ${wait.events?.join(" or ")}`, until ? <>Gives up {until}</> : "With no deadline"];
    case "timer":
      return ["A timer", until ? <>Ends {until}</> : "With no deadline"];
    case "condition":
      return ["A condition in its code", until ? <>Gives up {until}</> : "With no deadline"];
    case "update":
      return [`The update ${wait.name}`, "Its handler has yet to answer"];
    case "child":
      return [
        `The child ${wait.name}`,
        wait.instance && <Link href={instanceHref(wait.instance)}>Open the child</Link>,
      ];
    case "task": {
      const title = `The task ${wait.name}`;
      if (why) return [title, why];
      if (wait.state === "retrying") return [title, <>Its next attempt is {until}</>];
      return [title, `Attempt ${wait.attempt}${wait.agent ? ` on ${timeline?.agentName(wait.agent)}` : ""}`];
    }
  }
}

/** The ways to end a wait early. */
export function WaitActions({ id, wait: { type, role, step, state, until, why } }: { id: string; wait: Wait }) {
  if (why?.reason === "delay")
    return <PostButton needs="client" label="Begin now" look="small" url={instanceUrl(id, "begin")} done="Begun" />;
  if (step === undefined) return null;
  if (type === "user" && !state) {
    return (
      <Link className="button small" href={href("/tasks", { task: `${id}.s${step}` })}>
        Open task
      </Link>
    );
  }
  return (
    <>
      {(type === "timer" || type === "condition" || (type === "event" && !role) || (state === "retrying" && until)) && (
        <DeadlineButton id={id} step={step} until={until} />
      )}
      {(type === "task" || type === "child") && <SkipButton id={id} step={step} />}
    </>
  );
}

export function WaitingFor(props: Props) {
  const { id, waitingFor } = props.instance;
  const waits = waitingFor.filter(({ state }) => state !== "stuck");
  if (waits.length === 0) return null;
  return (
    <Card title="Waiting for" aside={waits.length > SHOWN && <span className="muted">The timeline has the rest</span>}>
      <ul className="waits">
        {waits.slice(0, SHOWN).map((wait) => {
          const [title, detail] = describe(wait, props) ?? [];
          return (
            <li key={wait.step ?? `${wait.type} ${wait.key}`}>
              {wait.why && wait.why.reason !== "busy" ? (
                <ReasonBadge why={wait.why} />
              ) : (
                <StatusBadge status={wait.suspended ? "paused" : (wait.state ?? "waiting")} />
              )}
              <div>
                <span className="name">{title}</span>
                <small>
                  {detail} ·{" "}
                  {wait.element && (
                    <>
                      at <ElementLink place={wait}>{wait.label ?? withoutBody(wait.element)}</ElementLink>,{" "}
                    </>
                  )}
                  {!!wait.priority && `priority ${wait.priority}, `}
                  {wait.step !== undefined && `step ${wait.step}, `}began <Time at={wait.since} />
                </small>
              </div>
              <WaitActions id={id} wait={wait} />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
