/* The entries are applied to a record of its own, so that tokens and executions are just what they were at the time. */
#include "bpmn/history/history.h"

#include "bpmn/flow/scopes.h"
#include "bpmn/history/whereabouts.h"
#include "core/apply.h"

struct Fold {
    const Catalog *catalog;
    Record *record;
    /* What is open, by the number of its token or its step. */
    GHashTable *processes;
    GHashTable *activities;
    GHashTable *tasks;
    GHashTable *incidents; /* The latest of each step, open or not. */
    GTree *variables;
    const HistoricProcess *starting; /* It has not entered an activity yet. */
};

static void *find(GHashTable *table, int64_t number)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(number));
}

static void *keep(GPtrArray *rows, GHashTable *table, int64_t number, const void *row, size_t size)
{
    void *kept = g_memdup2(row, size);
    g_ptr_array_add(rows, kept);
    g_hash_table_insert(table, GINT_TO_POINTER(number), kept);
    return kept;
}

static HistoricPlace place_of(const Fold *fold, const Token *token)
{
    return (HistoricPlace){find(fold->processes, token->process), find(fold->activities, token->number),
                           token_execution(fold->catalog, fold->record, token)};
}

/* Migration and forks change what is open, so each is brought up to date as it ends, and at the finish. In a
 * damaged history its token may have gone by then. */
static void update_process(const Fold *fold, HistoricProcess *process)
{
    const Token *token = record_token(fold->record, process->token);
    if (token == NULL)
        return;
    text_set(&process->definition, token->definition);
    text_set(&process->key, token->key);
}

static void update_activity(const Fold *fold, HistoricActivity *activity)
{
    const Token *token = record_token(fold->record, activity->token);
    if (token == NULL)
        return;
    text_set(&activity->element, token->element);
    activity->node = token_node(fold->catalog, token);
    activity->execution = token_execution(fold->catalog, fold->record, token);
    activity->parent = find(fold->activities, token_container(fold->catalog, fold->record, token)->number);
}

static void update_task(const Fold *fold, HistoricTask *task)
{
    const Step *step = record_step(fold->record, task->step);
    const Token *token = step == NULL ? NULL : record_token(fold->record, step->token);
    if (token == NULL)
        return;
    task->place = place_of(fold, token);
    text_set(&task->element, token->element);
    text_set(&task->detail, step->detail);
    text_set(&task->assignee, step->agent);
}

static void start_process(History *history, const Token *token, const Entry *entry)
{
    Fold *fold = history->fold;
    HistoricActivity *call = find(fold->activities, token->parent);
    HistoricProcess process = {.token = token->number,
                               .call = call,
                               .definition = text_ref(token->definition),
                               .start_element = text_ref(entry->element),
                               .start = entry->time};
    fold->starting = keep(history->processes, fold->processes, token->number, &process, sizeof process);
    if (call != NULL)
        call->called = fold->starting;
}

static void end_process(Fold *fold, HistoricProcess *process, ProcessEnd ending, const Entry *entry)
{
    update_process(fold, process);
    process->end = entry->time;
    process->ending = ending;
    process->reason = text_ref(entry->incident.message);
}

static void start_activity(History *history, const Token *token, int64_t time)
{
    Fold *fold = history->fold;
    const Node *node = token_node(fold->catalog, token);
    /* To Camunda a link is only a piece of sequence flow. */
    if (node != NULL && node->event.kind == EVENT_LINK)
        return;
    HistoricActivity activity = {.process = find(fold->processes, token->process),
                                 .token = token->number,
                                 .visit = token->visit,
                                 .element = text_ref(token->element),
                                 .start = time};
    keep(history->activities, fold->activities, token->number, &activity, sizeof activity);
    fold->starting = NULL;
}

static void end_activity(Fold *fold, HistoricActivity *activity, ActivityEnd ending, int64_t time)
{
    update_activity(fold, activity);
    activity->end = time;
    activity->ending = ending;
}

static void start_task(History *history, const Step *step, const Token *token, int64_t time)
{
    Fold *fold = history->fold;
    HistoricTask first = {.place = place_of(fold, token), .step = step->number, .start = time};
    const HistoricTask *task = keep(history->tasks, fold->tasks, step->number, &first, sizeof first);
    HistoricActivity *activity = find(fold->activities, token->number);
    if (activity != NULL)
        activity->task = task;
}

static void start_incident(History *history, const Step *step, const Token *token, int64_t time)
{
    Fold *fold = history->fold;
    HistoricIncident *earlier = find(fold->incidents, step->number);
    if (earlier != NULL) {
        earlier->successor = history->incidents->len + 1;
        earlier->is_resolved |= earlier->end == 0;
        earlier->end = earlier->end == 0 ? time : earlier->end;
    }
    HistoricIncident incident = {
        .place = place_of(fold, token),
        .step = step->number,
        .element = text_ref(step_element(fold->record, step)),
        .message = text_ref(step->incident.message),
        .job_definition = step_job_definition(fold->catalog, fold->record, step),
        .is_external = step_is_external(step),
        .start = time,
    };
    keep(history->incidents, fold->incidents, step->number, &incident, sizeof incident);
}

static void follow_step(History *history, int64_t number, const Entry *entry)
{
    Fold *fold = history->fold;
    const Step *step = record_step(fold->record, number);
    const Token *token = step == NULL ? NULL : record_token(fold->record, step->token);
    HistoricTask *task = find(fold->tasks, number);
    HistoricIncident *incident = find(fold->incidents, number);
    if (incident != NULL && incident->end == 0 && (step == NULL || step->phase != PHASE_STUCK)) {
        incident->end = entry->time;
        incident->is_resolved = step != NULL;
    }
    if (task != NULL && (step == NULL || step->outcome != OUTCOME_NONE)) {
        task->end = entry->time;
        task->is_completed = step != NULL && step->outcome == OUTCOME_VALUE;
        g_hash_table_remove(fold->tasks, GINT_TO_POINTER(number));
    }
    if (token != NULL && entry->type == ENTRY_WAIT_STARTED && step->role == ROLE_USER)
        start_task(history, step, token, entry->time);
    if (token != NULL && entry->type == ENTRY_INCIDENT_RAISED && step->role != ROLE_NONE)
        start_incident(history, step, token, entry->time);
}

static HistoricVariable *start_variable(History *history, const Entry *entry)
{
    Fold *fold = history->fold;
    const Token *token = record_token(fold->record, entry->token);
    if (token == NULL || token->kind == TOKEN_COMPENSABLE)
        return NULL;
    HistoricVariable *variable = g_new(HistoricVariable, 1);
    *variable = (HistoricVariable){
        .place = place_of(fold, token), .scope = entry->number, .name = text_ref(entry->name), .start = entry->time};
    if (token->kind == TOKEN_PATH && entry->number == token->number) {
        variable->place.execution = path_execution(fold->catalog, fold->record, token);
        variable->place.activity = find(fold->activities, token_container(fold->catalog, fold->record, token)->number);
    }
    g_ptr_array_add(history->variables, variable);
    g_tree_insert(fold->variables, variable, variable);
    return variable;
}

static void set_variable(History *history, const Entry *entry)
{
    HistoricVariable *variable =
        g_tree_lookup(history->fold->variables, &(HistoricVariable){.scope = entry->number, .name = entry->name});
    if (variable == NULL && entry->detail != NULL && !is_internal_name(entry->name))
        variable = start_variable(history, entry);
    if (variable == NULL)
        return;
    variable->is_deleted = entry->detail == NULL;
    if (variable->is_deleted)
        return;
    text_set(&variable->value, entry->detail);
    HistoricUpdate update = {variable, text_ref(entry->detail), entry->time, variable->revisions++,
                             variable->place.process == history->fold->starting};
    g_ptr_array_add(history->updates, g_memdup2(&update, sizeof update));
}

static void end_all(History *history, const Entry *entry)
{
    Fold *fold = history->fold;
    GHashTableIter open;
    HistoricTask *task;
    for (g_hash_table_iter_init(&open, fold->tasks); g_hash_table_iter_next(&open, NULL, (void **)&task);) {
        update_task(fold, task);
        task->end = entry->time;
    }
    HistoricIncident *incident;
    for (g_hash_table_iter_init(&open, fold->incidents); g_hash_table_iter_next(&open, NULL, (void **)&incident);)
        incident->end = incident->end == 0 ? entry->time : incident->end;
    HistoricActivity *activity;
    for (g_hash_table_iter_init(&open, fold->activities); g_hash_table_iter_next(&open, NULL, (void **)&activity);)
        end_activity(fold, activity, ACTIVITY_CANCELLED, entry->time);
    HistoricProcess *process;
    for (g_hash_table_iter_init(&open, fold->processes); g_hash_table_iter_next(&open, NULL, (void **)&process);)
        end_process(fold, process,
                    entry->type == ENTRY_KILLED || entry->type == ENTRY_CANCELLED ? PROCESS_DELETED
                                                                                  : PROCESS_INTERRUPTED,
                    entry);
    g_hash_table_remove_all(fold->tasks);
    g_hash_table_remove_all(fold->activities);
    g_hash_table_remove_all(fold->processes);
}

/* Ends what the entry is about to take out of the record. */
static void end_before(History *history, const Entry *entry)
{
    Fold *fold = history->fold;
    HistoricActivity *activity = find(fold->activities, entry->token);
    HistoricProcess *process = find(fold->processes, entry->token);
    bool has_left = entry->type == ENTRY_ACTIVITY_LEFT;
    if (activity != NULL && (has_left || entry->type == ENTRY_ACTIVITY_ENTERED || entry->type == ENTRY_TOKEN_ENDED)) {
        end_activity(fold, activity, has_left ? (ActivityEnd)entry->status : ACTIVITY_CANCELLED, entry->time);
        g_hash_table_remove(fold->activities, GINT_TO_POINTER(entry->token));
    } else if (process != NULL && entry->type == ENTRY_PROCESS_ENDED) {
        end_process(fold, process, (ProcessEnd)entry->status, entry);
        g_hash_table_remove(fold->processes, GINT_TO_POINTER(entry->token));
    } else if (entry->type == ENTRY_COMPLETED || entry->type == ENTRY_FAILED || entry->type == ENTRY_KILLED ||
               entry->type == ENTRY_CANCELLED) {
        end_all(history, entry);
    }
}

void history_add(History *history, const Entry *entry)
{
    Fold *fold = history->fold;
    int64_t step = entry->type == ENTRY_STEP_CANCELLED ? entry->number : entry->step;
    HistoricTask *task = find(fold->tasks, step);
    if (task != NULL)
        update_task(fold, task);
    end_before(history, entry);
    if (!record_apply(fold->record, entry))
        return;
    if (entry->type == ENTRY_PROCESS_STARTED)
        start_process(history, record_token(fold->record, entry->token), entry);
    else if (entry->type == ENTRY_ACTIVITY_ENTERED)
        start_activity(history, record_token(fold->record, entry->token), entry->time);
    else if (entry->type == ENTRY_VARIABLE_SET)
        set_variable(history, entry);
    else if (step != 0)
        follow_step(history, step, entry);
}

void history_finish(History *history)
{
    const Fold *fold = history->fold;
    GHashTableIter open;
    void *row;
    for (g_hash_table_iter_init(&open, fold->processes); g_hash_table_iter_next(&open, NULL, &row);)
        update_process(fold, row);
    for (g_hash_table_iter_init(&open, fold->activities); g_hash_table_iter_next(&open, NULL, &row);)
        update_activity(fold, row);
    for (g_hash_table_iter_init(&open, fold->tasks); g_hash_table_iter_next(&open, NULL, &row);)
        update_task(fold, row);
    history->is_paused = fold->record->run.paused != 0;
}

static void free_process(void *row)
{
    HistoricProcess *process = row;
    text_unref(process->definition);
    text_unref(process->key);
    text_unref(process->start_element);
    text_unref(process->reason);
    g_free(process);
}

static void free_activity(void *row)
{
    text_unref(((HistoricActivity *)row)->element);
    g_free(row);
}

static void free_task(void *row)
{
    HistoricTask *task = row;
    text_unref(task->element);
    text_unref(task->detail);
    text_unref(task->assignee);
    g_free(task);
}

static void free_variable(void *row)
{
    HistoricVariable *variable = row;
    text_unref(variable->name);
    text_unref(variable->value);
    g_free(variable);
}

static void free_update(void *row)
{
    text_unref(((HistoricUpdate *)row)->value);
    g_free(row);
}

static void free_incident(void *row)
{
    HistoricIncident *incident = row;
    text_unref(incident->element);
    text_unref(incident->message);
    text_unref(incident->job_definition);
    g_free(incident);
}

static int compare_variables(gconstpointer left, gconstpointer right)
{
    const HistoricVariable *a = left;
    const HistoricVariable *b = right;
    return a->scope != b->scope ? COMPARE(a->scope, b->scope) : text_compare(a->name, b->name);
}

History *history_new(const Catalog *catalog)
{
    Fold fold = {
        .catalog = catalog,
        .record = record_new(&(Address){{0}}),
        .processes = g_hash_table_new(NULL, NULL),
        .activities = g_hash_table_new(NULL, NULL),
        .tasks = g_hash_table_new(NULL, NULL),
        .incidents = g_hash_table_new(NULL, NULL),
        .variables = g_tree_new(compare_variables),
    };
    History history = {
        .processes = g_ptr_array_new_with_free_func(free_process),
        .activities = g_ptr_array_new_with_free_func(free_activity),
        .tasks = g_ptr_array_new_with_free_func(free_task),
        .variables = g_ptr_array_new_with_free_func(free_variable),
        .updates = g_ptr_array_new_with_free_func(free_update),
        .incidents = g_ptr_array_new_with_free_func(free_incident),
        .fold = g_memdup2(&fold, sizeof fold),
    };
    return g_memdup2(&history, sizeof history);
}

void history_free(History *history)
{
    Fold *fold = history->fold;
    record_free(fold->record);
    g_hash_table_unref(fold->processes);
    g_hash_table_unref(fold->activities);
    g_hash_table_unref(fold->tasks);
    g_hash_table_unref(fold->incidents);
    g_tree_unref(fold->variables);
    g_free(fold);
    g_ptr_array_unref(history->processes);
    g_ptr_array_unref(history->activities);
    g_ptr_array_unref(history->tasks);
    g_ptr_array_unref(history->variables);
    g_ptr_array_unref(history->updates);
    g_ptr_array_unref(history->incidents);
    g_free(history);
}
