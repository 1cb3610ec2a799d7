#include "core/apply.h"

#include "core/apply_steps.h"
#include "core/hints.h"
#include "core/inbox.h"
#include "core/removal.h"
#include "core/undo.h"

static void cease_to_be_stub(Record *record)
{
    record->expires_at = 0;
    record->has_expired = false;
}

static void remove_event(Record *record, Event *event)
{
    if (event->held_until != 0)
        record_change_event_hint(record, GROUP_HELD, event->time, event->number, false);
    inbox_remove(&record->inbox, event);
}

/* An event that passes from being held to a run, or back, keeps its number and its time. */
static bool put_event(Record *record, const Entry *entry)
{
    if (entry->name == NULL)
        return false;
    Event *earlier = inbox_event(&record->inbox, entry->event);
    Event *event = g_new(Event, 1);
    *event = (Event){
        .number = entry->event,
        .time = earlier != NULL ? earlier->time : entry->time,
        .held_until = entry->until,
        .handled = entry->status,
        .name = text_ref(entry->name),
        .value = text_ref(entry->value),
    };
    if (earlier != NULL)
        remove_event(record, earlier);
    cease_to_be_stub(record);
    inbox_add(&record->inbox, event);
    if (event->held_until != 0)
        record_change_event_hint(record, GROUP_HELD, event->time, event->number, true);
    return true;
}

static void give_up_event(Record *record, const Entry *entry)
{
    Event *event = inbox_event(&record->inbox, entry->event);
    if (event != NULL)
        remove_event(record, event);
    record->undeliverables++;
    record_change_event_hint(record, GROUP_UNDELIVERABLE, entry->time, entry->event, true);
}

static void start_run(Record *record, const Entry *entry)
{
    Record earlier = {.run = record->run};
    cease_to_be_stub(record);
    if (earlier.run.ordinal == 0)
        record->first_ordinal = entry->ordinal;
    record->run = (Run){
        .ordinal = MAX(earlier.run.ordinal + 1, entry->ordinal),
        .started_at = entry->time,
        .base_time = entry->time,
        .parent = text_ref(entry->instance),
        .parent_step = entry->number,
        .parent_workflow = text_ref(entry->target),
        .input = text_ref(entry->value),
        .seed = text_ref(entry->seed),
        .version = text_ref(entry->version),
        .definition = text_ref(entry->definition),
        .trace = text_ref(entry->trace),
        .start_at = entry->start_at,
        .sequence = entry->sequence,
        .priority = entry->priority,
        .queue = text_ref(entry->queue),
    };
    /* A continuation keeps its pass. */
    if (entry->from != 0) {
        record->run.origin = entry->from;
        record->run.placement = earlier.run.placement;
        earlier.run.placement = (Placement){0};
    }
    schema_clear(&RECORD_SCHEMA, &earlier);
}

static void finish_run(Record *record, const Entry *entry)
{
    record->run.end = state_after((EntryType)entry->type);
    record->run.has_continued = entry->type == ENTRY_CONTINUED;
    record->run.finished_at = entry->time;
    text_set(&record->run.result, record->run.has_continued ? NULL : entry->value);
    for (Step *step; (step = tree_first_value(record->steps)) != NULL;)
        cancel_step(record, step);
    tokens_drop_all(record);
    g_autoptr(GPtrArray) handled = record->inbox.handled == 0 ? NULL : g_ptr_array_new();
    FOR_EACH_NODE (node, handled == NULL ? NULL : record->inbox.events) {
        if (((const Event *)g_tree_node_value(node))->handled)
            g_ptr_array_add(handled, g_tree_node_value(node));
    }
    for (guint i = 0; handled != NULL && i < handled->len; i++)
        inbox_remove(&record->inbox, handled->pdata[i]);
}

/* For a change of the run that its steps' hints depend on. */
static void mark_all_steps(Record *record)
{
    FOR_EACH_NODE (node, record->steps)
        record_mark_step(record, g_tree_node_value(node));
}

static void take_version(Record *record, const Entry *entry)
{
    if (entry->version != NULL) {
        text_set(&record->run.version, entry->version);
        mark_all_steps(record);
    }
}

static void restart_run(Record *record, const Entry *entry)
{
    take_version(record, entry);
    record->run.position++;
    record->run.retried_at = entry->time;
    record->run.base_time = entry->time;
    if (record_step(record, 0) != NULL)
        cancel_step(record, record_step(record, 0));
    for (GTreeNode *node; record->steps != NULL && (node = g_tree_lower_bound(record->steps, &entry->from)) != NULL;)
        cancel_step(record, g_tree_node_value(node));
}

static bool drop_step(Record *record, int64_t number)
{
    if (record_step(record, number) != NULL)
        cancel_step(record, record_step(record, number));
    return true;
}

static void set_paused(Record *record, int64_t bit, bool paused)
{
    record->run.paused = paused ? record->run.paused | bit : record->run.paused & ~bit;
    mark_all_steps(record);
}

/* A standalone task arrives in its queue only now. */
static void begin_run(Record *record, const Entry *entry)
{
    record->run.start_at = 0;
    record->run.base_time = entry->time;
    Step *task = record->kind == RECORD_TASK ? record_step(record, 1) : NULL;
    if (task != NULL)
        task->since = task->began = entry->time;
    mark_all_steps(record);
}

static bool place(Record *record, const Entry *entry)
{
    if (entry->step != 0)
        return apply_to_step(record, entry);
    apply_placement(&record->run.placement, entry);
    if (entry->type == ENTRY_ADMITTED)
        begin_run(record, entry);
    else
        mark_all_steps(record);
    return true;
}

static bool apply_cancellation(Record *record, const Entry *entry)
{
    Step *step = record_step(record, entry->step);
    switch (entry->type) {
    case ENTRY_CANCEL_REQUESTED:
        record->run.cancellation = CANCELLATION_REQUESTED;
        text_set(&record->run.cancel_reason, entry->value);
        return true;
    case ENTRY_STEP_INTERRUPTED:
        if (step != NULL)
            cancel_step(record, step);
        record->run.last_offered = entry->step < 0 ? 0 : record->run.last_offered;
        return step != NULL;
    case ENTRY_CANCELLATION_OFFERED:
        record->run.cancellation = CANCELLATION_OFFERED;
        return entry->step == 0 || create_step(record, STEP_EVENT, PHASE_DONE, entry);
    default:
        record->run.cancellation = CANCELLATION_TAKEN;
        return true;
    }
}

static void add_receipt(Record *record, const Entry *entry)
{
    Receipt *receipt = g_new(Receipt, 1);
    *receipt = (Receipt){entry->number, entry->time, entry->fingerprint, entry->ordinal, entry->status, entry->count};
    numbered_insert(&record->receipts, &receipt->number, receipt, g_free);
}

static bool apply_to_steps_or_events(Record *record, const Entry *entry)
{
    switch (entry->type) {
    case ENTRY_STEP_CANCELLED:
        return drop_step(record, entry->number);
    case ENTRY_UPDATE_ACCEPTED:
        return create_step(record, STEP_UPDATE, PHASE_DONE, entry);
    case ENTRY_UPDATE_COMPLETED:
    case ENTRY_UPDATE_FAILED:
        return entry->event == 0 || drop_step(record, -entry->event);
    case ENTRY_INCIDENT_RAISED:
        return entry->step == 0 ? create_step(record, STEP_CODE, PHASE_STUCK, entry) : apply_to_step(record, entry);
    case ENTRY_TASK_SCHEDULED:
        return create_step(record, STEP_TASK, PHASE_QUEUED, entry);
    case ENTRY_WAIT_STARTED:
        return create_step(record, STEP_WAIT, PHASE_WAITING, entry);
    case ENTRY_CHILD_REQUESTED:
        return create_step(record, STEP_CHILD, PHASE_WAITING, entry);
    case ENTRY_EVENT_OFFERED:
        record->run.last_offered = MAX(record->run.last_offered, entry->event);
        return create_step(record, STEP_EVENT, PHASE_DONE, entry);
    case ENTRY_EVENT_RECEIVED:
    case ENTRY_EVENT_HELD:
    case ENTRY_EVENT_RETURNED:
        return put_event(record, entry);
    case ENTRY_EVENT_UNDELIVERABLE:
    case ENTRY_EVENT_DISCARDED:
        give_up_event(record, entry);
        return true;
    default:
        return ENTRY_TRAITS[entry->type].is_message || apply_to_step(record, entry);
    }
}

bool record_apply(Record *record, const Entry *entry)
{
    const EntryTraits *traits = &ENTRY_TRAITS[entry->type];
    if (traits->command != NULL)
        record->run.last_step = MAX(record->run.last_step, entry->step);
    if (traits->is_message)
        add_to_outbox(record, entry);
    record->last_event = MAX(record->last_event, entry->event);
    undo_note_event(record, entry->event);
    if (entry->type >= ENTRY_PROCESS_STARTED && entry->type <= ENTRY_KEY_CHANGED)
        return tokens_apply(record, entry);

    switch (entry->type) {
    case ENTRY_CREATED:
        record->kind = entry->status;
        text_set(&record->space, entry->space);
        text_set(&record->workflow, entry->name);
        text_set(&record->key, entry->key);
        return true;
    case ENTRY_RECEIPT:
        add_receipt(record, entry);
        return true;
    case ENTRY_STARTED:
        start_run(record, entry);
        return true;
    case ENTRY_DECIDED:
        record->run.position++;
        record->run.retried_at = 0;
        record->run.listens = entry->status;
        text_set(&record->decider, record->run.agent);
        take_version(record, entry);
        return true;
    case ENTRY_PAUSED:
    case ENTRY_RESUMED:
        set_paused(record, PAUSED_ITSELF, entry->type == ENTRY_PAUSED);
        return true;
    case ENTRY_WORKFLOW_PAUSED:
    case ENTRY_WORKFLOW_RESUMED:
        set_paused(record, PAUSED_WITH_WORKFLOW, entry->type == ENTRY_WORKFLOW_PAUSED);
        return true;
    case ENTRY_AGENT_MET:
        text_set(&record->run.agent, entry->agent);
        text_set(&record->run.agent_name, entry->name);
        text_set(&record->run.build, entry->build);
        return true;
    case ENTRY_PROGRESSED:
        record->run.progress = entry->number;
        text_set(&record->run.place, entry->detail);
        return true;
    case ENTRY_ATTRIBUTES_SET:
        text_set(&record->run.attributes, entry->value);
        record->run.deadline = entry->until;
        return true;
    case ENTRY_START_DUE:
        begin_run(record, entry);
        return true;
    case ENTRY_PLACED:
    case ENTRY_ADMITTED:
        return place(record, entry);
    case ENTRY_NOTED:
        text_set(&record->run.input, entry->value);
        record->run.sequence = entry->number;
        return true;
    case ENTRY_VERSION_CHOSEN:
    case ENTRY_DISPATCH_STARTED:
    case ENTRY_UPDATE_ABANDONED:
    case ENTRY_TASK_ABANDONED:
        return true;
    case ENTRY_RESTARTED:
        restart_run(record, entry);
        return true;
    case ENTRY_OUTCOME_RESTORED:
        if (entry->step == CANCELLATION_STEP)
            record->run.cancellation = CANCELLATION_OFFERED;
        create_step(record, (StepKind)entry->number, PHASE_WAITING, entry);
        return apply_to_step(record, entry);
    case ENTRY_STEP_REOPENED:
        return create_step(record, (StepKind)entry->number, entry->number == STEP_TASK ? PHASE_QUEUED : PHASE_WAITING,
                           entry);
    case ENTRY_COMPLETED:
    case ENTRY_FAILED:
    case ENTRY_KILLED:
    case ENTRY_CANCELLED:
    case ENTRY_CONTINUED:
        finish_run(record, entry);
        return true;
    case ENTRY_CANCEL_REQUESTED:
    case ENTRY_STEP_INTERRUPTED:
    case ENTRY_CANCELLATION_OFFERED:
    case ENTRY_CANCELLATION_TAKEN:
        return apply_cancellation(record, entry);
    case ENTRY_REMOVED:
        return record_apply_removal(record, entry);
    case ENTRY_EXPIRY_SET:
        record->expires_at = entry->until;
        g_clear_pointer(&record->key, text_unref);
        return true;
    case ENTRY_MESSAGE_SETTLED:
        return record->outbox != NULL && g_tree_remove(record->outbox, &entry->number);
    default:
        return apply_to_steps_or_events(record, entry);
    }
}
