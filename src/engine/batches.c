/* Group commit with no fixed delay: while one batch of a lane is being synced, the next one fills. Loads are batched
 * alike. Each member of a batch is either a slot of this node's, or a loan to a peer. */
#include "base/log.h"
#include "core/body.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/queries.h"

#include <math.h>

/* A batch closes once it holds this much. The rest goes in the next. */
#define BATCH_BYTES (32 * MIB)
/* A batch is taken to be brief if it is within these, and the one before it was. */
#define BRIEF_RECORDS 96
#define BRIEF_BYTES (256 * KIB)
#define BRIEF_MILLISECONDS 0.8
/* See await_sequels. */
#define SLOW_SYNC_MILLISECONDS 2.5
#define WRITE_MILLISECONDS 0.01
#define SEQUELS_MILLISECONDS_MAX 3

typedef struct {
    Slot *slot;
    Loan *loan;
    Record *record; /* For a slot. */
    GString *body;  /* For a loan. */
    int64_t revision;
    GError *error;
} Loading;

typedef struct {
    Job job;
    Lane *lane;
    size_t count;
    size_t loaded;
    int64_t microseconds;
    Address *addresses;
    Loading records[];
} LoadBatch;

typedef struct {
    Slot *slot;
    Loan *loan;
    Write *write; /* NULL if it only wants the proof that this node still holds its partition. */
} Writing;

typedef struct {
    Job job;
    Lane *lane;
    size_t count;
    size_t write_count;
    int64_t microseconds;
    Write *writes;
    Writing records[];
} CommitBatch;

static size_t load(Store *store, const Address *address, Loading *loading)
{
    if (loading->slot != NULL) {
        loading->record = query_record(store, address, true, &loading->error);
        return loading->record == NULL ? 0 : record_weight(loading->record);
    }
    loading->body = g_string_new(NULL);
    store->ops->load(store, address, &loading->revision, loading->body, &loading->error);
    return loading->body->len;
}

static void run_loads(Job *job, Store *store)
{
    LoadBatch *batch = (LoadBatch *)job;
    int64_t start = g_get_monotonic_time();
    if (store->ops->prefetch != NULL)
        store->ops->prefetch(store, batch->addresses, batch->count, &job->error);
    for (size_t bytes = 0; batch->loaded < batch->count && bytes < BATCH_BYTES && job->error == NULL; batch->loaded++) {
        Loading *loading = &batch->records[batch->loaded];
        bytes += load(store, &batch->addresses[batch->loaded], loading);
        /* Each of the others would wait for its own time-out. */
        if (store->is_shared && loading->error != NULL && error_is_passing(loading->error))
            job->error = g_error_copy(loading->error);
    }
    batch->microseconds = g_get_monotonic_time() - start;
}

static void finish_loads(Job *job)
{
    LoadBatch *batch = (LoadBatch *)job;
    Lane *lane = batch->lane;
    lane->is_loading = false;
    lane->load_time = (double)batch->microseconds / 1000;
    for (size_t i = 0; i < batch->count; i++) {
        Loading *loading = &batch->records[i];
        const GError *error = i < batch->loaded ? loading->error : job->error;
        if (loading->error != NULL && (!lane->is_recovering || !error_is_passing(loading->error)))
            log_event(LOG_ERROR, "record.unreadable", NULL, "%s", loading->error->message);
        if (error == NULL && i >= batch->loaded && loading->slot != NULL)
            g_queue_push_tail_link(&lane->to_load, &loading->slot->link);
        else if (error == NULL && i >= batch->loaded)
            g_queue_push_tail_link(&lane->loans_to_load, &loading->loan->link);
        else if (loading->loan != NULL)
            loan_finish_load(loading->loan, loading->revision, loading->body, error);
        else if (error != NULL)
            slot_fail(lane->engine, loading->slot, error);
        else
            slot_arrive(lane->engine, loading->slot, loading->record);
        g_clear_error(&loading->error);
    }
    g_clear_error(&job->error);
    g_free(batch->addresses);
    g_free(batch);
}

static size_t count_loads(const Lane *lane)
{
    return (size_t)lane->to_load.length + lane->loans_to_load.length;
}

static void start_loads(Lane *lane)
{
    size_t count = count_loads(lane);
    LoadBatch *batch = g_malloc(sizeof *batch + count * sizeof(Loading));
    *batch =
        (LoadBatch){.job = {.run = run_loads, .done = finish_loads}, .lane = lane, .addresses = g_new(Address, count)};
    for (Slot *slot; (slot = queue_take(&lane->to_load)) != NULL; batch->count++) {
        batch->records[batch->count] = (Loading){.slot = slot};
        batch->addresses[batch->count] = slot->address;
    }
    for (Loan *loan; (loan = queue_take(&lane->loans_to_load)) != NULL; batch->count++) {
        batch->records[batch->count] = (Loading){.loan = loan};
        batch->addresses[batch->count] = loan->address;
    }
    lane->is_loading = true;
    lane_run(lane, &batch->job);
}

static void run_commit(Job *job, Store *store)
{
    CommitBatch *batch = (CommitBatch *)job;
    int64_t start = g_get_monotonic_time();
    store->ops->commit(store, batch->writes, batch->write_count, &job->error);
    batch->microseconds = g_get_monotonic_time() - start;
    store_thread_note_write(batch->lane->thread, job->error);
    value_index_note_writes(batch->lane->values, batch->writes, batch->write_count);
    studies_note_writes(batch->lane, batch->writes, batch->write_count, job->error);
}

static unsigned news_of(const Writing *writing)
{
    return writing->slot != NULL ? writing->slot->written_news : writing->loan->news;
}

static void note_failed(Engine *engine, const Writing *writing)
{
    lender_note_failure(engine, &writing->write->address);
    if (news_of(writing) & NEWS_FINISHED)
        watches_note_end(engine, &writing->write->address, writing->loan != NULL, false);
}

static void note_committed(Engine *engine, const Writing *writing)
{
    const Write *write = writing->write;
    unsigned news = news_of(writing);
    engine->status.writes++;
    lender_note_write(engine, write, news, writing->loan != NULL);
    if (engine->committed != NULL)
        engine->committed(engine->committed_data, write);
    gates_note_write(engine, write);
    /* Otherwise its next holder reads them from the store. */
    if (engine->served_by[address_partition(&write->address)] != NULL) {
        for (guint i = 0; i < array_size(write->hints); i++)
            engine_note_hint(engine, &g_array_index(write->hints, HintChange, i), writing->loan != NULL);
    }
    if (news & NEWS_FINISHED)
        watches_note_end(engine, &write->address, writing->loan != NULL, true);
}

static void finish_writing(Lane *lane, const Writing *writing, const GError *error)
{
    WriteOutcome outcome = writing->write != NULL ? writing->write->outcome
                           : error == NULL        ? WRITE_COMMITTED
                                                  : WRITE_UNKNOWN;
    g_assert(outcome != WRITE_UNKNOWN || error != NULL);
    const char *unknown = outcome == WRITE_UNKNOWN ? error->message : NULL;
    if (writing->write != NULL && writing->write->removes)
        followers_note_removal(lane);
    if (outcome == WRITE_COMMITTED && writing->write != NULL)
        note_committed(lane->engine, writing);
    else if (writing->write != NULL)
        note_failed(lane->engine, writing);
    if (writing->loan != NULL)
        loan_finish_write(writing->loan, outcome, unknown);
    else if (outcome == WRITE_COMMITTED)
        slot_accept_write(lane->engine, writing->slot, writing->write);
    else
        slot_reject_write(lane->engine, writing->slot, writing->write, unknown);
}

static size_t count_writes(const Lane *lane)
{
    return (size_t)lane->dirty.length + lane->guest_writes.length;
}

static void end_waiting(G_GNUC_UNUSED void *lane)
{
}

/* Most writes release a task or a turn whose answer is back in a moment. If the next commit began without those, the
 * instances would fall into two groups that take turns, and each step would wait for two syncs. So where a sync takes
 * much longer than such an answer, the next commit waits a little for most of them. */
static void await_sequels(Lane *lane, size_t written)
{
    double sync_time = lane->commit_time - WRITE_MILLISECONDS * (double)written;
    lane->sync_time = MAX(MIN(sync_time, lane->sync_time + 0.25), 0);
    if (!lane->engine->tunes_batches || lane->sync_time < SLOW_SYNC_MILLISECONDS || written + count_writes(lane) < 2)
        return;
    /* The clock counts whole milliseconds, so it may be up to one less. */
    int64_t patience = MIN(1 + lround(lane->sync_time / 5), SEQUELS_MILLISECONDS_MAX);
    lane->awaited_writes = count_writes(lane) + written - written / 8;
    lane->awaits_until = engine_steady(lane->engine) + patience;
    engine_after(lane->engine, patience, end_waiting, lane);
}

static bool awaits_sequels(const Lane *lane)
{
    return count_writes(lane) < lane->awaited_writes && !lane->engine->is_stopping &&
           engine_steady(lane->engine) < lane->awaits_until;
}

static void finish_commit(Job *job)
{
    CommitBatch *batch = (CommitBatch *)job;
    Lane *lane = batch->lane;
    lane->is_committing = false;
    lane->commit_time = (double)batch->microseconds / 1000;
    lane->engine->status.commits += job->error == NULL && batch->write_count > 0;
    if (batch->write_count > 0)
        histogram_add(&lane->engine->meters.commits, lane->commit_time / SECOND, 1);
    lane->engine->status.failed_commits += job->error != NULL;
    for (size_t i = 0; i < batch->count; i++)
        finish_writing(lane, &batch->records[i], job->error);
    if (batch->write_count > 0)
        await_sequels(lane, batch->write_count);
    for (size_t i = 0; i < batch->write_count; i++)
        write_clear(&batch->writes[i]);
    g_clear_error(&job->error);
    g_free(batch->writes);
    g_free(batch);
}

/* Returns whether it is brief. */
static bool start_commit(Lane *lane)
{
    size_t count = count_writes(lane);
    size_t bytes = 0;
    CommitBatch *batch = g_malloc(sizeof *batch + count * sizeof(Writing));
    *batch =
        (CommitBatch){.job = {.run = run_commit, .done = finish_commit}, .lane = lane, .writes = g_new(Write, count)};
    int64_t now = engine_now(lane->engine);
    for (; batch->count < count && bytes < BATCH_BYTES; batch->count++) {
        /* They take turns, so that neither kind fills every batch. */
        bool is_guest = lane->dirty.length == 0 || (lane->guest_writes.length > 0 && batch->count % 2 == 1);
        Writing writing =
            is_guest ? (Writing){.loan = queue_take(&lane->guest_writes)} : (Writing){.slot = queue_take(&lane->dirty)};
        Write *write = &batch->writes[batch->write_count];
        if (is_guest ? loan_begin_write(writing.loan, write)
                     : slot_begin_write(lane->engine, writing.slot, now, write)) {
            writing.write = write;
            batch->write_count++;
            bytes += write_size(write);
        }
        batch->records[batch->count] = writing;
    }
    lane->is_committing = true;
    lane->has_loaded = false;
    lane->awaited_writes = 0;
    lane_run(lane, &batch->job);
    return count <= BRIEF_RECORDS && bytes <= BRIEF_BYTES && lane->commit_time < BRIEF_MILLISECONDS;
}

/* Returns whether the last batch that it has started is brief. */
static bool start_batches(Lane *lane)
{
    bool can_load = !lane->is_loading && count_loads(lane) > 0;
    bool can_commit = !lane->is_committing && count_writes(lane) > 0 && !(lane->is_loading && lane->has_loaded) &&
                      !awaits_sequels(lane);
    /* Behind a search, each trip to the store waits for a slice, so a load and a commit go together. */
    bool is_load_brief =
        !lane->is_studying && count_loads(lane) <= BRIEF_RECORDS && lane->load_time < BRIEF_MILLISECONDS;
    /* One brief load goes first, so that its records join the commit and do not wait for the one after. */
    if (can_load && is_load_brief && !lane->is_committing && !(can_commit && lane->has_loaded)) {
        start_loads(lane);
        lane->has_loaded = true;
        return true;
    }
    if (can_load && !is_load_brief)
        start_loads(lane);
    return can_commit && start_commit(lane);
}

/* A node with peers or more stores has others to serve meanwhile. */
static bool may_keep_jobs(const Lane *lane)
{
    const Engine *engine = lane->engine;
    return engine->tunes_batches && engine->lanes->len == 1 && g_hash_table_size(engine->peers) == 0 &&
           store_thread_unfinished(lane->thread) == 1;
}

void batches_start(Engine *engine)
{
    FOR_EACH_LANE (lane, engine) {
        if (start_batches(lane) && may_keep_jobs(lane) && store_thread_keep(lane->thread))
            engine->lane_with_kept_jobs = lane;
        store_thread_kick(lane->thread);
    }
}

void engine_tune_batches(Engine *engine, bool tunes)
{
    engine->tunes_batches = tunes && engine->host.wake != NULL;
}

StoreThread *engine_take_kept_jobs(Engine *engine)
{
    const Lane *lane = g_steal_pointer(&engine->lane_with_kept_jobs);
    return lane == NULL ? NULL : lane->thread;
}
