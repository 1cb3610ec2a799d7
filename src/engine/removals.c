#include "engine/removals.h"

#include "base/error.h"
#include "core/hints.h"
#include "engine/queries.h"

typedef struct {
    Job count;
    Request request;
    Engine *engine;
    Text *space;
    GPtrArray *definitions;
    SweepDone done;
    void *data;
} Removal;

static void finish(void *data, const GError *error)
{
    Removal *removal = data;
    removal->done(removal->data, error);
    request_clear(&removal->request);
    text_unref(removal->space);
    g_ptr_array_unref(removal->definitions);
    g_free(removal);
}

/* An instance that has begun meanwhile has no model any more, and could never go on. */
static void delete_latecomers(Request *request)
{
    Removal *removal = (Removal *)(void *)((char *)request - offsetof(Removal, request));
    SweepPlan plan = {COMMAND_ACT, ACTION_DELETE, .skips_listeners = true, .skips_mappings = true};
    if (request->verdict.error != NULL)
        finish(removal, request->verdict.error);
    else
        sweep_instances(removal->engine, removal->space, removal->definitions, &plan, finish, removal);
}

static void change_catalog(void *data, const GError *error)
{
    Removal *removal = data;
    if (error != NULL)
        finish(removal, error);
    else
        engine_submit(removal->engine, &removal->request);
}

static void count_instances(Job *job, Store *store)
{
    const Removal *removal = (Removal *)job;
    for (guint i = 0; i < removal->definitions->len && job->error == NULL; i++) {
        const Text *id = removal->definitions->pdata[i];
        g_autoptr(Text) processes = GROUP(GROUP_TOKENS, removal->space, id, NULL);
        g_autoptr(GArray) groups = group_counts_new();
        store->ops->count_groups(store, processes->data, groups, &job->error);
        const GroupCount *first = groups->len == 0 ? NULL : &g_array_index(groups, GroupCount, 0);
        if (job->error == NULL && first != NULL && text_equal(first->group, processes))
            fail(&job->error, PAWL_ERROR_IN_USE,
                 "Deletion of process definition without cascading failed: %s has running instances (%" PRId64
                 "). With cascade=true they are deleted too",
                 id->data, first->count);
    }
}

static void finish_count(Job *job)
{
    g_autoptr(GError) error = job->error;
    change_catalog(job, error);
}

void engine_remove(Engine *engine, Text *space, const RemovalPlan *plan, SweepDone done, void *data)
{
    Removal *removal = g_new(Removal, 1);
    *removal = (Removal){
        .count = {.run = count_instances, .done = finish_count},
        .request = {.command.space = text_ref(space), .done = delete_latecomers},
        .engine = engine,
        .space = text_ref(space),
        .definitions = definition_ids(plan->definitions),
        .done = done,
        .data = data,
    };
    CatalogChange *change = catalog_change_attach(&removal->request.command, CATALOG_REMOVE);
    change->id = text_ref(plan->deployment);
    change->definitions = g_ptr_array_ref(removal->definitions);
    SweepPlan deletion = {COMMAND_ACT, ACTION_DELETE, .skips_listeners = plan->skips_listeners,
                          .skips_mappings = plan->skips_mappings};
    if (plan->cascades)
        sweep_instances(engine, space, removal->definitions, &deletion, change_catalog, removal);
    else
        engine_run(engine, &removal->count);
}
