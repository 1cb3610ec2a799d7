/* Removes the entries that are too old or too many. Any node may, and several at once do no harm. */
#include "engine/audit/internal.h"

#include "core/hints.h"
#include "engine/audit/reading.h"
#include "engine/internal.h"
#include "engine/queries.h"

#define REMOVALS_AT_ONCE 512
/* A node prunes each time that it has added this part of what a shelf holds. */
#define SLACK_DIVISOR 100

typedef struct {
    Job job;
    Engine *engine;
    int64_t entries_max;
    int64_t horizon;
    GArray *doomed; /* Of Hint. */
    size_t unanswered;
    bool has_failed;
} Pruning;

typedef struct {
    Request request;
    Pruning *pruning;
} Removal;

static bool look_at_shelf(Pruning *pruning, Store *store, const Text *shelf, GError **error)
{
    g_autoptr(GArray) oldest = hint_array_new();
    HintScan scan = {shelf, HINT_KEY_FIRST, HINT_KEY_LAST, REMOVALS_AT_ONCE - pruning->doomed->len};
    if (!query_group_hints(store, &scan, oldest, error))
        return false;
    /* Counted after the scan, so that what another node removes meanwhile is not made up for by newer entries. */
    g_autoptr(Text) topic = group_name(shelf, 0);
    g_autoptr(Text) space = audit_shelf_space(shelf);
    g_autoptr(GArray) counts = query_groups(store, GROUP_NOTES, (const Text *[]){topic, space}, 2, error);
    if (counts == NULL)
        return false;
    int64_t excess = groups_total(counts) - pruning->entries_max;
    FOR_EACH_IN (Hint, hint, oldest) {
        if (excess-- > 0 || hint->key.order / AUDIT_ORDERS_PER_MILLISECOND < pruning->horizon)
            g_array_append_vals(pruning->doomed, &(Hint){text_ref(hint->group), hint->key}, 1);
    }
    return true;
}

static void find_doomed(Job *job, Store *store)
{
    Pruning *pruning = (Pruning *)job;
    g_autoptr(GArray) shelves = query_audit_shelves(store, NULL, &job->error);
    for (guint i = 0; i < array_size(shelves) && pruning->doomed->len < REMOVALS_AT_ONCE && job->error == NULL; i++)
        look_at_shelf(pruning, store, g_array_index(shelves, GroupCount, i).group, &job->error);
}

static void prune(Engine *engine);

static bool is_due(const Audit *audit)
{
    return audit->unpruned > audit->bounds.entries / SLACK_DIVISOR;
}

static void release(Pruning *pruning)
{
    if (--pruning->unanswered > 0)
        return;
    Engine *engine = pruning->engine;
    bool has_more = pruning->doomed->len == REMOVALS_AT_ONCE && !pruning->has_failed;
    g_array_unref(pruning->doomed);
    g_free(pruning);
    engine->audit->is_pruning = false;
    if (has_more || is_due(engine->audit))
        prune(engine);
}

static void finish_removal(Request *request)
{
    Pruning *pruning = ((Removal *)request)->pruning;
    pruning->has_failed |= request->verdict.error != NULL;
    request_clear(request);
    g_free(request);
    release(pruning);
}

static void remove_doomed(Job *job)
{
    Pruning *pruning = (Pruning *)job;
    g_clear_error(&job->error);
    FOR_EACH_IN (Hint, hint, pruning->doomed) {
        g_autoptr(Text) topic = group_name(hint->group, 0);
        g_autoptr(Text) space = audit_shelf_space(hint->group);
        Command command = audit_command(space, topic->data, &hint->key.address, hint->key.order, NULL);
        Removal removal = {{.command = command, .may_repeat = true, .done = finish_removal}, pruning};
        pruning->unanswered++;
        engine_submit(pruning->engine, g_memdup2(&removal, sizeof removal));
    }
    release(pruning);
}

static void prune(Engine *engine)
{
    Audit *audit = engine->audit;
    if (audit->is_pruning || engine->is_stopping)
        return;
    audit->is_pruning = true;
    audit->unpruned = 0;
    Pruning pruning = {.job = {.run = find_doomed, .done = remove_doomed, .takes_gaps = true},
                       .engine = engine,
                       .entries_max = audit->bounds.entries,
                       .horizon = audit_horizon(engine),
                       .doomed = hint_array_new(),
                       .unanswered = 1};
    engine_run(engine, g_memdup2(&pruning, sizeof pruning));
}

static void tick(void *data)
{
    Engine *engine = data;
    prune(engine);
    if (!engine->is_stopping)
        pruning_begin(engine);
}

void pruning_begin(Engine *engine)
{
    engine_after(engine, CLAMP(engine->audit->bounds.age, SECOND, HOUR), tick, engine);
}

void pruning_note_entry(Engine *engine)
{
    engine->audit->unpruned++;
    if (is_due(engine->audit))
        prune(engine);
}
