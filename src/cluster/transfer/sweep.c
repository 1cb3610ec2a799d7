/* The source's log tells of a removal only while it has the notice. That is gone if the path was not there when it was
 * forgotten, or if another store was the source then. Such records are found from the target's side. */
#include "base/containers.h"
#include "cluster/transfer/image.h"
#include "cluster/transfer/internal.h"

#define SLICE_CHANGES 1024

bool keep_strangers(Path *path, GArray *addresses, GError **error)
{
    guint kept = 0;
    for (guint next = 0; next < addresses->len;) {
        g_autoptr(GArray) images = image_array_new();
        if (!images_read(path, SOURCE, &g_array_index(addresses, Address, next), addresses->len - next, images, error))
            return false;
        for (guint i = 0; i < images->len; i++, next++) {
            if (g_array_index(images, Image, i).revision == 0)
                g_array_index(addresses, Address, kept++) = g_array_index(images, Image, i).address;
        }
    }
    g_array_set_size(addresses, kept);
    return true;
}

static bool read_last_forgotten(Store *store, void *cursors, GError **error)
{
    return store->ops->last_forgotten(store, cursors, error);
}

/* The path holds notices back from its opening on, so one look is enough. */
static bool survey(Path *path, GError **error)
{
    ChangeCursors forgotten = {{0}};
    if (!path_visit(path, SOURCE, read_last_forgotten, &forgotten, error))
        return false;
    FOR_EACH_PARTITION (partition, &path->partitions) {
        if (path->cursors.of[partition] < forgotten.of[partition])
            partitions_add(&path->unswept, partition);
    }
    path->is_surveyed = true;
    return true;
}

static bool remove_copies(Path *path, const GArray *addresses, GError **error)
{
    g_autoptr(GArray) copies = image_array_new();
    while (copies->len < addresses->len) {
        if (!images_read(path, TARGET, &g_array_index(addresses, Address, copies->len), addresses->len - copies->len,
                         copies, error))
            return false;
    }
    g_autoptr(GArray) writes = write_array_new();
    FOR_EACH_IN (Image, copy, copies) {
        if (copy->revision > 0 && !image_remove(path, copy, writes, error))
            return false;
    }
    path->copied += writes->len;
    return path_commit(path, writes, false, error);
}

static bool sweep_slice(Path *path, GError **error)
{
    ChangeCursors next = path->swept;
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(Change));
    if (!path_read_log(path, TARGET, path->unswept, &next, SLICE_CHANGES, changes, error))
        return false;
    g_autoptr(GHashTable) listed = revisions_new();
    g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(Address));
    FOR_EACH_IN (Change, change, changes) {
        if (change->revision == 0 || revisions_have(listed, &change->address) ||
            address_carries_tallies(&change->address))
            continue;
        revisions_note(listed, &change->address, change->revision);
        g_array_append_val(addresses, change->address);
    }
    if (!keep_strangers(path, addresses, error) || !remove_copies(path, addresses, error))
        return false;
    path->swept = next;
    if (changes->len == SLICE_CHANGES)
        return true;
    FOR_EACH_PARTITION (partition, &path->unswept)
        path->cursors.of[partition] = MAX(path->cursors.of[partition], 0);
    path->unswept = NO_PARTITIONS;
    return true;
}

bool sweep_some(Path *path, int64_t deadline, GError **error)
{
    if (!path->is_surveyed && !survey(path, error))
        return false;
    while (!partitions_are_none(path->unswept) && steady_now() < deadline) {
        if (!sweep_slice(path, error))
            return false;
    }
    return true;
}

static bool forget_notices(Store *store, void *left, GError **error)
{
    const ChangeCursors all = all_changes();
    return store->ops->forget(store, &all, left, error);
}

bool sweep_notices(Path *path, GError **error)
{
    for (NoticesLeft left; path->may_have_notices; path->may_have_notices = left == NOTICES_DUE) {
        if (!path_visit(path, TARGET, forget_notices, &left, error))
            return false;
    }
    return true;
}
