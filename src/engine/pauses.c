/* Which workflows are paused. The set is read before any record is, and then follows commits. */
#include "core/hints.h"
#include "engine/internal.h"

typedef struct {
    Job job;
    Engine *engine;
    GArray *groups;
} PausesRead;

static void run_read(Job *job, Store *store)
{
    store->ops->count_groups(store, GROUP_PAUSED SEPARATOR, ((PausesRead *)job)->groups, &job->error);
}

static void read_pauses(void *engine);

static void finish_read(Job *job)
{
    PausesRead *read = (PausesRead *)job;
    Engine *engine = read->engine;
    if (job->error == NULL)
        g_hash_table_remove_all(engine->paused);
    for (guint i = 0; i < read->groups->len; i++)
        pauses_note(engine, g_array_index(read->groups, GroupCount, i).group, true);
    engine->knows_pauses = job->error == NULL;
    if (job->error != NULL && !engine->is_stopping)
        engine_after(engine, RECOVERY_PAUSE, read_pauses, engine);
    g_clear_error(&job->error);
    g_array_unref(read->groups);
    g_free(read);
}

static void read_pauses(void *engine)
{
    PausesRead *read = g_new(PausesRead, 1);
    *read = (PausesRead){{.run = run_read, .done = finish_read}, engine, group_counts_new()};
    engine_run(engine, &read->job);
}

void pauses_read_again(Engine *engine)
{
    read_pauses(engine);
}

void pauses_init(Engine *engine)
{
    engine->paused = text_table_new(NULL);
    read_pauses(engine);
}

void pauses_note(Engine *engine, Text *group, bool is_paused)
{
    if (is_paused)
        g_hash_table_add(engine->paused, text_ref(group));
    else
        g_hash_table_remove(engine->paused, group);
}

bool engine_is_paused(const Engine *engine, const Text *space, const Text *workflow)
{
    if (g_hash_table_size(engine->paused) == 0)
        return false;
    g_autoptr(Text) group = GROUP(GROUP_PAUSED, space, workflow);
    return g_hash_table_contains(engine->paused, group);
}
