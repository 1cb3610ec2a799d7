/* A request's way: wait for the load, be stepped, wait for the write or for the run's end, and be answered. */
#include "core/body.h"
#include "engine/internal.h"
#include "engine/queries.h"

typedef struct {
    Job job;
    Request *request;
    Record *record;
} ArchiveRead;

void request_clear(Request *request)
{
    command_clear(&request->command);
    g_clear_error(&request->verdict.error);
}

void requests_attach(Engine *engine, Slot *slot, Request *request)
{
    request->link = (GList){.data = request};
    slot->needs_proof |= !request->trusts_memory && (slot->lane == NULL || slot->lane->is_shared);
    slot_line_up(engine, slot);
    g_queue_push_tail_link(slot->is_dirty ? &slot->stepped : &engine->ready, &request->link);
}

typedef struct {
    Job job;
    size_t writes;
    void (*done)(void *data);
    void *data;
} Barrier;

typedef struct {
    Request request;
    Barrier *barrier;
} BarrierPost;

static void do_nothing(G_GNUC_UNUSED Job *job, G_GNUC_UNUSED Store *store)
{
}

static void pass_barrier(Job *job)
{
    Barrier *barrier = (Barrier *)job;
    if (--barrier->writes > 0)
        return;
    barrier->done(barrier->data);
    g_free(barrier);
}

static void pass_post(Request *request)
{
    pass_barrier(&((BarrierPost *)request)->barrier->job);
    request_clear(request);
    g_free(request);
}

void requests_await_writes(Engine *engine, void (*done)(void *data), void *data)
{
    /* The job only makes it later. */
    Barrier *barrier = g_new(Barrier, 1);
    *barrier = (Barrier){{.run = do_nothing, .done = pass_barrier}, 1, done, data};
    GHashTableIter iterator;
    Slot *slot;
    g_hash_table_iter_init(&iterator, engine->cache.slots);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&slot)) {
        if (!slot->is_dirty && !slot->is_writing)
            continue;
        barrier->writes++;
        BarrierPost *post = g_new(BarrierPost, 1);
        *post = (BarrierPost){{.trusts_memory = true, .done = pass_post}, barrier};
        requests_attach(engine, slot, &post->request);
    }
    engine_run(engine, &barrier->job);
}

void requests_fail(Engine *engine, GQueue *requests, const GError *error)
{
    for (Request *request; (request = queue_take(requests)) != NULL;) {
        g_clear_error(&request->verdict.error);
        request->verdict = (Verdict){.error = g_error_copy(error)};
        request->needs_archive = false;
        g_queue_push_tail_link(&engine->ready, &request->link);
        if (request->command.kind == COMMAND_DECIDE || request->command.kind == COMMAND_RAISE)
            dispatch_note_failed_turn(engine, &request->command.target.address);
    }
}

void engine_submit(Engine *engine, Request *request)
{
    request->link = (GList){.data = request};
    request->verdict = (Verdict){0};
    Slot *slot = cache_use(&engine->cache, &request->command.target.address);
    if (stepping_take_nested(engine, slot, request))
        return;
    if (request->watches && watches_park_on_copy(engine, slot, request)) {
        cache_rest(&engine->cache, slot);
        return;
    }
    /* What arrives together with a step shares its write, even if the record must then be given up. */
    bool is_open = slot->unstepped.length == 0 && (!slot->is_recalled || (slot->is_dirty && !slot->is_writing));
    g_queue_push_tail_link(&slot->unstepped, &request->link);
    if (slot->state == SLOT_HELD && is_open)
        stepping_begin(engine, slot);
    else if (slot->state == SLOT_LACKING)
        slot_acquire(engine, slot, request->is_unused);
}

static void read_archive(Job *job, Store *store)
{
    ArchiveRead *read = (ArchiveRead *)job;
    InstanceId id = {read->request->command.target.address, read->request->verdict.ordinal};
    read->record = query_archived_run(store, &id, true, &job->error);
    if (read->record != NULL && read->record->run.has_continued && read->request->command.follows) {
        g_autoptr(Record) continued = read->record;
        read->record = query_last_continuation(store, continued, &job->error);
    }
}

static void finish_archive_read(Job *job)
{
    ArchiveRead *read = (ArchiveRead *)job;
    Request *request = read->request;
    request->verdict.error = job->error;
    if (read->record != NULL) {
        request->verdict.ordinal = (uint32_t)read->record->run.ordinal;
        request->inspect(request, read->record);
    }
    record_free(read->record);
    g_free(read);
    request->done(request);
}

bool requests_release(Engine *engine)
{
    bool has_any = engine->ready.length > 0;
    for (Request *request; (request = queue_take(&engine->ready)) != NULL;) {
        if (request->may_move && starts_move(engine, request))
            continue;
        if (request->needs_spreading && request->verdict.error == NULL && knowledge_is_shared(engine)) {
            knowledge_spread_request(engine, request);
            continue;
        }
        meters_note_answer(&engine->meters, request);
        if (!request->needs_archive) {
            request->done(request);
            continue;
        }
        request->needs_archive = false;
        ArchiveRead *read = g_new(ArchiveRead, 1);
        *read = (ArchiveRead){.job = {.run = read_archive, .done = finish_archive_read}, .request = request};
        engine_run(engine, &read->job);
    }
    return has_any;
}
