#include "cluster/transfer/path.h"

#include "cluster/transfer/verify.h"

#define REVISIONS_MAX 262144

typedef struct {
    Address address;
    int64_t revision;
} Revision;

static Path *allocate(PartitionSet partitions)
{
    Path *path = g_atomic_rc_box_new0(Path);
    path->partitions = partitions;
    path->fresh = write_array_new();
    path->backlog = write_array_new();
    path->pending = g_array_new(FALSE, FALSE, sizeof(Change));
    path->known = revisions_new();
    for (Side side = SOURCE; side < SIDES; side++)
        path->undated[side] = text_table_new((GDestroyNotify)g_array_unref);
    path->may_have_notices = true;
    path->saved_at = steady_now();
    return path;
}

Path *path_new(Transfers *transfer, PathKind kind, Shard *source, Shard *target, PartitionSet partitions)
{
    Path *path = allocate(partitions);
    path->transfer = transfer;
    path->kind = kind;
    path->shards[SOURCE] = source;
    path->shards[TARGET] = target;
    path->tenures[SOURCE] = source->tenure;
    path->tenures[TARGET] = target->tenure;
    FOR_EACH_PARTITION (partition, &partitions) {
        path->epochs[partition] = source->roster->partitions[partition].epoch;
        path->cursors.of[partition] = target->roster->partitions[partition].cursor;
        path->saved_sum += path->cursors.of[partition];
    }
    return path;
}

Path *path_new_direct(Store *source, Store *target, PartitionSet partitions)
{
    Path *path = allocate(partitions);
    path->stores[SOURCE] = source;
    path->stores[TARGET] = target;
    return path;
}

Path *path_ref(Path *path)
{
    return g_atomic_rc_box_acquire(path);
}

static void path_clear(void *data)
{
    Path *path = data;
    g_array_unref(path->fresh);
    g_array_unref(path->backlog);
    g_array_unref(path->pending);
    g_hash_table_unref(path->known);
    for (Side side = SOURCE; side < SIDES; side++)
        g_hash_table_unref(path->undated[side]);
    verifier_free(path->verifier);
    text_unref(path->problem);
}

void path_unref(Path *path)
{
    g_atomic_rc_box_release_full(path, path_clear);
}

GPtrArray *path_array_new(void)
{
    /* It is never empty of storage, which FOR_EACH_PATH relies on. */
    return g_ptr_array_new_full(1, (GDestroyNotify)path_unref);
}

PartitionSet paths_partitions(const GPtrArray *paths)
{
    PartitionSet all = NO_PARTITIONS;
    FOR_EACH_PATH (path, paths)
        all = partitions_joined(all, path->partitions);
    return all;
}

bool path_holds(const Path *path, Side side, const Roster *roster, unsigned partition)
{
    const PartitionEntry *placement = &roster->partitions[partition];
    return placement->state == (side == SOURCE ? PARTITION_ACTIVE : PARTITION_INCOMING) &&
           placement->holder == path->tenures[side] && placement->epoch == path->epochs[partition];
}

GArray *write_array_new(void)
{
    GArray *writes = g_array_new(FALSE, FALSE, sizeof(Write));
    g_array_set_clear_func(writes, (GDestroyNotify)write_clear);
    return writes;
}

GHashTable *revisions_new(void)
{
    return address_table_new(g_free);
}

void revisions_note(GHashTable *revisions, const Address *address, int64_t revision)
{
    if (g_hash_table_size(revisions) >= REVISIONS_MAX)
        g_hash_table_remove_all(revisions);
    Revision *noted = g_memdup2(&(Revision){*address, revision}, sizeof *noted);
    g_hash_table_replace(revisions, &noted->address, noted);
}

int64_t revisions_find(GHashTable *revisions, const Address *address)
{
    const Revision *noted = g_hash_table_lookup(revisions, address);
    return noted == NULL ? 0 : noted->revision;
}

bool revisions_have(GHashTable *revisions, const Address *address)
{
    return g_hash_table_contains(revisions, address);
}

bool revisions_cover(GHashTable *revisions, const Change *change)
{
    const Revision *noted = g_hash_table_lookup(revisions, &change->address);
    return noted != NULL && (noted->revision == change->revision || revision_covers(noted->revision, change->revision));
}
