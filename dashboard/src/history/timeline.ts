// Folds a history into rows: one for each step, and one for each thing that happened to the instance as a whole.
// Adding an entry costs the same however many came before it.
import type { Entry } from "../api/types";
import type { Status } from "../ui/Badge";

export interface Row {
  readonly index: number;
  /** Never empty. The first says what the row is. */
  readonly entries: [Entry, ...Entry[]];
  /** Only steps have these two. */
  readonly step?: number;
  status?: Status;
  endedAt?: string;
}

/** The entries that begin a step, and its status then. */
const BEGINS = new Map<string, Status>([
  ["TaskScheduled", "queued"],
  ["WaitStarted", "waiting"],
  ["ChildRequested", "queued"],
  ["TaskDispatched", "completed"],
  ["WorkflowDispatched", "completed"],
  ["EventSent", "completed"],
  ["PauseSent", "completed"],
  ["ResumeSent", "completed"],
  ["KillSent", "completed"],
  ["StepCancelled", "completed"],
]);

const LEADS_TO = new Map<string, Status>([
  ["TaskStarted", "running"],
  ["TaskCompleted", "completed"],
  ["TaskRejected", "failed"],
  ["TaskFailed", "retrying"],
  ["TaskTimedOut", "retrying"],
  ["TaskLost", "queued"],
  ["TaskReleased", "queued"],
  ["TaskAbandoned", "abandoned"],
  ["TimerFired", "completed"],
  ["EventMatched", "completed"],
  ["ChildStarted", "running"],
  ["ChildCompleted", "completed"],
  ["ChildFailed", "failed"],
  ["ChildKilled", "killed"],
  ["IncidentRaised", "stuck"],
  ["IncidentRetried", "queued"],
  ["StepSkipped", "skipped"],
]);

const FINAL: Status[] = ["completed", "failed", "killed", "skipped", "cancelled", "abandoned"];
const ENDS_INSTANCE = ["Completed", "Failed", "Killed"];
/** What an operator does to a step shows in the step, and in a row of its own. */
const REPAIRS = ["IncidentRetried", "StepSkipped", "DeadlineMoved"];

export class Timeline {
  readonly rows: Row[] = [];
  /** The steps that started other instances. */
  readonly children: Row[] = [];
  /** Where the entries that follow will be read from. */
  cursor?: string;
  #steps = new Map<number, Row>();
  #open = new Set<Row>();
  #discarded: { from: number; to: number }[] = [];
  #agentNames = new Map<string, string>();
  #lastStep = 0;

  get stepCount(): number {
    return this.#steps.size;
  }

  step(number: number): Row | undefined {
    return this.#steps.get(number);
  }

  statusOf({ step, status }: Row): Status | undefined {
    const isDiscarded = step !== undefined && this.#discarded.some(({ from, to }) => step >= from && step <= to);
    return isDiscarded ? "discarded" : status;
  }

  agentName(id: string): string {
    return this.#agentNames.get(id) ?? id;
  }

  /** The nearest `count` steps before or after `step` that no restart has discarded, in order. */
  neighbours(step: number, direction: -1 | 1, count: number): Row[] {
    const found: Row[] = [];
    for (let at = step + direction; found.length < count; at += direction) {
      const row = this.step(at);
      if (!row) break;
      if (this.statusOf(row) !== "discarded") found.push(row);
    }
    return direction < 0 ? found.reverse() : found;
  }

  add(entry: Entry) {
    const { type, step, time } = entry;
    if (type === "Decided") return;
    if (type === "AgentMet" && entry.agent && entry.name) this.#agentNames.set(entry.agent, entry.name);
    if (type === "StepCancelled") this.#move(this.step(entry.cancelled!), "cancelled", time);
    if (type === "Restarted") this.#discard(entry.from!, time);
    if (ENDS_INSTANCE.includes(type)) this.#open.forEach((row) => this.#move(row, "cancelled", time));

    if (BEGINS.has(type)) return this.#begin(entry, step!);
    const row = step === undefined || type === "Restarted" ? undefined : this.step(step);
    if (row) {
      row.entries.push(entry);
      this.#move(row, LEADS_TO.get(type), time);
      if (type === "ChildStarted" || type === "DispatchStarted") this.children.push(row);
    }
    if (!row || REPAIRS.includes(type)) this.rows.push({ index: this.rows.length, entries: [entry] });
  }

  #begin(entry: Entry, step: number) {
    const row: Row = { index: this.rows.length, entries: [entry], step };
    this.rows.push(row);
    this.#steps.set(step, row);
    this.#open.add(row);
    this.#lastStep = step;
    this.#move(row, BEGINS.get(entry.type), entry.time);
  }

  #move(row: Row | undefined, status: Status | undefined, time: string) {
    if (!row || !status) return;
    row.status = status;
    if (!FINAL.includes(status)) return;
    row.endedAt = time;
    this.#open.delete(row);
  }

  #discard(from: number, time: string) {
    this.#discarded.push({ from, to: this.#lastStep });
    for (const row of this.#open) if (row.step! >= from) this.#move(row, "cancelled", time);
  }
}

/** The latest entry of a row that has this member. */
export const latestWith = (row: Row, member: keyof Entry) =>
  row.entries.findLast((entry) => entry[member] !== undefined);
