#include "core/entry.h"

static const SchemaField ENTRY_FIELDS[] = {
    FIELD(Entry, type),       FIELD(Entry, time),     FIELD(Entry, step),         FIELD(Entry, attempt),
    FIELD(Entry, event),      FIELD(Entry, until),    FIELD(Entry, number),       FIELD(Entry, status),
    FIELD(Entry, clock),      FIELD(Entry, ordinal),  FIELD(Entry, fingerprint),  FIELD(Entry, space),
    FIELD(Entry, name),       FIELD(Entry, key),      FIELD(Entry, target),       FIELD(Entry, value),
    FIELD(Entry, events),     FIELD(Entry, agent),    FIELD(Entry, version),      FIELD(Entry, instance),
    FIELD(Entry, seed),       INCIDENT_FIELDS(Entry), TASK_OPTIONS_FIELDS(Entry), FIELD(Entry, from),
    FIELD(Entry, build),      FIELD(Entry, count),    FIELD(Entry, token),        FIELD(Entry, parent),
    FIELD(Entry, role),       FIELD(Entry, stage),    FIELD(Entry, cursor),       FIELD(Entry, priority),
    FIELD(Entry, definition), FIELD(Entry, element),  FIELD(Entry, via),          FIELD(Entry, cycle),
    FIELD(Entry, detail),     FIELD(Entry, offer),    FIELD(Entry, attributes),   FIELD(Entry, trace),
    FIELD(Entry, queue),      FIELD(Entry, start_at), FIELD(Entry, sequence),
};

const Schema ENTRY_SCHEMA = SCHEMA(ENTRY_FIELDS);

const EntryTraits ENTRY_TRAITS[ENTRY_TYPES] = {
    [ENTRY_STARTED] = {.name = "Started"},
    [ENTRY_DECIDED] = {.name = "Decided"},
    [ENTRY_PAUSED] = {.name = "Paused"},
    [ENTRY_RESUMED] = {.name = "Resumed"},
    [ENTRY_COMPLETED] = {.name = "Completed", .command = "complete"},
    [ENTRY_FAILED] = {.name = "Failed", .command = "fail"},
    [ENTRY_KILLED] = {.name = "Killed"},
    [ENTRY_INCIDENT_RAISED] = {.name = "IncidentRaised"},
    [ENTRY_INCIDENT_RETRIED] = {.name = "IncidentRetried"},
    [ENTRY_STEP_CANCELLED] = {.name = "StepCancelled", .command = "cancel"},
    [ENTRY_TASK_SCHEDULED] = {.name = "TaskScheduled", .command = "task"},
    [ENTRY_TASK_STARTED] = {.name = "TaskStarted"},
    [ENTRY_TASK_COMPLETED] = {.name = "TaskCompleted", .outcome = OUTCOME_VALUE},
    [ENTRY_TASK_REJECTED] = {.name = "TaskRejected", .outcome = OUTCOME_ERROR},
    [ENTRY_TASK_FAILED] = {.name = "TaskFailed"},
    [ENTRY_TASK_TIMED_OUT] = {.name = "TaskTimedOut"},
    [ENTRY_TASK_LOST] = {.name = "TaskLost"},
    [ENTRY_TASK_RELEASED] = {.name = "TaskReleased"},
    [ENTRY_WAIT_STARTED] = {.name = "WaitStarted", .command = "wait"},
    [ENTRY_TIMER_FIRED] = {.name = "TimerFired", .outcome = OUTCOME_TIMEOUT},
    [ENTRY_EVENT_RECEIVED] = {.name = "EventReceived"},
    [ENTRY_EVENT_OFFERED] = {.outcome = OUTCOME_EVENT},
    [ENTRY_EVENT_MATCHED] = {.name = "EventMatched", .outcome = OUTCOME_EVENT},
    [ENTRY_EVENT_UNDELIVERABLE] = {.name = "EventUndeliverable"},
    [ENTRY_CHILD_REQUESTED] = {.name = "ChildRequested", .command = "child", .is_message = true},
    [ENTRY_CHILD_STARTED] = {.name = "ChildStarted"},
    [ENTRY_CHILD_COMPLETED] = {.name = "ChildCompleted", .outcome = OUTCOME_VALUE},
    [ENTRY_CHILD_FAILED] = {.name = "ChildFailed", .outcome = OUTCOME_ERROR},
    [ENTRY_CHILD_KILLED] = {.name = "ChildKilled", .outcome = OUTCOME_KILLED},
    [ENTRY_CHILD_KILL_SENT] = {.is_message = true},
    [ENTRY_PARENT_NOTIFIED] = {.is_message = true},
    [ENTRY_TASK_DISPATCHED] = {.name = "TaskDispatched", .command = "dispatch", .is_message = true},
    [ENTRY_WORKFLOW_DISPATCHED] = {.name = "WorkflowDispatched", .command = "spawn", .is_message = true},
    [ENTRY_EVENT_SENT] = {.name = "EventSent", .command = "send", .is_message = true},
    [ENTRY_PAUSE_SENT] = {.name = "PauseSent", .command = "pause", .is_message = true},
    [ENTRY_RESUME_SENT] = {.name = "ResumeSent", .command = "resume", .is_message = true},
    [ENTRY_KILL_SENT] = {.name = "KillSent", .command = "kill", .is_message = true},
    [ENTRY_AGENT_MET] = {.name = "AgentMet"},
    [ENTRY_VERSION_CHOSEN] = {.name = "VersionChosen"},
    [ENTRY_DISPATCH_STARTED] = {.name = "DispatchStarted"},
    [ENTRY_WORKFLOW_PAUSED] = {.name = "WorkflowPaused"},
    [ENTRY_WORKFLOW_RESUMED] = {.name = "WorkflowResumed"},
    [ENTRY_STEP_SKIPPED] = {.name = "StepSkipped", .outcome = OUTCOME_VALUE},
    [ENTRY_DEADLINE_MOVED] = {.name = "DeadlineMoved"},
    [ENTRY_TASK_ABANDONED] = {.name = "TaskAbandoned"},
    [ENTRY_RESTARTED] = {.name = "Restarted"},
    [ENTRY_PROCESS_STARTED] = {.name = "ProcessStarted"},
    [ENTRY_PROCESS_ENDED] = {.name = "ProcessEnded"},
    [ENTRY_TOKEN_MIGRATED] = {.name = "Migrated"},
    [ENTRY_ACTIVITY_ENTERED] = {.name = "ActivityEntered"},
    [ENTRY_ACTIVITY_LEFT] = {.name = "ActivityLeft"},
    [ENTRY_VARIABLE_SET] = {.name = "VariableSet"},
    [ENTRY_KEY_CHANGED] = {.name = "KeyChanged"},
    [ENTRY_STEP_AMENDED] = {.name = "StepAmended"},
    [ENTRY_DELIVERY_FAILED] = {.name = "DeliveryFailed"},
    [ENTRY_SIGNAL_THROWN] = {.name = "SignalThrown", .command = "signal", .is_message = true},
    [ENTRY_ATTRIBUTES_SET] = {.name = "AttributesSet"},
    [ENTRY_UPDATE_ACCEPTED] = {.name = "UpdateAccepted", .outcome = OUTCOME_UPDATE},
    [ENTRY_UPDATE_COMPLETED] = {.name = "UpdateCompleted", .command = "answer"},
    [ENTRY_UPDATE_FAILED] = {.name = "UpdateFailed", .command = "decline"},
    [ENTRY_UPDATE_ABANDONED] = {.name = "UpdateAbandoned"},
    [ENTRY_CANCEL_REQUESTED] = {.name = "CancelRequested"},
    [ENTRY_STEP_INTERRUPTED] = {.name = "StepInterrupted"},
    [ENTRY_CANCELLATION_OFFERED] = {.name = "CleanUpDue", .outcome = OUTCOME_CANCELLED},
    [ENTRY_CANCELLED] = {.name = "Cancelled", .command = "cancelled"},
    [ENTRY_CHILD_CANCELLED] = {.name = "ChildCancelled", .outcome = OUTCOME_CANCELLED},
    [ENTRY_CHILD_CANCEL_SENT] = {.is_message = true},
    [ENTRY_CANCEL_SENT] = {.name = "CancelSent", .command = "requestCancel", .is_message = true},
    [ENTRY_CONTINUED] = {.name = "Continued", .command = "continue"},
    [ENTRY_START_DUE] = {.name = "StartDue"},
    [ENTRY_TASK_EXCUSED] = {.name = "TaskExcused"},
};

OutcomeStatus entry_outcome(const Entry *entry)
{
    bool is_restored = entry->type == ENTRY_OUTCOME_RESTORED && entry->status > 0 && entry->status <= OUTCOME_CANCELLED;
    return is_restored ? (OutcomeStatus)entry->status : ENTRY_TRAITS[entry->type].outcome;
}

const char *outcome_status_name(OutcomeStatus status)
{
    static const char *const NAMES[] = {"none", "value", "error", "killed", "timeout", "event", "update", "cancelled"};
    return NAMES[status];
}

size_t entry_pack(const Entry *entry, GString *out, Write *write)
{
    size_t start = out->len;
    size_t seal = 0;
    size_t large = schema_pack_sealed(&ENTRY_SCHEMA, entry, out, write, ENTRY_SEALED_FIELD, &seal);
    seal_close(out, start, seal);
    return large;
}

Seal entry_unseal(Unpacker *unpacker, Entry *entry, GPtrArray *stubs)
{
    *entry = (Entry){0};
    msgpack_object map;
    size_t start = unpacker->offset;
    if (!unpacker_next(unpacker, &map))
        return SEAL_BAD;
    Seal seal = seal_check(unpacker->bytes + start, unpacker->offset - start, ENTRY_SEALED_FIELD);
    bool is_read = seal != SEAL_BAD && schema_unpack(&ENTRY_SCHEMA, &map, entry, stubs) &&
                   entry->type >= ENTRY_CREATED && entry->type < ENTRY_TYPES;
    return is_read ? seal : SEAL_BAD;
}

bool entry_read(Unpacker *unpacker, Entry *entry, GPtrArray *stubs)
{
    return entry_unseal(unpacker, entry, stubs) != SEAL_BAD;
}

Entry *entry_copy(const Entry *entry)
{
    Entry *copy = g_memdup2(entry, sizeof *entry);
    schema_retain(&ENTRY_SCHEMA, copy);
    return copy;
}

void entry_clear(Entry *entry)
{
    schema_clear(&ENTRY_SCHEMA, entry);
}

void entry_free(Entry *entry)
{
    entry_clear(entry);
    g_free(entry);
}
