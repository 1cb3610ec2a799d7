// Folds a history into rows: one for each step, and one for each thing that happened to the instance as a whole.
// In BPMN each activity has a row too, which its first step and its local variables share.
// Adding an entry costs the same however many came before it.
import type { Entry } from "../api/types";
import type { Status } from "../ui/Badge";
import { Paths, ROOT, type Process } from "./paths";

export interface Row {
  readonly index: number;
  /** Never empty. The first says what the row is. */
  readonly entries: [Entry, ...Entry[]];
  step?: number;
  /** Only steps and activities have one. */
  status?: Status;
  /** The process that its element is in, and that one's definition at the time. */
  readonly process?: Process;
  readonly definition?: string;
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
  ["CancelSent", "completed"],
  ["StepCancelled", "completed"],
  ["SignalThrown", "completed"],
  ["UpdateCompleted", "completed"],
  ["UpdateFailed", "failed"],
]);

const LEADS_TO = new Map<string, Status>([
  ["TaskStarted", "running"],
  ["TaskCompleted", "completed"],
  ["TaskRejected", "failed"],
  ["TaskFailed", "retrying"],
  ["DeliveryFailed", "retrying"],
  ["TaskTimedOut", "retrying"],
  ["TaskExcused", "queued"],
  ["TaskLost", "queued"],
  ["TaskReleased", "queued"],
  ["TaskAbandoned", "abandoned"],
  ["TimerFired", "completed"],
  ["EventMatched", "completed"],
  ["ChildStarted", "running"],
  ["ChildCompleted", "completed"],
  ["ChildFailed", "failed"],
  ["ChildKilled", "killed"],
  ["ChildCancelled", "cancelled"],
  ["StepInterrupted", "cancelled"],
  ["IncidentRaised", "stuck"],
  ["IncidentRetried", "queued"],
  ["StepSkipped", "skipped"],
]);

const FINAL: Status[] = ["completed", "failed", "killed", "skipped", "cancelled", "abandoned"];
const ENDS_INSTANCE = ["Completed", "Failed", "Killed", "Cancelled", "Continued"];
/** What an operator does to a step shows in the step, and in a row of its own. */
const REPAIRS = ["IncidentRetried", "StepSkipped", "DeadlineMoved"];

export class Timeline {
  readonly rows: Row[] = [];
  /** The steps that started other instances. */
  readonly children: Row[] = [];
  readonly paths = new Paths();
  /** Where the entries that follow will be read from. */
  cursor?: string;
  #steps = new Map<number, Row>();
  #open = new Set<Row>();
  #discarded: { from: number; to: number }[] = [];
  #agentNames = new Map<string, string>();
  #lastStep = 0;
  /** Those that have yet to be answered, by id. */
  #updates = new Map<string, Row>();
  /** By token: its open activity, or else the variables that it has been given for its next one. */
  #activities = new Map<number, Row>();
  #given = new Map<number, Entry[]>();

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
    const process = this.paths.processOf(entry.token);
    this.paths.add(entry);
    if (entry.token !== undefined && this.#addToActivity(entry, entry.token)) return;
    if (type.startsWith("Update") && this.#addToUpdate(entry, entry.key!)) return;
    if (type === "AgentMet" && entry.agent && entry.name) {
      // A workflow whose tasks run elsewhere meets its agents by turns, and one row for each says enough.
      if (this.#agentNames.has(entry.agent)) return;
      this.#agentNames.set(entry.agent, entry.name);
    }
    if (type === "StepCancelled" && this.#meetCondition(entry)) return;
    if (type === "StepCancelled") this.#move(this.step(entry.cancelled!), "cancelled", time);
    if (type === "Restarted") this.#discard(entry.from!, time);
    if (ENDS_INSTANCE.includes(type)) this.#open.forEach((row) => this.#move(row, "cancelled", time));

    if (BEGINS.has(type) && step !== undefined) return this.#begin(entry, step);
    const about = step ?? entry.cancelled;
    const row = about === undefined || type === "Restarted" ? undefined : this.step(about);
    if (row) {
      row.entries.push(entry);
      this.#move(row, LEADS_TO.get(type), time);
      if (type === "ChildStarted" || type === "DispatchStarted") this.children.push(row);
    }
    if (!row || REPAIRS.includes(type)) this.#addRow(entry, process);
  }

  #addRow(entry: Entry, process = this.paths.processOf(entry.token)): Row {
    const row: Row = { index: this.rows.length, entries: [entry], process, definition: process?.definition };
    this.rows.push(row);
    return row;
  }

  /** Code cancels its wait for a condition once that holds. */
  #meetCondition({ step, cancelled, time }: Entry): boolean {
    const row = this.step(cancelled!);
    const [wait] = row?.entries ?? [];
    if (!row || wait?.type !== "WaitStarted" || wait.name !== "condition" || step === undefined) return false;
    row.entries.push({ type: "ConditionMet", time });
    this.#steps.set((this.#lastStep = step), row);
    this.#move(row, "completed", time);
    return true;
  }

  /** An update shares its row with the step that answers it. False for an answer that a restart has repeated. */
  #addToUpdate(entry: Entry, id: string): boolean {
    if (entry.type === "UpdateAccepted") this.#updates.set(id, this.#addRow(entry));
    const row = this.#updates.get(id);
    if (!row || entry.type === "UpdateAccepted") {
      this.#move(row, "running", entry.time);
      return row !== undefined;
    }
    this.#updates.delete(id);
    row.entries.push(entry);
    if (entry.step !== undefined) this.#steps.set((this.#lastStep = row.step = entry.step), row);
    this.#move(row, BEGINS.get(entry.type) ?? "abandoned", entry.time);
    return true;
  }

  /** Whether that is all there is to do with the entry. */
  #addToActivity(entry: Entry, token: number): boolean {
    const row = this.#activities.get(token);
    switch (entry.type) {
      case "ActivityEntered": {
        const entered = this.#addRow(entry);
        entered.entries.push(...(this.#given.get(token) ?? []));
        this.#given.delete(token);
        this.#activities.set(token, entered);
        this.#move(entered, "running", entry.time);
        return true;
      }
      case "ActivityLeft":
        row?.entries.push(entry);
        this.#move(row, entry.ending === "cancelled" ? "cancelled" : "completed", entry.time);
        return this.#activities.delete(token);
      case "VariableSet":
        if (this.paths.processes.has(token)) return false;
        if (row) row.entries.push(entry);
        else this.#given.set(token, [...(this.#given.get(token) ?? []), entry]);
        return true;
      case "ProcessStarted":
      case "ProcessEnded":
        // The instance's own process begins and ends with it, but may say why.
        return token === ROOT && !entry.message;
      case "Migrated":
        return !this.paths.processes.has(token);
      default:
        return entry.type.startsWith("Token");
    }
  }

  #begin(entry: Entry, step: number) {
    const activity = this.#activities.get(entry.token!);
    const isShared = activity && activity.step === undefined && activity.entries[0].element === entry.element;
    const row = isShared ? activity : this.#addRow(entry);
    if (isShared) row.entries.push(entry);
    row.step = step;
    this.#steps.set(step, row);
    this.#lastStep = step;
    this.#move(row, BEGINS.get(entry.type), entry.time);
  }

  #move(row: Row | undefined, status: Status | undefined, time: string) {
    if (!row || !status) return;
    row.status = status;
    row.endedAt = FINAL.includes(status) ? time : undefined;
    if (row.endedAt) this.#open.delete(row);
    else this.#open.add(row);
  }

  #discard(from: number, time: string) {
    this.#discarded.push({ from, to: this.#lastStep });
    for (const row of this.#open) if (row.step! >= from) this.#move(row, "cancelled", time);
  }
}

/** The entry that began a row's step. */
export const stepEntry = ({ entries }: Row) => entries.find(({ type }) => BEGINS.has(type)) ?? entries[0];

/** The latest entry of a row that has this member. */
export const latestWith = (row: Row, member: keyof Entry) =>
  row.entries.findLast((entry) => entry[member] !== undefined);
