/* The request `steps`: a history, folded into one row for each step. */
#include "api/connection/session.h"
#include "engine/queries.h"

typedef struct {
    int64_t number;
    Entry *command;
    Entry *ending; /* The entry that gave its outcome, if any has. */
    const char *state;
    int64_t attempts;
    int64_t ended_at;
    Text *instance;
    GPtrArray *errors;
} Row;

typedef struct {
    Job job;
    Call *call;
    GTree *rows;
} Folding;

typedef struct {
    Call call;
    GString *rows;
} StepsCall;

static void row_free(void *data)
{
    Row *row = data;
    entry_free(row->command);
    g_clear_pointer(&row->ending, entry_free);
    text_unref(row->instance);
    g_ptr_array_unref(row->errors);
    g_free(row);
}

static void end_row(Row *row, const char *state, int64_t time)
{
    if (row == NULL || row->ended_at != 0)
        return;
    row->state = state;
    row->ended_at = time;
}

static void add_row(Folding *folding, const Entry *entry)
{
    Row *row = g_new(Row, 1);
    *row = (Row){entry->step, entry_copy(entry), .state = "open",
                 .errors = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref)};
    if (entry->type != ENTRY_TASK_SCHEDULED && entry->type != ENTRY_WAIT_STARTED &&
        entry->type != ENTRY_CHILD_REQUESTED)
        end_row(row, "completed", entry->time);
    numbered_insert(&folding->rows, &row->number, row, row_free);
}

static void follow(Row *row, const Entry *entry)
{
    OutcomeStatus outcome = entry_outcome(entry);
    if (entry->instance != NULL)
        text_set(&row->instance, entry->instance);
    if (entry->type == ENTRY_TASK_STARTED) {
        row->attempts++;
    } else if (entry->type == ENTRY_TASK_FAILED || entry->type == ENTRY_TASK_TIMED_OUT) {
        const Text *message = entry->incident.message;
        g_ptr_array_add(row->errors, text_from(message != NULL ? message->data : "The attempt timed out."));
    } else if (entry->type == ENTRY_INCIDENT_RAISED || entry->type == ENTRY_INCIDENT_RETRIED) {
        row->state = row->ended_at != 0 ? row->state : entry->type == ENTRY_INCIDENT_RAISED ? "stuck" : "open";
    } else if (entry->type == ENTRY_STEP_INTERRUPTED) {
        end_row(row, "cancelled", entry->time);
    } else if (outcome != OUTCOME_NONE && row->ended_at == 0) {
        row->ending = entry_copy(entry);
        end_row(row,
                outcome == OUTCOME_VALUE   ? "completed"
                : outcome == OUTCOME_ERROR ? "failed"
                                           : outcome_status_name(outcome),
                entry->time);
    }
}

static Row *find_row(const Folding *folding, int64_t step)
{
    return folding->rows == NULL ? NULL : g_tree_lookup(folding->rows, &step);
}

static bool is_step(const Entry *entry)
{
    const EntryTraits *traits = &ENTRY_TRAITS[entry->type];
    return (traits->command != NULL && traits->is_message) || entry->type == ENTRY_TASK_SCHEDULED ||
           entry->type == ENTRY_WAIT_STARTED;
}

static bool fold(HistoryWalk *walk, const Entry *entry)
{
    Folding *folding = walk->context;
    Row *row = find_row(folding, entry->step);
    if (entry->type == ENTRY_STEP_CANCELLED)
        end_row(find_row(folding, entry->number), "cancelled", entry->time);
    else if (row != NULL && entry->type != ENTRY_PARENT_NOTIFIED)
        follow(row, entry);
    else if (is_step(entry))
        add_row(folding, entry);
    return true;
}

static GString *member(GString *out, const char *name)
{
    pack_string(out, name);
    return out;
}

static void pack_row(GString *out, const Row *row)
{
    const Entry *command = row->command;
    const Entry *ending = row->ending;
    bool is_wait = command->type == ENTRY_WAIT_STARTED;
    g_auto(GStrv) events = g_strsplit(command->events != NULL ? command->events->data : "", SEPARATOR, -1);
    pack_map(out, 15);
    pack_int(member(out, "step"), row->number);
    pack_string(member(out, "kind"), ENTRY_TRAITS[command->type].command);
    pack_text(member(out, "name"), command->name);
    pack_text(member(out, "key"), command->key);
    pack_text(member(out, "element"), command->element);
    pack_text(member(out, "instance"), row->instance);
    pack_text(member(out, "input"), is_wait ? NULL : command->value);
    pack_string(member(out, "state"), row->state);
    pack_text(member(out, "result"), ending != NULL ? ending->value : NULL);
    pack_text(member(out, "event"), ending != NULL && entry_outcome(ending) == OUTCOME_EVENT ? ending->name : NULL);
    pack_array(member(out, "events"), g_strv_length(events));
    for (char **event = events; *event != NULL; event++)
        pack_string(out, *event);
    pack_int(member(out, "attempts"), row->attempts);
    pack_array(member(out, "errors"), row->errors->len);
    for (guint i = 0; i < row->errors->len; i++)
        pack_text(out, row->errors->pdata[i]);
    pack_int(member(out, "startedAt"), command->time);
    if (row->ended_at != 0)
        pack_int(member(out, "endedAt"), row->ended_at);
    else
        pack_nil(member(out, "endedAt"));
}

static void read_steps(Job *job, Store *store)
{
    Folding *folding = (Folding *)job;
    const Command *command = &folding->call->request.command;
    GString *out = ((StepsCall *)folding->call)->rows;
    g_autoptr(Record) run = query_run(store, command->space, &command->target, &job->error);
    if (run == NULL || !query_run_history(store, run, &(HistoryWalk){.visit = fold, .context = folding}, &job->error))
        return;
    pack_array(out, tree_size(folding->rows));
    FOR_EACH_NODE (node, folding->rows) {
        /* The end of a run closes its steps with no entry for each. */
        if (!record_is_open(run))
            end_row(g_tree_node_value(node), "cancelled", run->run.finished_at);
        pack_row(out, g_tree_node_value(node));
    }
}

static void finish_steps(Job *job)
{
    g_autofree Folding *folding = (Folding *)job;
    g_clear_pointer(&folding->rows, g_tree_unref);
    folding->call->request.verdict.error = job->error;
    finish_read(folding->call, 0);
}

static void answer_steps(Call *call, GString *out)
{
    const GString *rows = ((StepsCall *)call)->rows;
    g_string_append_len(out, rows->str, (gssize)rows->len);
}

static void clear_steps(Call *call)
{
    g_string_free(((StepsCall *)call)->rows, TRUE);
}

void handle_steps(Session *session, int64_t number, Fields *fields)
{
    InstanceId id = fields_id(fields);
    if (!fields_are_sound(fields))
        return;
    StepsCall *steps = call_new(session, number, COMMAND_READ, sizeof *steps);
    steps->rows = g_string_new(NULL);
    steps->call.request.command.target = id;
    steps->call.answer = answer_steps;
    steps->call.clear = clear_steps;
    call_begin(&steps->call, 0);
    Folding folding = {{.run = read_steps, .done = finish_steps}, &steps->call, NULL};
    engine_run(session->engine, g_memdup2(&folding, sizeof folding));
}
