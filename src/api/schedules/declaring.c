/* What an agent's code declares: first its schedules are set, and then those that its jobs no longer have are retired.
 */
#include "api/schedules/internal.h"
#include "core/hints.h"
#include "engine/queries.h"

#define DECLARED_SCHEDULES_MAX 10000

typedef struct {
    Job job;
    Engine *engine;
    Text *space;
    GHashTable *declarers;
    GHashTable *declared; /* The addresses of its schedules. */
    GPtrArray *requests;
    size_t unanswered;
    bool has_looked;
    GArray *hints;
    void (*answer)(void *context, const ScheduleAnswer *answer);
    void *context;
} Declaring;

typedef struct {
    Request request;
    Declaring *declaring;
} Part;

static void part_free(void *part)
{
    request_clear(part);
    g_free(part);
}

static void declaring_free(Declaring *declaring)
{
    g_clear_error(&declaring->job.error);
    text_unref(declaring->space);
    g_hash_table_unref(declaring->declarers);
    g_hash_table_unref(declaring->declared);
    g_ptr_array_unref(declaring->requests);
    g_clear_pointer(&declaring->hints, g_array_unref);
    g_free(declaring);
}

static void go_on(Declaring *declaring)
{
    if (declaring->unanswered > 0)
        return;
    if (declaring->job.error == NULL && !declaring->has_looked) {
        declaring->has_looked = true;
        engine_run(declaring->engine, &declaring->job);
        return;
    }
    declaring->answer(declaring->context, &(ScheduleAnswer){.error = declaring->job.error});
    declaring_free(declaring);
}

static void finish_part(Request *request)
{
    Declaring *declaring = ((Part *)request)->declaring;
    if (request->verdict.error != NULL && declaring->job.error == NULL) {
        declaring->job.error = g_steal_pointer(&request->verdict.error);
        if (request->command.key != NULL)
            g_prefix_error(&declaring->job.error, "the schedule %s: ", request->command.key->data);
    }
    declaring->unanswered--;
    go_on(declaring);
}

static Request *add_part(Declaring *declaring)
{
    Part *part = g_new(Part, 1);
    *part = (Part){{.command.space = text_ref(declaring->space), .may_repeat = true, .done = finish_part}, declaring};
    g_ptr_array_add(declaring->requests, part);
    return &part->request;
}

static void submit_parts(Declaring *declaring, guint first)
{
    declaring->unanswered = declaring->requests->len - first;
    for (guint i = first; i < declaring->requests->len; i++)
        engine_submit(declaring->engine, declaring->requests->pdata[i]);
    go_on(declaring);
}

static void find_earlier(Job *job, Store *store)
{
    Declaring *declaring = (Declaring *)job;
    g_autoptr(GArray) groups = query_letters(store, GROUP_SCHEDULES, declaring->space, &job->error);
    for (guint i = array_size(groups); i-- > 0;) {
        g_autoptr(Text) declarer = group_name(g_array_index(groups, GroupCount, i).group, 1);
        if (declarer == NULL || !g_hash_table_contains(declaring->declarers, declarer))
            g_array_remove_index_fast(groups, i);
    }
    HintScan scan = {.after = HINT_KEY_FIRST, .until = HINT_KEY_LAST, .limit = INT32_MAX};
    declaring->hints = groups == NULL ? NULL : query_hints_of_each(store, groups, &scan, &job->error);
}

static void retire_others(Job *job)
{
    Declaring *declaring = (Declaring *)job;
    guint first = declaring->requests->len;
    for (guint i = 0; i < array_size(declaring->hints); i++) {
        const Hint *hint = &g_array_index(declaring->hints, Hint, i);
        if (g_hash_table_contains(declaring->declared, &hint->key.address))
            continue;
        Command *command = &add_part(declaring)->command;
        command->target.address = hint->key.address;
        schedule_change_attach(command, SCHEDULE_RETIRE)->declarer = group_name(hint->group, 1);
    }
    submit_parts(declaring, first);
}

static const json_t *read_array(const Body *body, const char *name)
{
    const json_t *array = body_json(body, name);
    if (array == NULL || (json_is_array(array) && json_array_size(array) <= DECLARED_SCHEDULES_MAX))
        return array;
    fail(body->error, PAWL_ERROR_INVALID, "the field \"%s\" must be an array of at most %d", name,
         DECLARED_SCHEDULES_MAX);
    return NULL;
}

static void read_jobs(Declaring *declaring, const Body *body, const char *name, RecordKind kind)
{
    const json_t *jobs = read_array(body, name);
    for (size_t i = 0; i < json_array_size(jobs) && *body->error == NULL; i++) {
        g_autoptr(Text) job = text_from(json_string_value(json_array_get(jobs, i)));
        if (job == NULL)
            fail(body->error, PAWL_ERROR_INVALID, "the field \"%s\" must be an array of names", name);
        else
            g_hash_table_add(declaring->declarers, schedule_declarer(kind, job));
    }
}

static void read_schedule(Declaring *declaring, Fragment text, GError **error)
{
    g_auto(Body) body = {0};
    if (!body_parse(&body, text.text, text.size, SCHEDULE_FIELDS, error))
        return;
    Command *command = &add_part(declaring)->command;
    read_spec(&body, NULL, SCHEDULE_DECLARE, command);
    if (*error == NULL && !g_hash_table_add(declaring->declared, &command->target.address))
        fail(error, PAWL_ERROR_INVALID, "name: \"%s\" is declared twice", command->key->data);
}

static void read_schedules(Declaring *declaring, const Body *body)
{
    g_autoptr(Text) text = read_array(body, "schedules") == NULL ? NULL : body_value(body, "schedules");
    size_t index = 0;
    for (FragmentWalk walk = fragment_walk((Fragment){text_string(text), text_size(text)});
         *body->error == NULL && fragment_next(&walk); index++) {
        read_schedule(declaring, walk.value, body->error);
        g_prefix_error(body->error, "schedules[%zu]: ", index);
    }
}

void schedules_declare(const ScheduleQuestion *question)
{
    Declaring *declaring = g_new(Declaring, 1);
    *declaring = (Declaring){
        .job = {.run = find_earlier, .done = retire_others},
        .engine = question->engine,
        .space = text_ref(question->space),
        .declarers = text_table_new(NULL),
        .declared = address_table_new(NULL),
        .requests = g_ptr_array_new_with_free_func(part_free),
        .answer = question->answer,
        .context = question->context,
    };
    read_jobs(declaring, question->body, "workflows", RECORD_WORKFLOW);
    read_jobs(declaring, question->body, "tasks", RECORD_TASK);
    read_schedules(declaring, question->body);
    if (*question->body->error != NULL)
        declaring_free(declaring);
    else
        submit_parts(declaring, 0);
}
