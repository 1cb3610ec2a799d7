#include "core/hints.h"

#include "core/removal.h"
#include "core/schedule/schedule.h"

Text *decision_group(const Text *space, const Text *workflow, const Text *version)
{
    return GROUP(GROUP_DECISIONS, space, workflow, text_equal(version, workflow) ? NULL : version);
}

Text *queue_group(Text *group, const Text *queue)
{
    return queue == NULL || text_is(queue, DEFAULT_QUEUE) ? text_ref(group) : GROUP(group->data, queue);
}

static Text *group_in_queue(const char *letter, const Record *record, const Text *name, const Text *queue)
{
    return queue == NULL ? GROUP(letter, record->space, name) : GROUP(letter, record->space, name, queue);
}

Text *turn_group(const Record *record)
{
    g_autoptr(Text) group = decision_group(record->space, record->workflow, record->run.version);
    return queue_group(group, record->run.placement.queue);
}

Text *task_group(const Record *record, const Step *task)
{
    return record->kind == RECORD_JOB ? text_from(GROUP_JOBS)
                                      : group_in_queue(GROUP_TASKS, record, task->name, task->placement.queue);
}

Text *pass_group(const Text *space, PolicyKind kind, const Text *name)
{
    g_autoptr(Text) digit = text_new(&(char){(char)('0' + kind)}, 1);
    return GROUP(GROUP_PASSES, space, digit, name);
}

Text *line_group(const Record *record, const Step *task)
{
    const Placement *placement = task != NULL ? &task->placement : &record->run.placement;
    if (placement->stage != GATE_IN_LINE || !record_is_open(record))
        return NULL;
    g_autoptr(Text) digit = text_new(&(char){(char)('0' + (task != NULL ? POLICY_TASK : POLICY_WORKFLOW))}, 1);
    return GROUP(GROUP_LINES, record->space, digit, task != NULL ? task->name : record->workflow, placement->queue,
                 placement->keys);
}

int64_t pass_order(const Text *key)
{
    return (int64_t)((uint64_t)key_route(key) & ~(uint64_t)PASS_STATE_MASK);
}

static int64_t order_of(int64_t time, int64_t priority)
{
    return time - CLAMP(priority, -PRIORITY_MAX, PRIORITY_MAX) * PRIORITY_SPAN;
}

int64_t task_order(const Step *task)
{
    int64_t time = task->placement.stage == GATE_ADMITTED ? task->placement.ticket
                   : task->created != 0                   ? task->created
                                                          : task->since;
    return order_of(time, task_priority(task));
}

int64_t task_order_time(int64_t order)
{
    return (int64_t)((uint64_t)order % PRIORITY_SPAN);
}

Text *incident_group(const Record *record, const Step *step)
{
    const Text *names[INCIDENT_TRAIL + 1 + 2 * INCIDENT_PLACES_MAX] = {
        record->space,       record_incident_workflow(record, step),
        step->incident.kind, record->run.version,
        step->name,          step->incident.signature};
    if (step->role == ROLE_NONE && step->token == 0)
        return text_join(GROUP_INCIDENTS, INCIDENT_TRAIL, names);
    bool is_task = step->kind == STEP_TASK && step->outcome == OUTCOME_NONE;
    g_autoptr(Text) type = step->role == ROLE_NONE ? NULL : text_from(is_task ? INCIDENT_OF_TASK : "job");
    const Token *token = record_token(record, step->token);
    size_t count = INCIDENT_TRAIL;
    names[count++] = type;
    names[count++] = token != NULL ? token->definition : record->kind == RECORD_CATALOG ? step->detail : NULL;
    names[count++] = step_element(record, step);
    while (token != NULL && count < G_N_ELEMENTS(names) && (token = token_call(record, token)) != NULL) {
        names[count++] = token->definition;
        names[count++] = token->element;
    }
    return text_join(GROUP_INCIDENTS, count, names);
}

Text *subscription_group(const Text *space, StepRole role, const Text *name)
{
    g_autoptr(Text) type = text_from(role == ROLE_MESSAGE ? "message" : "signal");
    return GROUP(GROUP_SUBSCRIPTIONS, space, type, name);
}

static Hint hint_of(const Record *record, Text *group, int64_t order, int64_t item)
{
    return (Hint){group, {order, record->write.address, item}};
}

int64_t key_route(const Text *key)
{
    return key == NULL ? 0 : digest(key->data, key->size);
}

static Hint subscription_hint(const Record *record, const Step *step)
{
    const Token *token = record_token(record, step->token);
    const Token *process = token == NULL ? NULL : record_token(record, token->process);
    return hint_of(record, subscription_group(record->space, (StepRole)step->role, step->name),
                   key_route(process == NULL ? NULL : process->key), step->number);
}

static Hint token_hint(const Record *record, const Token *token)
{
    if (token->kind == TOKEN_COMPENSABLE)
        return (Hint){0};
    return hint_of(record, GROUP(GROUP_TOKENS, record->space, token->definition, token->element), token->since,
                   token->number);
}

static Hint step_hint(const Record *record, const Step *step)
{
    if (task_is_ready(record, step))
        return hint_of(record, task_group(record, step), task_order(step), step->number);
    if (step->placement.stage == GATE_IN_LINE && !record->run.paused)
        return hint_of(record, group_in_queue(GROUP_GATED_TASKS, record, step->name, step->placement.queue),
                       task_order(step), step->number);
    if (step->phase == PHASE_WAITING && (step->role == ROLE_MESSAGE || step->role == ROLE_SIGNAL))
        return subscription_hint(record, step);
    if (step->phase == PHASE_WAITING && step->role == ROLE_USER)
        return hint_of(record,
                       GROUP(GROUP_USER_TASKS, record->space, step->agent, step->agent == NULL ? step->offer : NULL),
                       step->created, step->number);
    if (step->phase == PHASE_BACKING_OFF && step->kind == STEP_TASK && step->role != ROLE_NONE)
        return hint_of(record, GROUP(GROUP_RESTING_TASKS, record->space, step->name), step->created, step->number);
    if (step->phase == PHASE_RUNNING) {
        const char *letter = step->lease == 0 ? GROUP_AGENT_HOLDS : GROUP_LEASE_HOLDS;
        return hint_of(record, GROUP(letter, record->space, step->agent), step->attempt, step->number);
    }
    if (step->phase == PHASE_STUCK)
        return hint_of(record, incident_group(record, step), step->since, step->number);
    return (Hint){0};
}

static PassState find_pass_state(const Placement *placement, const Step *task)
{
    if (placement->stage != GATE_ADMITTED)
        return placement->stage == GATE_DOUBTED ? PASS_DOUBTED : PASS_KEPT;
    return task != NULL && task->phase == PHASE_QUEUED ? PASS_READY : PASS_RUNNING;
}

/* Of a task or, with NULL, of the run. */
static Hint gate_hint(const Record *record, const Step *task)
{
    const Placement *placement = task != NULL ? &task->placement : &record->run.placement;
    /* Between two runs of a chain its pass must not seem to be free. */
    if (placement->stage == GATE_NONE || placement->stage == GATE_ASIDE ||
        !(record_is_open(record) || record->run.has_continued))
        return (Hint){0};
    int64_t item = gate_item(task != NULL ? task->number : 0, placement->nonce);
    if (placement->stage == GATE_IN_LINE) {
        int64_t priority = CLAMP(placement->priority, -LINE_PRIORITY_MAX, LINE_PRIORITY_MAX);
        return hint_of(record, line_group(record, task), placement->ticket - priority * LINE_PRIORITY_SPAN, item);
    }
    size_t size = strcspn(placement->keys->data, SEPARATOR);
    g_autoptr(Text) key = size == 0 ? NULL : text_new(placement->keys->data, size);
    Text *group = task != NULL ? pass_group(record->space, POLICY_TASK, task->name)
                               : pass_group(record->space, POLICY_WORKFLOW, record->workflow);
    return hint_of(record, group, pass_order(key) + find_pass_state(placement, task), item);
}

static Hint listing_hint(const Record *record)
{
    if (record->kind == RECORD_NOTE && record->run.input != NULL)
        return hint_of(record, GROUP(GROUP_NOTES, record->workflow, record->space), record->run.sequence, 0);
    if (record->kind == RECORD_SCHEDULE)
        return schedule_hint(record);
    if (!record_has_latest_run(record))
        return (Hint){0};
    if (record->kind == RECORD_PAUSE)
        return hint_of(record, record_is_open(record) ? GROUP(GROUP_PAUSED, record->space, record->key) : NULL,
                       record->run.started_at, record->run.ordinal);
    if (record->kind == RECORD_CATALOG)
        return hint_of(record, GROUP(record_is_copy(record) ? GROUP_COPIES : GROUP_CATALOGS, record->space), 0,
                       record->run.ordinal);
    g_autoptr(Text) state = text_from(state_name(record_state(record)));
    const char *letter = record->kind == RECORD_WORKFLOW ? GROUP_WORKFLOW_RUNS : GROUP_TASK_RUNS;
    return hint_of(record, GROUP(letter, record->space, record_workflow(record), record->run.version, state),
                   record->run.started_at, record->run.ordinal);
}

/* It changes with every turn and with nothing else, so the engine offers each turn once. */
static Hint decision_hint(const Record *record)
{
    const Run *run = &record->run;
    if (run->placement.stage == GATE_IN_LINE && record_is_open(record) && !run->paused)
        return hint_of(record, group_in_queue(GROUP_GATED_RUNS, record, record->workflow, run->placement.queue),
                       run->base_time, 0);
    if (!record_wants_decision(record))
        return (Hint){0};
    return hint_of(record, turn_group(record), order_of(record_decision_time(record), run->placement.priority),
                   run->position);
}

static Hint wake_hint(const Record *record)
{
    if (record_wants_delivery(record)) {
        const Step *first = record->pending.head->data;
        return hint_of(record, text_from(GROUP_WAKE), first->since, first->number);
    }
    if (record->run.start_at != 0 && record_is_open(record))
        return hint_of(record, text_from(GROUP_WAKE), record->run.start_at, 0);
    /* Events are held only while no run is open, so there is never both a timer and a held event. */
    const Step *step = tree_first_value(record->timers);
    const Event *event = tree_first_value(record->inbox.events);
    int64_t due = step != NULL ? step_due(step) : event != NULL ? event->held_until : record->expires_at;
    return due == 0 ? (Hint){0} : hint_of(record, text_from(GROUP_WAKE), due, 0);
}

static Hint outbox_hint(const Record *record)
{
    const Entry *message = tree_first_value(record->outbox);
    return message == NULL ? (Hint){0} : hint_of(record, text_from(GROUP_OUTBOX), message->time, message->number);
}

static Hint deadline_hint(const Record *record)
{
    if (record->run.deadline == 0 || !record_is_open(record))
        return (Hint){0};
    return hint_of(record, GROUP(GROUP_DEADLINES, record->space, record_workflow(record)), record->run.deadline,
                   record->run.ordinal);
}

static void replace_hint(Record *record, Hint *stored, Hint wanted)
{
    if (!hint_equal(stored, &wanted)) {
        if (stored->group != NULL)
            write_change_hint(&record->write, stored, false);
        if (wanted.group != NULL)
            write_change_hint(&record->write, &wanted, true);
    }
    text_unref(stored->group);
    *stored = wanted;
}

void record_sync_hints(Record *record)
{
    for (Step *step; (step = queue_take(&record->changed)) != NULL;) {
        step->changed_link.data = NULL;
        replace_hint(record, &step->hint, step_hint(record, step));
        replace_hint(record, &step->gate_hint, gate_hint(record, step));
    }
    for (Token *token; (token = queue_take(&record->tokens.changed)) != NULL;) {
        token->changed_link.data = NULL;
        replace_hint(record, &token->hint, token_hint(record, token));
    }
    /* An earlier run stays listed. */
    if (record->hints[HINT_LISTING].key.item != record->run.ordinal)
        g_clear_pointer(&record->hints[HINT_LISTING].group, text_unref);
    replace_hint(record, &record->hints[HINT_LISTING], listing_hint(record));
    replace_hint(record, &record->hints[HINT_DECISION], decision_hint(record));
    replace_hint(record, &record->hints[HINT_WAKE], wake_hint(record));
    replace_hint(record, &record->hints[HINT_OUTBOX], outbox_hint(record));
    replace_hint(record, &record->hints[HINT_DEADLINE], deadline_hint(record));
    replace_hint(record, &record->hints[HINT_GATE], gate_hint(record, NULL));
}

void record_change_event_hint(Record *record, const char *letter, int64_t time, int64_t event, bool added)
{
    g_autoptr(Text) group = GROUP(letter, record->space);
    Hint hint = hint_of(record, group, time, event);
    write_change_hint(&record->write, &hint, added);
}

void record_change_process_hints(Record *record, const Token *process, bool added)
{
    int64_t item = process_item(record->run.ordinal, process->number);
    if (process->key != NULL)
        record_change_event_hint(record, GROUP_BUSINESS_KEYS, key_route(process->key), item, added);
    if (process->number != ROOT_TOKEN) {
        g_autoptr(Text) group = GROUP(GROUP_CALLED, record->space, process->definition);
        Hint hint = hint_of(record, group, process->since, item);
        write_change_hint(&record->write, &hint, added);
    }
}
