/* Follows the source's change log, and makes the target's copy of each record that is behind there equal, or removes
 * it. */
#include "cluster/transfer/image.h"
#include "cluster/transfer/internal.h"
#include "cluster/transfer/verify.h"
#include "core/hints.h"

#define CHANGES_MAX 4096
/* Records that are read from each side before the next look at the time. */
#define SLICE_RECORDS 512
#define STEP_TIME 200
/* How often the log is read while the writes themselves are being repeated. */
#define FOLLOW_EVERY SECOND
#define SAVE_EVERY (5 * SECOND)
#define COUNT_EVERY (2 * SECOND)

typedef struct {
    const Path *path;
    PartitionSet partitions;
    const ChangeCursors *cursors; /* NULL to have them purged first. */
} Saving;

static bool edit_cursors(Roster *roster, void *data)
{
    const Saving *saving = data;
    bool is_changed = false;
    FOR_EACH_PARTITION (partition, &saving->partitions) {
        PartitionEntry *placement = &roster->partitions[partition];
        int64_t cursor = saving->cursors == NULL ? CURSOR_PURGE_FIRST : saving->cursors->of[partition];
        if (!path_holds(saving->path, TARGET, roster, partition) || placement->cursor == cursor)
            continue;
        placement->cursor = cursor;
        if (saving->path->kind == PATH_CLEAN_UP && cursor == 0)
            placement->state = PARTITION_ABSENT;
        is_changed = true;
    }
    return is_changed;
}

static void note_saved(void *data)
{
    const Path *path = data;
    if (!path->is_closed)
        follower_note_saved(path->transfer->follower, path->shards[SOURCE]->lane, path->partitions, &path->cursors);
}

static bool save_cursors(Path *path, GError **error)
{
    int64_t sum = 0;
    FOR_EACH_PARTITION (partition, &path->partitions)
        sum += path->cursors.of[partition];
    if (sum != path->saved_sum &&
        !path_edit(path, TARGET, edit_cursors, &(Saving){path, path->partitions, &path->cursors}, error))
        return false;
    path->saved_sum = sum;
    path->saved_at = steady_now();
    return path->kind == PATH_CLEAN_UP ||
           (worker_call(path->transfer, note_saved, path, error) && sweep_notices(path, error));
}

static void close_paths(void *data)
{
    const Saving *saving = data;
    plan_close_paths(saving->path->transfer, saving->path->shards[TARGET], saving->partitions);
    plan_follow(saving->path->transfer);
}

bool copier_start_over(Path *path, PartitionSet partitions, GError **error)
{
    Saving saving = {path, partitions_shared(partitions, path->partitions), NULL};
    return partitions_are_none(saving.partitions) || (path_edit(path, TARGET, edit_cursors, &saving, error) &&
                                                      worker_call(path->transfer, close_paths, &saving, error));
}

typedef struct {
    unsigned partition;
    bool is_empty;
} Purging;

static bool purge_some(Store *store, void *data, GError **error)
{
    return store->ops->purge(store, ((Purging *)data)->partition, &((Purging *)data)->is_empty, error);
}

static bool purge(Path *path, int64_t deadline, bool *is_clean, GError **error)
{
    *is_clean = true;
    FOR_EACH_PARTITION (partition, &path->partitions) {
        while (path->cursors.of[partition] == CURSOR_PURGE_FIRST) {
            *is_clean = false;
            Purging purging = {partition, false};
            if (steady_now() > deadline)
                return true;
            if (!path_visit(path, TARGET, purge_some, &purging, error))
                return false;
            path->cursors.of[partition] += purging.is_empty;
        }
        path->saved_at = *is_clean ? path->saved_at : 0;
    }
    *is_clean = true;
    return true;
}

static bool read_log(Path *path, GError **error)
{
    int64_t began_at = steady_now();
    path->next = path->cursors;
    path->pending_at = 0;
    if (!path_read_log(path, SOURCE, path->partitions, &path->next, CHANGES_MAX, path->pending, error)) {
        g_array_set_size(path->pending, 0);
        return false;
    }
    path->pending_at = path->pending->len < CHANGES_MAX ? began_at : 0;
    return repeat_backlog(path, error);
}

static bool is_needed(const Path *path, const Change *change)
{
    return !revisions_cover(path->known, change) && !address_carries_tallies(&change->address);
}

/* `copies` are the target's images at `addresses`. */
static bool copy_records(Path *path, const GArray *addresses, const GPtrArray *copies, GError **error)
{
    g_autoptr(GArray) writes = write_array_new();
    for (guint next = 0; next < addresses->len;) {
        g_autoptr(GArray) originals = image_array_new();
        if (!images_read(path, SOURCE, &g_array_index(addresses, Address, next), addresses->len - next, originals,
                         error))
            return false;
        for (size_t i = 0, bytes = 0; i < originals->len; i++) {
            const Image *original = &g_array_index(originals, Image, i);
            const Image *copy = copies->pdata[next++];
            if (original->revision == copy->revision || revision_covers(copy->revision, original->revision))
                continue;
            path->copied++;
            guint before = writes->len;
            if (!image_catch_up(path, original, copy, writes, error))
                return false;
            bytes += writes->len == before ? 0 : write_size(&g_array_index(writes, Write, before));
            if (bytes >= VISIT_BYTES && !path_commit(path, writes, false, error))
                return false;
            bytes = writes->len == 0 ? 0 : bytes;
        }
        if (!path_commit(path, writes, false, error))
            return false;
    }
    return true;
}

/* Works off the first of the pending changes. */
static bool copy_slice(Path *path, GError **error)
{
    const Change *changes = (const Change *)path->pending->data;
    g_autoptr(GHashTable) wanted = revisions_new();
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    guint looked_at = 0;
    for (; looked_at < path->pending->len && addresses->len < SLICE_RECORDS; looked_at++) {
        const Change *change = &changes[looked_at];
        if (!is_needed(path, change))
            continue;
        if (!revisions_have(wanted, &change->address))
            g_array_append_val(addresses, change->address);
        revisions_note(wanted, &change->address, change->revision);
        /* The target may never have had the record, and a comparison may have found it missing. */
        path->copied += change->revision == 0;
    }
    g_autoptr(GArray) images = image_array_new();
    if (addresses->len > 0 && !images_read(path, TARGET, (Address *)addresses->data, addresses->len, images, error))
        return false;

    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    g_array_set_size(addresses, 0);
    for (guint i = 0; i < images->len; i++) {
        Image *copy = &g_array_index(images, Image, i);
        int64_t revision = revisions_find(wanted, &copy->address);
        if (copy->revision != revision && !revision_covers(copy->revision, revision)) {
            g_ptr_array_add(behind, copy);
            g_array_append_val(addresses, copy->address);
        }
    }
    if (!copy_records(path, addresses, behind, error))
        return false;

    /* A source that has less than its log says must not hold the rest up. */
    g_autoptr(GHashTable) settled = revisions_new();
    for (guint i = 0; i < images->len; i++)
        revisions_note(settled, &g_array_index(images, Image, i).address, 0);
    guint done = 0;
    for (; done < looked_at; done++) {
        const Change *change = &changes[done];
        if (is_needed(path, change) && !revisions_have(settled, &change->address))
            break;
        path->cursors.of[address_partition(&change->address)] = change->cursor;
    }
    g_array_remove_range(path->pending, 0, done);
    return true;
}

static bool follow(Path *path, int64_t deadline, GError **error)
{
    bool is_clean;
    if (!purge(path, deadline, &is_clean, error))
        return false;
    if (!is_clean)
        return true;
    if (path->kind == PATH_CLEAN_UP) {
        path->pending_at = steady_now();
        return true;
    }
    if (!sweep_some(path, deadline, error))
        return false;
    if (!partitions_are_none(path->unswept))
        return true;
    if (path->pending->len == 0 ? !read_log(path, error) : !repeat_all(path, error))
        return false;
    do {
        if (!copy_slice(path, error))
            return false;
    } while (path->pending->len > 0 && steady_now() < deadline);
    if (path->pending->len > 0)
        return true;
    path->cursors = path->next;
    if (path->pending_at != 0) {
        path->saved_at = path->whole_at == 0 ? 0 : path->saved_at;
        path->whole_at = path->pending_at;
        g_hash_table_remove_all(path->known);
    }
    return true;
}

/* Only for people to see how far the first copy has come. */
static bool count_instances(Path *path, GError **error)
{
    g_autoptr(GPtrArray) paths = worker_paths(path->transfer, PATH_MIRROR, ALL_PARTITIONS);
    for (Side side = SOURCE; side < SIDES; side++) {
        g_autoptr(GArray) counts = group_counts_new();
        if (!paths_count_groups(paths, side, GROUP_WORKFLOW_RUNS SEPARATOR, counts, error))
            return false;
        int64_t sum = 0;
        for (guint i = 0; i < counts->len; i++)
            sum += g_array_index(counts, GroupCount, i).count;
        path->transfer->instances[side] = sum;
    }
    path->transfer->counted_at = steady_now();
    return true;
}

bool copier_step(Path *path, GError **error)
{
    int64_t now = steady_now();
    bool is_in_step = path->pending->len == 0 && path->pending_at != 0 && now < path->pending_at + FOLLOW_EVERY;
    if (is_in_step ? !repeat_all(path, error) : !follow(path, now + STEP_TIME, error))
        return false;
    if (path->kind == PATH_MIRROR && path->whole_at == 0 && now > path->transfer->counted_at + COUNT_EVERY)
        count_instances(path, NULL);
    return now < path->saved_at + SAVE_EVERY || save_cursors(path, error);
}

bool copier_catch_up(Path *path, GError **error)
{
    bool has_read_anew = false;
    while (!has_read_anew || path->pending->len > 0 || path->pending_at == 0) {
        has_read_anew = has_read_anew || path->pending->len == 0;
        if (!follow(path, steady_now() + STEP_TIME, error) || !worker_tend(path->transfer, error))
            return false;
    }
    return true;
}
