/* Group commit with no fixed delay: while one batch is being synced, the next one fills. Loads are batched alike. */
#include "core/body.h"
#include "engine/internal.h"
#include "engine/models/catalogs.h"
#include "engine/queries.h"

/* A batch closes once it holds this much. The rest goes in the next. */
#define BATCH_BYTES (32 * MIB)

typedef struct {
    Slot *slot;
    Address address;
    Record *record;
    GError *error;
} Loading;

typedef struct {
    Job job;
    Engine *engine;
    size_t count;
    Loading records[];
} LoadBatch;

typedef struct {
    Slot *slot;
    GQueue requests;
    Catalog *catalog; /* The one that the write makes, if it is a catalog's. */
} Writing;

typedef struct {
    Job job;
    Engine *engine;
    size_t count;
    Write *writes;
    Writing records[];
} CommitBatch;

static void run_loads(Job *job, Store *store)
{
    LoadBatch *batch = (LoadBatch *)job;
    size_t bytes = 0;
    for (size_t i = 0; i < batch->count && bytes < BATCH_BYTES; i++) {
        Loading *loading = &batch->records[i];
        loading->record = query_record(store, &loading->address, true, &loading->error);
        bytes += loading->record == NULL ? 0 : record_weight(loading->record);
    }
}

static void finish_loads(Job *job)
{
    LoadBatch *batch = (LoadBatch *)job;
    Engine *engine = batch->engine;
    engine->is_loading = false;
    for (size_t i = 0; i < batch->count; i++) {
        Loading *loading = &batch->records[i];
        /* Stepping it would resume what may be paused. */
        if (loading->record != NULL && !engine->knows_pauses) {
            g_clear_pointer(&loading->record, record_free);
            fail(&loading->error, PAWL_ERROR_STORAGE, "the store has not told which workflows are paused");
        }
        if (loading->record != NULL && !engine_check_catalogs(engine, &loading->error))
            g_clear_pointer(&loading->record, record_free);
        if (loading->record != NULL) {
            loading->slot->record = loading->record;
            catalogs_note(engine, loading->record->space, catalogs_look(engine, loading->record));
            requests_step_waiting(engine, loading->slot);
        } else if (loading->error != NULL) {
            g_printerr("pawl: %s\n", loading->error->message);
            if (error_is_passing(loading->error))
                engine_recover(engine);
            requests_fail(engine, &loading->slot->unstepped, loading->error);
            cache_drop(&engine->cache, loading->slot);
            g_error_free(loading->error);
        } else {
            g_queue_push_tail_link(&engine->to_load, &loading->slot->link);
        }
    }
    g_free(batch);
}

static void start_loads(Engine *engine)
{
    LoadBatch *batch = g_malloc(sizeof *batch + engine->to_load.length * sizeof(Loading));
    *batch = (LoadBatch){.job = {.run = run_loads, .done = finish_loads}, .engine = engine};
    for (Slot *slot; (slot = queue_take(&engine->to_load)) != NULL;)
        batch->records[batch->count++] = (Loading){.slot = slot, .address = slot->address};
    engine->is_loading = true;
    engine_run(engine, &batch->job);
}

static void run_commit(Job *job, Store *store)
{
    CommitBatch *batch = (CommitBatch *)job;
    store->ops->commit(store, batch->writes, batch->count, &job->error);
    store_thread_note_write(batch->engine->store, job->error);
}

static void release_requests(Engine *engine, GQueue *requests)
{
    for (GList *link; (link = g_queue_pop_head_link(requests)) != NULL;)
        g_queue_push_tail_link(&engine->ready, link);
}

static void accept_write(Engine *engine, Writing *writing, const Write *write)
{
    Slot *slot = writing->slot;
    for (guint i = 0; i < array_size(write->hints); i++)
        engine_note_hint(engine, &g_array_index(write->hints, HintChange, i));
    catalogs_note(engine, slot->record->space, writing->catalog);
    engine_note_change(engine, slot->record->space);
    release_requests(engine, &writing->requests);
    /* What only read the record meanwhile has waited for nothing but this write. */
    if (slot->is_dirty && !record_has_changes(slot->record)) {
        release_requests(engine, &slot->stepped);
        g_queue_unlink(&engine->dirty, &slot->link);
        slot->is_dirty = false;
    }
    slot->is_writing = false;
    cache_rest(&engine->cache, slot);
}

/* The record in memory is ahead of the store, by an unknown amount. All that rests on it is refused. */
static void reject_write(Engine *engine, Writing *writing, const GError *cause)
{
    Slot *slot = writing->slot;
    g_autoptr(GError) error = NULL;
    fail(&error, PAWL_ERROR_STORAGE, "%s. The request was not acknowledged, and may or may not have applied",
         cause != NULL ? cause->message : "another writer changed the record");
    requests_fail(engine, &writing->requests, error);
    requests_fail(engine, &slot->stepped, error);
    if (slot->is_dirty)
        g_queue_unlink(&engine->dirty, &slot->link);
    if (slot->record->kind == RECORD_PAUSE)
        pauses_read(engine);
    if (slot->record->kind == RECORD_CATALOG)
        catalogs_read(engine);
    g_clear_pointer(&writing->catalog, catalog_unref);
    cache_drop(&engine->cache, slot);
    engine_recover(engine);
}

static void finish_commit(Job *job)
{
    CommitBatch *batch = (CommitBatch *)job;
    Engine *engine = batch->engine;
    engine->is_committing = false;
    engine->status.commits += job->error == NULL;
    engine->status.failed_commits += job->error != NULL;
    for (size_t i = 0; i < batch->count; i++) {
        Write *write = &batch->writes[i];
        engine->status.writes += write->outcome == WRITE_COMMITTED;
        if (write->outcome == WRITE_COMMITTED)
            accept_write(engine, &batch->records[i], write);
        else
            reject_write(engine, &batch->records[i], write->outcome == WRITE_UNKNOWN ? job->error : NULL);
        write_clear(write);
    }
    g_clear_error(&job->error);
    g_free(batch->writes);
    g_free(batch);
}

static void start_commit(Engine *engine)
{
    CommitBatch *batch = g_malloc(sizeof *batch + engine->dirty.length * sizeof(Writing));
    *batch = (CommitBatch){
        .job = {.run = run_commit, .done = finish_commit},
        .engine = engine,
        .writes = g_new(Write, engine->dirty.length),
    };
    int64_t now = engine_now(engine);
    for (size_t bytes = 0; engine->dirty.length > 0 && bytes < BATCH_BYTES; batch->count++) {
        Slot *slot = queue_take(&engine->dirty);
        batch->records[batch->count] = (Writing){slot, slot->stepped, catalogs_look(engine, slot->record)};
        batch->writes[batch->count] = record_take_write(slot->record, now);
        bytes += write_size(&batch->writes[batch->count]);
        g_queue_init(&slot->stepped);
        slot->is_dirty = false;
        slot->is_writing = true;
    }
    engine->is_committing = true;
    engine_run(engine, &batch->job);
}

void batches_start(Engine *engine)
{
    if (!engine->is_loading && engine->to_load.length > 0)
        start_loads(engine);
    if (!engine->is_committing && engine->dirty.length > 0)
        start_commit(engine);
}
