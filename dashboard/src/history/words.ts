// What rows and entries are called.
import {
  Ban,
  Box,
  CircleCheck,
  CircleX,
  Clock,
  Dot,
  Flag,
  GitBranch,
  Mail,
  MailX,
  Send,
  Server,
  Tag,
  TriangleAlert,
  UserRound,
  type LucideIcon,
} from "lucide-react";
import type { Entry } from "../api/types";
import { dateTime, firstLine } from "../format";
import type { Tone } from "../ui/Badge";
import { preview } from "../values/preview";

interface Wording {
  title: string;
  Icon: LucideIcon;
  tone?: Tone;
}

const byOperator = (title: string): Wording => ({ title, Icon: UserRound, tone: "accent" });
const addressee = ({ target, key }: Entry) => [target, key].filter(Boolean).join(" ");

/** The title and icon of the row that an entry begins. */
export function wordingOf(entry: Entry): Wording {
  const { name = "", step, events } = entry;
  switch (entry.type) {
    case "TaskScheduled":
      return { title: name, Icon: Box };
    case "WaitStarted":
      return events?.length ? { title: `Wait for ${events.join(" or ")}`, Icon: Mail } : { title: "Wait", Icon: Clock };
    case "ChildRequested":
      return { title: name, Icon: GitBranch };
    case "TaskDispatched":
    case "WorkflowDispatched":
      return { title: `Dispatch ${name}`, Icon: Send };
    case "EventSent":
      return { title: `Send ${name} to ${addressee(entry)}`, Icon: Send };
    case "PauseSent":
    case "ResumeSent":
    case "KillSent":
      return { title: `${entry.type.replace("Sent", "")} ${addressee(entry)}`, Icon: Send };
    case "StepCancelled":
      return { title: `Cancel step ${entry.cancelled}`, Icon: Ban };
    case "Started":
      return { title: "Started", Icon: Flag };
    case "Completed":
      return { title: "Completed", Icon: CircleCheck, tone: "success" };
    case "Failed":
      return { title: "Failed", Icon: CircleX, tone: "warning" };
    case "VersionChosen":
      return { title: `Took version ${entry.version}`, Icon: Tag };
    case "AgentMet":
      return { title: `On agent ${name || entry.agent}${entry.build ? `, build ${entry.build}` : ""}`, Icon: Server };
    case "IncidentRaised":
      return { title: entry.kind ?? "Error", Icon: TriangleAlert, tone: "danger" };
    case "EventReceived":
      return { title: `Received ${name}`, Icon: Mail };
    case "EventUndeliverable":
      return { title: `${name} was never read`, Icon: MailX, tone: "warning" };
    case "Paused":
    case "Resumed":
    case "Killed":
      return byOperator(entry.type);
    case "WorkflowPaused":
      return byOperator("Paused with its workflow");
    case "WorkflowResumed":
      return byOperator("Resumed with its workflow");
    case "IncidentRetried":
      if (entry.value !== undefined) return byOperator(`Step ${step} retried with corrected input`);
      return byOperator(step ? `Step ${step} retried` : "Retried");
    case "StepSkipped":
      return byOperator(`Step ${step} skipped`);
    case "DeadlineMoved":
      return byOperator(`Deadline of step ${step} moved`);
    case "Restarted":
      return byOperator(`Restarted from step ${entry.from}${entry.version ? ` on version ${entry.version}` : ""}`);
    default:
      return { title: entryName(entry), Icon: Dot };
  }
}

/** "TaskTimedOut" becomes "Task timed out". */
export const entryName = ({ type }: Entry) => type.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** A few words to follow a row's title. */
export function gistOf({ type, message, until, value, cursor }: Entry): string {
  if (message) return firstLine(message);
  if (until) return `until ${dateTime(Date.parse(until))}`;
  if (cursor) return "a large value";
  return type === "WaitStarted" || type === "StepCancelled" ? "" : preview(value);
}

export function valueLabel({ type }: Entry): string {
  if (type === "IncidentRetried") return "Corrected input";
  if (type === "WaitStarted") return "Description";
  if (type.startsWith("Event")) return "Data";
  if (/Completed|Skipped/.test(type)) return "Result";
  return /Failed|Rejected/.test(type) ? "Error" : "Input";
}
