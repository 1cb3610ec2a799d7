#include "core/soundness.h"

#include "core/tokens.h"

/* Far past any time or count, and still safe to add up. */
#define NUMBER_MAX ((int64_t)1 << 60U)

#define ARE_TAME(...) are_tame((const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
#define ARE_INLINE(...)                                                                                                \
    are_inline((const Text *[]){__VA_ARGS__}, sizeof((const Text *[]){__VA_ARGS__}) / sizeof(void *))

static bool are_tame(const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < -NUMBER_MAX || numbers[i] > NUMBER_MAX)
            return false;
    }
    return true;
}

/* Names are needed before any chunk has been read. */
static bool are_inline(const Text *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (names[i] != NULL && names[i]->data == NULL)
            return false;
    }
    return true;
}

static bool is_up_to(int64_t number, int64_t last)
{
    return number >= 0 && number <= last;
}

static bool options_are_sound(const TaskOptions *options)
{
    return ARE_TAME(options->attempts, options->timeout, options->delay, options->max_delay) && options->factor >= 0 &&
           options->jitter >= 0 && options->jitter <= 1;
}

static bool placement_is_sound(const Placement *placement)
{
    return is_up_to(placement->stage, GATE_KEPT) && ARE_TAME(placement->ticket) &&
           ARE_INLINE(placement->queue, placement->keys) &&
           (placement->stage < GATE_ADMITTED || placement->keys != NULL);
}

/* Its `number` is a digest, or a count that is never added to, in all others. */
static bool adds_to_number(const Entry *entry)
{
    return entry->type == ENTRY_TASK_STARTED || entry->type == ENTRY_TASK_RENEWED ||
           (entry->type >= ENTRY_PROCESS_STARTED && entry->type <= ENTRY_KEY_CHANGED);
}

bool entry_is_sound(const Entry *entry)
{
    return entry->type >= ENTRY_CREATED && entry->type < ENTRY_TYPES &&
           ARE_TAME(entry->time, entry->step, entry->attempt, entry->event, entry->until, entry->ordinal, entry->from,
                    entry->token, entry->start_at, adds_to_number(entry) ? entry->number : 0) &&
           options_are_sound(&entry->options) &&
           (ENTRY_TRAITS[entry->type].is_message ||
            ARE_INLINE(entry->space, entry->name, entry->key, entry->target, entry->events, entry->definition));
}

bool step_is_sound(const Step *step)
{
    bool is_timer = step->kind == STEP_WAIT && step->phase == PHASE_WAITING;
    bool can_time_out = step_due(step) != 0 && step->phase != PHASE_BACKING_OFF && !is_timer;
    bool needs_name = can_time_out || (step->kind == STEP_TASK && step->outcome == OUTCOME_NONE);
    return (!needs_name || step->name != NULL) && is_up_to(step->kind, STEP_UPDATE) &&
           is_up_to(step->phase, PHASE_DONE) && is_up_to(step->role, ROLE_FAULT) &&
           is_up_to(step->outcome, OUTCOME_CANCELLED) &&
           ARE_TAME(step->number, step->since, step->until, step->attempt, step->failures, step->losses, step->lease,
                    step->lease_until, step->event, step->created, step->token) &&
           options_are_sound(&step->options) && placement_is_sound(&step->placement) && ARE_INLINE(step->events);
}

bool event_is_sound(const Event *event)
{
    return event->name != NULL && ARE_INLINE(event->name) && ARE_TAME(event->number, event->time, event->held_until);
}

bool gap_is_sound(const Gap *gap)
{
    return ARE_TAME(gap->first, gap->last);
}

bool head_is_sound(const Record *record)
{
    const Run *run = &record->run;
    return is_up_to(record->kind, RECORD_SCHEDULE) && is_up_to(run->end, STATES - 1) &&
           is_up_to(run->ordinal, NUMBER_MAX) && placement_is_sound(&run->placement) &&
           ARE_TAME(record->last_event, record->last_message, record->first_ordinal, record->removals,
                    record->undeliverables, record->expires_at, run->started_at, run->finished_at, run->position,
                    run->last_step, run->base_time, run->retried_at, run->pages, run->last_token, run->start_at) &&
           ARE_INLINE(record->space, record->workflow, run->version, run->process_key);
}

/* Each parent is there, and none is its own ancestor. */
static bool tokens_form_trees(const Record *record)
{
    g_autoptr(GPtrArray) reached = g_ptr_array_sized_new((guint)tree_size(record->tokens.all) + 1);
    g_ptr_array_add(reached, &(Token){0});
    for (guint i = 0; i < reached->len; i++) {
        const Token *parent = reached->pdata[i];
        for (int is_compensable = 0; is_compensable < 2; is_compensable++) {
            for (Token *child = record_child(record, parent->number, is_compensable, 0); child != NULL;
                 child = record_child(record, parent->number, is_compensable, child->number))
                g_ptr_array_add(reached, child);
        }
    }
    return reached->len == (guint)tree_size(record->tokens.all) + 1;
}

static bool token_is_sound(const Record *record, const Token *token)
{
    const Token *parent = record_token(record, token->parent);
    bool is_process = token->kind == TOKEN_PROCESS;
    return is_up_to(token->kind, TOKEN_COMPENSABLE) && token->definition != NULL &&
           ARE_INLINE(token->definition, token->element, token->key) &&
           ARE_TAME(token->number, token->visit, token->since) &&
           (is_process ? token->process == token->number : parent != NULL && token->process == parent->process);
}

bool record_is_sound(const Record *record)
{
    FOR_EACH_NODE (node, record->steps) {
        const Step *step = g_tree_node_value(node);
        bool is_deadlock = step->kind == STEP_CODE && step->phase == PHASE_STUCK;
        bool lacks_token = record->run.definition != NULL && !is_deadlock && record_token(record, step->token) == NULL;
        if (lacks_token || !step_is_sound(step) ||
            !ARE_INLINE(step->name, step->agent, step->element, step->offer, step->incident.kind,
                        step->incident.signature))
            return false;
    }
    FOR_EACH_NODE (node, record->tokens.all) {
        if (!token_is_sound(record, g_tree_node_value(node)))
            return false;
    }
    bool needs_root = record->run.definition != NULL && record_is_open(record) && tree_size(record->steps) == 0;
    return head_is_sound(record) && (!needs_root || record_token(record, ROOT_TOKEN) != NULL) &&
           (record->tokens.all == NULL || tokens_form_trees(record));
}
