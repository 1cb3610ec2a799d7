#include "core/apply.h"

#include "core/hints.h"
#include "core/inbox.h"
#include "core/undo.h"

static void set_incident(Step *step, const Incident *incident)
{
    text_set(&step->incident.kind, incident->kind);
    text_set(&step->incident.message, incident->message);
    text_set(&step->incident.stack, incident->stack);
    text_set(&step->incident.detail, incident->detail);
    text_set(&step->incident.signature, incident->signature);
}

static void enter_phase(Step *step, Phase phase, const Entry *entry)
{
    if (step->phase == PHASE_STUCK)
        set_incident(step, &(Incident){0});
    /* A timer whose retries are taken away, and given back, keeps its time. */
    bool keeps_time = step->kind == STEP_WAIT && step->outcome == OUTCOME_NONE &&
                      (entry->type == ENTRY_INCIDENT_RAISED || entry->type == ENTRY_INCIDENT_RETRIED);
    step->phase = phase;
    step->since = entry->time;
    step->until = keeps_time ? step->until : entry->until;
    step->lease_until = 0;
}

static void post_message(Record *record, const Entry *entry)
{
    Entry *message = entry_copy(entry);
    message->number = ++record->last_message;
    message->ordinal = record->run.ordinal;
    numbered_insert(&record->outbox, &message->number, message, (GDestroyNotify)entry_free);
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
    record_change_event_hint(record, GROUP_UNDELIVERABLE, entry->time, entry->event, true);
}

static void cancel_step(Record *record, Step *step)
{
    record_open_step(record, step);
    Event *event = step->kind == STEP_WAIT ? inbox_event(&record->inbox, step->event) : NULL;
    if (event != NULL)
        inbox_set_taken(&record->inbox, event, false);
    record_drop_step(record, step);
}

static void deliver_step(Record *record, Step *step)
{
    record->run.base_time = MAX(record->run.base_time, step->since);
    Event *event = inbox_event(&record->inbox, step->event);
    if (event != NULL && step->kind == STEP_WAIT)
        inbox_remove(&record->inbox, event);
    else if (event != NULL)
        inbox_set_handled(&record->inbox, event);
    record_drop_step(record, step);
}

static void start_run(Record *record, const Entry *entry)
{
    Record earlier = {.run = record->run};
    record->run = (Run){
        .ordinal = earlier.run.ordinal + 1,
        .started_at = entry->time,
        .base_time = entry->time,
        .parent = text_ref(entry->instance),
        .parent_step = entry->number,
        .parent_workflow = text_ref(entry->target),
        .input = text_ref(entry->value),
        .seed = text_ref(entry->seed),
        .version = text_ref(entry->version),
        .definition = text_ref(entry->definition),
    };
    schema_clear(&RECORD_SCHEMA, &earlier);
}

static void finish_run(Record *record, State end, const Entry *entry)
{
    record->run.end = end;
    record->run.finished_at = entry->time;
    text_set(&record->run.result, entry->value);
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

static void set_agent(const Record *record, Step *step, Text *agent)
{
    bool is_labelled = agent != NULL && text_equal(agent, record->run.agent);
    text_set(&step->agent, agent);
    text_set(&step->agent_name, is_labelled ? record->run.agent_name : NULL);
    text_set(&step->build, is_labelled ? record->run.build : NULL);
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

static void set_paused(Record *record, int64_t bit, bool paused)
{
    record->run.paused = paused ? record->run.paused | bit : record->run.paused & ~bit;
    mark_all_steps(record);
}

static bool create_step(Record *record, StepKind kind, Phase phase, const Entry *entry)
{
    if (record_step(record, entry->step) != NULL)
        return false;
    Step *step = g_new(Step, 1);
    *step = (Step){
        .number = entry->step,
        .kind = kind,
        .outcome = entry_outcome(entry),
        .event = entry->event,
        .name = text_ref(entry->name),
        .key = text_ref(entry->key),
        .events = text_ref(entry->events),
        .value = kind == STEP_WAIT ? NULL : text_ref(entry->value),
        .options = entry->options,
        .token = entry->token,
        .role = entry->role,
        .stage = entry->stage,
        .cursor = entry->cursor,
        .created = entry->role != ROLE_NONE ? entry->time : 0,
        .priority = entry->priority,
        .held = entry->role != ROLE_NONE && entry->status,
        .element = text_ref(entry->element),
        .cycle = text_ref(entry->cycle),
        .detail = text_ref(entry->detail),
    };
    enter_phase(step, phase, entry);
    set_incident(step, &entry->incident);
    set_agent(record, step, entry->agent);
    record_add_step(record, step);
    record_close_step(record, step);
    return true;
}

static void start_attempt(const Record *record, Step *step, const Entry *entry)
{
    enter_phase(step, PHASE_RUNNING, entry);
    if (entry->options.attempts > 0)
        step->options = entry->options;
    step->attempt = entry->attempt;
    step->reported = false;
    step->until = step->options.timeout > 0 ? entry->time + step->options.timeout : 0;
    step->lease = entry->number;
    step->lease_until = step->lease > 0 ? entry->time + step->lease : 0;
    set_agent(record, step, entry->agent);
}

static void settle_step(Record *record, Step *step, const Entry *entry)
{
    enter_phase(step, PHASE_DONE, entry);
    step->outcome = entry_outcome(entry);
    /* So that an agent cannot deliver its own result in place of the operator's. */
    step->attempt += entry->type == ENTRY_STEP_SKIPPED;
    step->reported = true;
    step->event = entry->event;
    if (entry->name != NULL || step->role == ROLE_NONE)
        text_set(&step->name, entry->name);
    text_set(&step->value, entry->value);
    Event *event = inbox_event(&record->inbox, entry->event);
    if (event != NULL && step->kind == STEP_WAIT)
        inbox_set_taken(&record->inbox, event, true);
}

static void note_failure(Step *step, const Incident *incident)
{
    if (step->role != ROLE_NONE || step->retries != 0) {
        text_set(&step->failure, incident->message);
        text_set(&step->failure_stack, incident->stack);
    }
}

static void replace_if_given(Text **place, Text *text)
{
    if (text != NULL)
        text_set(place, text);
}

/* An outcome that has yet to be delivered falls due again at `until`. */
static void put_off(Step *step, int64_t until)
{
    step->phase = PHASE_BACKING_OFF;
    step->until = until;
}

static void amend_step(Record *record, Step *step, const Entry *entry)
{
    step->priority = entry->priority;
    step->retries = entry->count;
    step->held = entry->status;
    if (step->held && step->phase == PHASE_DONE)
        put_off(step, step->since);
    text_set(&step->agent, entry->agent);
    replace_if_given(&step->element, entry->element);
    replace_if_given(&step->name, entry->name);
    replace_if_given(&step->events, entry->events);
    replace_if_given(&step->detail, entry->detail);
    if (entry->token != 0 && entry->token != step->token) {
        tokens_index_step(record, step, false);
        step->token = entry->token;
        tokens_index_step(record, step, true);
    }
}

static void retry_step(Record *record, Step *step, const Entry *entry)
{
    step->failures = 0;
    step->losses = 0;
    step->retries = 0;
    if (step->outcome != OUTCOME_NONE) {
        int64_t due = step->until;
        enter_phase(step, PHASE_DONE, entry);
        if (step->held || due > entry->time)
            put_off(step, MAX(due, entry->time));
        return;
    }
    enter_phase(step, step->kind == STEP_TASK ? PHASE_QUEUED : PHASE_WAITING, entry);
    if (entry->value != NULL)
        text_set(&step->value, entry->value);
    if (step->kind == STEP_CHILD)
        post_message(record, &(Entry){.type = ENTRY_CHILD_REQUESTED,
                                      .time = entry->time,
                                      .step = step->number,
                                      .name = step->name,
                                      .key = step->key,
                                      .value = step->value});
}

/* `step` is open. Returns false if it has been dropped. */
static bool change_step(Record *record, Step *step, const Entry *entry)
{
    switch (entry->type) {
    case ENTRY_DELIVERED:
        deliver_step(record, step);
        return false;
    case ENTRY_INCIDENT_RAISED:
        enter_phase(step, PHASE_STUCK, entry);
        set_incident(step, &entry->incident);
        note_failure(step, &entry->incident);
        break;
    case ENTRY_INCIDENT_RETRIED:
        if (step->kind == STEP_CODE) {
            record->run.retried_at = entry->time;
            record_drop_step(record, step);
            return false;
        }
        retry_step(record, step, entry);
        break;
    case ENTRY_TASK_STARTED:
        start_attempt(record, step, entry);
        break;
    case ENTRY_TASK_RENEWED:
        step->lease = entry->number != 0 ? entry->number : step->lease;
        step->lease_until = entry->time + step->lease;
        break;
    case ENTRY_STEP_AMENDED:
        amend_step(record, step, entry);
        break;
    case ENTRY_DELIVERY_FAILED:
        enter_phase(step, PHASE_BACKING_OFF, entry);
        step->outcome = step->outcome != OUTCOME_NONE ? step->outcome : OUTCOME_TIMEOUT;
        note_failure(step, &entry->incident);
        break;
    case ENTRY_TASK_LIMITED:
    case ENTRY_DEADLINE_MOVED:
        step->until = entry->until;
        if (step->phase == PHASE_DONE)
            put_off(step, entry->until);
        break;
    case ENTRY_TASK_FAILED:
    case ENTRY_TASK_TIMED_OUT:
        enter_phase(step, PHASE_BACKING_OFF, entry);
        step->failures++;
        step->losses = 0;
        step->reported = entry->type == ENTRY_TASK_FAILED;
        note_failure(step, &entry->incident);
        break;
    case ENTRY_TASK_LOST:
    case ENTRY_TASK_RELEASED:
    case ENTRY_TASK_REQUEUED:
        enter_phase(step, step->outcome != OUTCOME_NONE ? PHASE_DONE : PHASE_QUEUED, entry);
        step->losses += entry->type == ENTRY_TASK_LOST;
        break;
    case ENTRY_CHILD_STARTED:
        text_set(&step->instance, entry->instance);
        break;
    default:
        settle_step(record, step, entry);
    }
    return true;
}

static bool apply_to_step(Record *record, const Entry *entry)
{
    Step *step = record_step(record, entry->step);
    if (step == NULL)
        return false;
    record_open_step(record, step);
    if (change_step(record, step, entry))
        record_close_step(record, step);
    return true;
}

static void add_receipt(Record *record, const Entry *entry)
{
    Receipt *receipt = g_new(Receipt, 1);
    *receipt = (Receipt){entry->number, entry->time, entry->fingerprint, entry->ordinal, entry->status, entry->count};
    numbered_insert(&record->receipts, &receipt->number, receipt, g_free);
}

bool record_apply(Record *record, const Entry *entry)
{
    const EntryTraits *traits = &ENTRY_TRAITS[entry->type];
    if (traits->command != NULL)
        record->run.last_step = MAX(record->run.last_step, entry->step);
    if (traits->is_message)
        post_message(record, entry);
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
        return true;
    case ENTRY_VERSION_CHOSEN:
    case ENTRY_DISPATCH_STARTED:
    case ENTRY_TASK_ABANDONED:
        return true;
    case ENTRY_RESTARTED:
        restart_run(record, entry);
        return true;
    case ENTRY_OUTCOME_RESTORED:
        create_step(record, (StepKind)entry->number, PHASE_WAITING, entry);
        return apply_to_step(record, entry);
    case ENTRY_STEP_REOPENED:
        return create_step(record, (StepKind)entry->number, entry->number == STEP_TASK ? PHASE_QUEUED : PHASE_WAITING,
                           entry);
    case ENTRY_COMPLETED:
        finish_run(record, STATE_COMPLETED, entry);
        return true;
    case ENTRY_FAILED:
        finish_run(record, STATE_FAILED, entry);
        return true;
    case ENTRY_KILLED:
        finish_run(record, STATE_KILLED, entry);
        return true;
    case ENTRY_STEP_CANCELLED:
        if (record_step(record, entry->number) != NULL)
            cancel_step(record, record_step(record, entry->number));
        return true;
    case ENTRY_INCIDENT_RAISED:
        return entry->step == 0 ? create_step(record, STEP_CODE, PHASE_STUCK, entry) : apply_to_step(record, entry);
    case ENTRY_TASK_SCHEDULED:
        return create_step(record, STEP_TASK, PHASE_QUEUED, entry);
    case ENTRY_WAIT_STARTED:
        return create_step(record, STEP_WAIT, PHASE_WAITING, entry);
    case ENTRY_CHILD_REQUESTED:
        return create_step(record, STEP_CHILD, PHASE_WAITING, entry);
    case ENTRY_EVENT_OFFERED:
        return create_step(record, STEP_EVENT, PHASE_DONE, entry);
    case ENTRY_EVENT_RECEIVED:
    case ENTRY_EVENT_HELD:
    case ENTRY_EVENT_RETURNED:
        return put_event(record, entry);
    case ENTRY_EVENT_UNDELIVERABLE:
    case ENTRY_EVENT_DISCARDED:
        give_up_event(record, entry);
        return true;
    case ENTRY_MESSAGE_SETTLED:
        return record->outbox != NULL && g_tree_remove(record->outbox, &entry->number);
    default:
        return traits->is_message || apply_to_step(record, entry);
    }
}
