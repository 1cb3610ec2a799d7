#include "core/record.h"

#include "core/inbox.h"
#include "core/undo.h"

static const SchemaField RECORD_FIELDS[] = {
    FIELD(Record, kind),
    FIELD(Record, last_event),
    FIELD(Record, last_message),
    FIELD(Record, space),
    FIELD(Record, workflow),
    FIELD(Record, key),
    FIELD(Record, run.ordinal),
    FIELD(Record, run.end),
    FIELD(Record, run.paused),
    FIELD(Record, run.started_at),
    FIELD(Record, run.finished_at),
    FIELD(Record, run.position),
    FIELD(Record, run.last_step),
    FIELD(Record, run.base_time),
    FIELD(Record, run.retried_at),
    FIELD(Record, run.listens),
    FIELD(Record, run.pages),
    FIELD(Record, run.parent_step),
    FIELD(Record, run.parent),
    FIELD(Record, run.parent_workflow),
    FIELD(Record, run.version),
    FIELD(Record, run.input),
    FIELD(Record, run.result),
    FIELD(Record, run.seed),
    FIELD(Record, run.agent),
    FIELD(Record, run.agent_name),
    FIELD(Record, run.build),
    FIELD(Record, run.progress),
    FIELD(Record, run.last_token),
    FIELD(Record, run.definition),
    FIELD(Record, run.process_key),
    FIELD(Record, run.attributes),
    FIELD(Record, run.trace),
    FIELD(Record, first_ordinal),
    FIELD(Record, removals),
    FIELD(Record, undeliverables),
    FIELD(Record, expires_at),
    FIELD(Record, run.place),
    FIELD(Record, run.deadline),
    FIELD(Record, routes),
    FIELD(Record, run.start_at),
    FIELD(Record, run.sequence),
    FIELD(Record, run.priority),
    FIELD(Record, run.queue),
    FIELD(Record, run.placement.stage),
    FIELD(Record, run.placement.priority),
    FIELD(Record, run.placement.nonce),
    FIELD(Record, run.placement.ticket),
    FIELD(Record, run.placement.is_ordered),
    FIELD(Record, run.placement.queue),
    FIELD(Record, run.placement.keys),
    FIELD(Record, run.cancellation),
    FIELD(Record, run.cancel_reason),
    FIELD(Record, run.origin),
    FIELD(Record, run.has_continued),
    FIELD(Record, run.last_offered),
};

static const SchemaField STEP_FIELDS[] = {
    FIELD(Step, number),
    FIELD(Step, kind),
    FIELD(Step, phase),
    FIELD(Step, since),
    FIELD(Step, until),
    FIELD(Step, attempt),
    FIELD(Step, reported),
    FIELD(Step, failures),
    FIELD(Step, losses),
    FIELD(Step, lease),
    FIELD(Step, lease_until),
    FIELD(Step, outcome),
    FIELD(Step, event),
    FIELD(Step, name),
    FIELD(Step, key),
    FIELD(Step, events),
    FIELD(Step, value),
    FIELD(Step, agent),
    FIELD(Step, instance),
    INCIDENT_FIELDS(Step),
    TASK_OPTIONS_FIELDS(Step),
    FIELD(Step, agent_name),
    FIELD(Step, build),
    FIELD(Step, token),
    FIELD(Step, role),
    FIELD(Step, stage),
    FIELD(Step, cursor),
    FIELD(Step, created),
    FIELD(Step, priority),
    FIELD(Step, retries),
    FIELD(Step, held),
    FIELD(Step, element),
    FIELD(Step, cycle),
    FIELD(Step, detail),
    FIELD(Step, failure),
    FIELD(Step, failure_stack),
    FIELD(Step, offer),
    FIELD(Step, attributes),
    FIELD(Step, began),
    FIELD(Step, queue),
    FIELD(Step, sequence),
    FIELD(Step, pause),
    FIELD(Step, prior_retries),
    FIELD(Step, placement.stage),
    FIELD(Step, placement.priority),
    FIELD(Step, placement.nonce),
    FIELD(Step, placement.ticket),
    FIELD(Step, placement.is_ordered),
    FIELD(Step, placement.queue),
    FIELD(Step, placement.keys),
};

static const SchemaField EVENT_FIELDS[] = {
    FIELD(Event, number), FIELD(Event, time), FIELD(Event, held_until), FIELD(Event, handled),
    FIELD(Event, taken),  FIELD(Event, name), FIELD(Event, value),
};

static const SchemaField RECEIPT_FIELDS[] = {
    FIELD(Receipt, number),  FIELD(Receipt, time),   FIELD(Receipt, fingerprint),
    FIELD(Receipt, ordinal), FIELD(Receipt, status), FIELD(Receipt, count),
};

static const SchemaField GAP_FIELDS[] = {FIELD(Gap, first), FIELD(Gap, last)};

const Schema RECORD_SCHEMA = SCHEMA(RECORD_FIELDS);
const Schema STEP_SCHEMA = SCHEMA(STEP_FIELDS);
const Schema EVENT_SCHEMA = SCHEMA(EVENT_FIELDS);
const Schema RECEIPT_SCHEMA = SCHEMA(RECEIPT_FIELDS);
const Schema GAP_SCHEMA = SCHEMA(GAP_FIELDS);

Record *record_new(const Address *address)
{
    Record *record = g_new0(Record, 1);
    record->write.address = *address;
    record->tail = g_string_sized_new(500);
    return record;
}

void record_free(Record *record)
{
    if (record == NULL)
        return;
    schema_clear(&RECORD_SCHEMA, record);
    text_unref(record->decider);
    g_clear_pointer(&record->timers, g_tree_unref);
    g_clear_pointer(&record->steps, g_tree_unref);
    g_clear_pointer(&record->outbox, g_tree_unref);
    g_clear_pointer(&record->receipts, g_tree_unref);
    g_clear_pointer(&record->gaps, g_tree_unref);
    inbox_clear(&record->inbox);
    tokens_clear(&record->tokens);
    for (size_t i = 0; i < RECORD_HINTS; i++)
        text_unref(record->hints[i].group);
    write_clear(&record->write);
    g_string_free(record->tail, TRUE);
    g_free(record);
}

const char *const INSTANCE_KINDS[] = {"workflow", "task", NULL};
const char *const STATE_NAMES[STATES + 1] = {"running", "stuck",  "paused",    "completed",
                                             "failed",  "killed", "cancelled", NULL};

const char *const INCIDENT_KINDS[] = {"ModifiedDecider", "WorkflowError", "TaskFailed",    "TaskTimedOut",
                                      "TaskLost",        "ChildRefused",  "ProcessError",  "UncaughtError",
                                      "EndlessLoop",     "Deadlock",      DAMAGE_INCIDENT, NULL};

const char *state_name(State state)
{
    return STATE_NAMES[state];
}

State state_after(EntryType ending)
{
    return ending == ENTRY_FAILED      ? STATE_FAILED
           : ending == ENTRY_KILLED    ? STATE_KILLED
           : ending == ENTRY_CANCELLED ? STATE_CANCELLED
                                       : STATE_COMPLETED;
}

State record_state(const Record *record)
{
    if (record->run.end != 0)
        return (State)record->run.end;
    if (record->run.paused)
        return STATE_PAUSED;
    return record->incidents > 0 ? STATE_STUCK : STATE_RUNNING;
}

bool record_is_open(const Record *record)
{
    return record->run.ordinal > 0 && record->run.end == 0;
}

Text *record_workflow(const Record *record)
{
    return record->run.process_key != NULL ? record->run.process_key : record->workflow;
}

bool record_wants_delivery(const Record *record)
{
    return record->pending.length > 0 && !record_is_halted(record) &&
           (record->run.definition != NULL || record->kind == RECORD_CATALOG || record->kind == RECORD_SCHEDULE);
}

bool record_can_decide(const Record *record)
{
    /* The code gets the last outcomes together with the cancellation. */
    if (record->run.cancellation == CANCELLATION_REQUESTED && record->run.position > 0)
        return false;
    return record->kind == RECORD_WORKFLOW && record->run.definition == NULL && record_is_open(record) &&
           !record_is_halted(record) && (record->incidents == 0 || record_step(record, 0) == NULL);
}

bool record_wants_decision(const Record *record)
{
    return (record->run.position == 0 || record->run.retried_at != 0 || record->pending.length > 0) &&
           record_can_decide(record);
}

int64_t record_decision_time(const Record *record)
{
    if (record->run.retried_at != 0)
        return record->run.retried_at;
    return record->run.position == 0 ? record->run.base_time : ((const Step *)record->pending.head->data)->since;
}

InstanceId record_id(const Record *record)
{
    return (InstanceId){record->write.address, (uint32_t)record->run.ordinal};
}

const Text *record_incident_workflow(const Record *record, const Step *step)
{
    /* A timer start event has its process's key. */
    if (record->kind == RECORD_CATALOG && step != NULL && step->element != NULL)
        return step->key;
    return record->kind == RECORD_WORKFLOW ? record_workflow(record) : record->run.parent_workflow;
}

static int compare_numbers(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void numbered_insert(GTree **tree, int64_t *number, void *element, GDestroyNotify free_element)
{
    if (*tree == NULL)
        *tree = g_tree_new_full(compare_numbers, NULL, NULL, free_element);
    g_tree_replace(*tree, number, element);
}

Step *record_step(const Record *record, int64_t number)
{
    return tree_find(record->steps, &number);
}

int64_t step_due(const Step *step)
{
    if (step->held || step->phase == PHASE_STUCK)
        return 0;
    return step->until == 0 || (step->lease_until != 0 && step->lease_until < step->until) ? step->lease_until
                                                                                           : step->until;
}

static int compare_dues(gconstpointer left, gconstpointer right)
{
    const Step *a = left;
    const Step *b = right;
    return step_due(a) != step_due(b) ? COMPARE(step_due(a), step_due(b)) : COMPARE(a->number, b->number);
}

void step_free(Step *step)
{
    schema_clear(&STEP_SCHEMA, step);
    text_unref(step->hint.group);
    text_unref(step->gate_hint.group);
    g_free(step);
}

void record_add_step(Record *record, Step *step)
{
    step->pending_link.data = step;
    numbered_insert(&record->steps, &step->number, step, (GDestroyNotify)step_free);
    tokens_index_step(record, step, true);
}

void record_open_step(Record *record, Step *step)
{
    undo_note_step(record, step);
    if (step_due(step) != 0)
        g_tree_remove(record->timers, step);
    if (step->phase == PHASE_DONE)
        g_queue_unlink(&record->pending, &step->pending_link);
    if (step->phase == PHASE_WAITING && step->events != NULL)
        inbox_stop_listening(&record->inbox, step);
    record->incidents -= step->phase == PHASE_STUCK;
}

void record_close_step(Record *record, Step *step)
{
    if (step_due(step) != 0) {
        if (record->timers == NULL)
            record->timers = g_tree_new(compare_dues);
        g_tree_insert(record->timers, step, step);
    }
    if (step->phase == PHASE_DONE)
        g_queue_push_tail_link(&record->pending, &step->pending_link);
    if (step->phase == PHASE_WAITING && step->events != NULL)
        inbox_listen(&record->inbox, step);
    record->incidents += step->phase == PHASE_STUCK;
    record_mark_step(record, step);
}

void record_mark_step(Record *record, Step *step)
{
    if (step->changed_link.data == NULL) {
        step->changed_link.data = step;
        g_queue_push_tail_link(&record->changed, &step->changed_link);
    }
}

void record_drop_step(Record *record, Step *step)
{
    if (step->role == ROLE_USER)
        tokens_drop_scope(record, -step->number);
    record_remove_step(record, step);
}

void record_remove_step(Record *record, Step *step)
{
    tokens_index_step(record, step, false);
    if (step->changed_link.data != NULL)
        g_queue_unlink(&record->changed, &step->changed_link);
    if (step->hint.group != NULL)
        write_change_hint(&record->write, &step->hint, false);
    if (step->gate_hint.group != NULL)
        write_change_hint(&record->write, &step->gate_hint, false);
    g_tree_remove(record->steps, &step->number);
}
