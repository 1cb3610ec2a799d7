/* The worker's blocking calls to a shard's lane and to its roster. */
#include "cluster/transfer/internal.h"

typedef struct {
    Job job;
    Path *path;
    Side side;
    PartitionSet focus;
    Visit visit;
    void *data;
} Visiting;

static void run_visit(Job *job, Store *store)
{
    Visiting *visiting = (Visiting *)job;
    PartitionSet served = store->focus;
    store->focus = visiting->focus;
    /* An evicted holder may read a record half from its own memory and half from its successor's tables. */
    if (visiting->visit(store, visiting->data, &job->error) && visiting->side == SOURCE && store->is_shared)
        store->ops->commit(store, NULL, 0, &job->error);
    store->focus = served;
}

static void end_visit(Job *job)
{
    Path *path = ((Visiting *)job)->path;
    if (((Visiting *)job)->side == SOURCE) {
        path->wants_writes = true;
        repeat_cut(path->transfer, path->shards[SOURCE]);
    }
    worker_resume(path->transfer);
}

static void begin_visit(void *data)
{
    Visiting *visiting = data;
    const Shard *shard = visiting->path->shards[visiting->side];
    if (!visiting->path->is_closed && partitions_are_none(partitions_without(visiting->focus, shard->taken))) {
        lane_run(shard->lane, &visiting->job);
        return;
    }
    fail(&visiting->job.error, PAWL_ERROR_BUSY, "partitions have changed hands");
    worker_resume(visiting->path->transfer);
}

/* Passes on the error of a call that was made, or else frees it. */
static bool conclude(bool was_made, GError *outcome, GError **error)
{
    if (outcome != NULL)
        g_propagate_error(was_made ? error : NULL, outcome);
    return was_made && outcome == NULL;
}

bool path_visit_with(Path *path, Side side, PartitionSet focus, Visit visit, void *data, GError **error)
{
    if (path->stores[side] != NULL)
        return visit(path->stores[side], data, error);
    Visiting visiting = {{.run = run_visit, .done = end_visit}, path, side, focus, visit, data};
    bool was_made = worker_await(path->transfer, begin_visit, &visiting, error);
    return conclude(was_made, visiting.job.error, error);
}

bool path_visit(Path *path, Side side, Visit visit, void *data, GError **error)
{
    return path_visit_with(path, side, path->partitions, visit, data, error);
}

typedef struct {
    ChangeCursors *cursors;
    size_t limit;
    GArray *changes;
} LogReading;

static bool read_changes(Store *store, void *data, GError **error)
{
    const LogReading *reading = data;
    return store->ops->changes(store, reading->cursors, reading->limit, reading->changes, error);
}

bool path_read_log(Path *path, Side side, PartitionSet focus, ChangeCursors *cursors, size_t limit, GArray *changes,
                   GError **error)
{
    return path_visit_with(path, side, focus, read_changes, &(LogReading){cursors, limit, changes}, error);
}

typedef struct {
    Path *path;
    Side side;
    RosterEdit edit;
    void *data;
    GError *error;
} Editing;

static bool run_edit(Roster *roster, void *data)
{
    return ((Editing *)data)->edit(roster, ((Editing *)data)->data);
}

static void end_edit(void *data, G_GNUC_UNUSED bool is_changed, const GError *error)
{
    Editing *editing = data;
    editing->error = error == NULL ? NULL : g_error_copy(error);
    worker_resume(editing->path->transfer);
}

static void begin_edit(void *data)
{
    Editing *editing = data;
    shard_edit(editing->path->shards[editing->side], run_edit, end_edit, editing);
}

bool path_edit(Path *path, Side side, RosterEdit edit, void *data, GError **error)
{
    Editing editing = {path, side, edit, data, NULL};
    bool was_made = worker_await(path->transfer, begin_edit, &editing, error);
    return conclude(was_made, editing.error, error);
}

typedef struct {
    Write *writes;
    size_t count;
} Batch;

static bool commit_batch(Store *store, void *data, GError **error)
{
    store->ops->commit(store, ((Batch *)data)->writes, ((Batch *)data)->count, error);
    return *error == NULL;
}

#define BATCH_WRITES_MAX 1024

bool path_commit(Path *path, GArray *writes, bool may_conflict, GError **error)
{
    bool is_well = true;
    for (guint first = 0; is_well && first < writes->len;) {
        Batch batch = {&g_array_index(writes, Write, first), 0};
        for (size_t bytes = 0; first < writes->len && batch.count < BATCH_WRITES_MAX && bytes < VISIT_BYTES; first++)
            bytes += write_size(&batch.writes[batch.count++]);
        for (size_t i = 0; i < batch.count; i++)
            path->may_have_notices |= batch.writes[i].removes;
        is_well = path_visit(path, TARGET, commit_batch, &batch, error);
        for (size_t i = 0; is_well && i < batch.count; i++) {
            const Write *write = &batch.writes[i];
            if (write->outcome == WRITE_COMMITTED)
                revisions_note(path->known, &write->address, write_next_revision(write));
            else if (!may_conflict)
                is_well = fail(error, PAWL_ERROR_STORAGE, "a record has changed there while it was being copied");
        }
    }
    g_array_set_size(writes, 0);
    return is_well;
}
