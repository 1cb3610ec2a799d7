/* Repeats on the target the writes that the source has committed. This only saves work: a write that is dropped, or
 * that does not fit the target's revision, is made up for by the change log. */
#include "base/containers.h"
#include "cluster/transfer/internal.h"

/* For all paths together. */
#define KEPT_BYTES_MAX (64 * MIB)

static size_t weight(const Write *write)
{
    return write_size(write) + 4 * sizeof *write;
}

void repeat_note_write(void *data, const Write *write)
{
    Transfers *transfer = data;
    Path *path = transfer->path_of[address_partition(&write->address)];
    if (path == NULL || !path->wants_writes ||
        path->write_bytes + weight(write) > KEPT_BYTES_MAX / transfer->paths->len)
        return;
    Write copy = *write;
    text_ref(copy.bytes);
    copy.drops = array_share(write->drops);
    copy.chunks = array_share(write->chunks);
    copy.hints = array_share(write->hints);
    copy.tallies = NULL;
    g_array_append_val(path->fresh, copy);
    path->write_bytes += weight(write);
}

void repeat_cut(Transfers *transfer, const Shard *source)
{
    FOR_EACH_PATH (path, transfer->paths) {
        if (path->shards[SOURCE] != source)
            continue;
        gsize count;
        g_autofree Write *writes = g_array_steal(path->fresh, &count);
        g_array_append_vals(path->backlog, writes, (guint)count);
    }
}

/* One write of a record, made of several in a row. */
typedef struct {
    Write write;
    GString *bytes;
} Merger;

static void merger_free(void *data)
{
    Merger *merger = data;
    write_clear(&merger->write);
    g_string_free(merger->bytes, TRUE);
    g_free(merger);
}

static void merge(GHashTable *mergers, const Write *next)
{
    Merger *merger = g_hash_table_lookup(mergers, &next->address);
    if (merger == NULL) {
        merger = g_new(Merger, 1);
        *merger = (Merger){{.address = next->address, .revision = next->revision, .skips = -1}, g_string_new(NULL)};
        g_hash_table_insert(mergers, &merger->write.address, merger);
    }
    Write *write = &merger->write;
    /* What follows a removal is left to the log. */
    if (write->removes || write_next_revision(write) != next->revision)
        return;
    write->skips += 1 + next->skips;
    write->replaces = write->replaces || next->replaces;
    write->removes = next->removes;
    g_string_truncate(merger->bytes, next->replaces || next->removes ? 0 : merger->bytes->len);
    if (next->drops != NULL) {
        write_erases(write);
        g_array_append_vals(write->drops, next->drops->data, next->drops->len);
    }
    g_string_append_len(merger->bytes, next->bytes->data, (gssize)next->bytes->size);
    for (guint i = 0; i < array_size(next->chunks); i++)
        write_add_chunk(write, g_array_index(next->chunks, Chunk, i).name, g_array_index(next->chunks, Chunk, i).bytes);
    for (guint i = 0; i < array_size(next->hints); i++) {
        const HintChange *change = &g_array_index(next->hints, HintChange, i);
        write_change_hint(write, &change->hint, change->added);
    }
}

/* A record never gives a chunk the name of one that it has dropped. */
static void leave_out_dropped(Write *write)
{
    if (write->chunks == NULL || !write_is_erasing(write))
        return;
    g_autoptr(GArray) chunks = g_steal_pointer(&write->chunks);
    if (write->removes)
        return;
    g_array_sort(write->drops, (GCompareFunc)chunk_name_compare);
    FOR_EACH_IN (Chunk, chunk, chunks) {
        if (!g_array_binary_search(write->drops, &chunk->name, (GCompareFunc)chunk_name_compare, NULL))
            write_add_chunk(write, chunk->name, chunk->bytes);
    }
}

bool repeat_backlog(Path *path, GError **error)
{
    g_autoptr(GHashTable) mergers = address_table_new(merger_free);
    for (guint i = 0; i < path->backlog->len; i++) {
        const Write *write = &g_array_index(path->backlog, Write, i);
        path->write_bytes -= weight(write);
        if (!revision_covers(revisions_find(path->known, &write->address), write_next_revision(write)))
            merge(mergers, write);
    }
    g_array_set_size(path->backlog, 0);

    g_autoptr(GArray) writes = write_array_new();
    FOR_EACH_VALUE (Merger, merger, mergers) {
        leave_out_dropped(&merger->write);
        write_net_hints(&merger->write);
        merger->write.bytes = text_new(merger->bytes->str, merger->bytes->len);
        g_array_append_val(writes, merger->write);
        merger->write = (Write){.address = merger->write.address};
    }
    return path_commit(path, writes, true, error);
}

static void cut(void *path)
{
    repeat_cut(((Path *)path)->transfer, ((Path *)path)->shards[SOURCE]);
}

bool repeat_all(Path *path, GError **error)
{
    return path->write_bytes == 0 || (worker_call(path->transfer, cut, path, error) && repeat_backlog(path, error));
}

static void forget(void *data)
{
    Path *path = data;
    g_array_set_size(path->fresh, 0);
    g_array_set_size(path->backlog, 0);
    path->write_bytes = 0;
    path->wants_writes = false;
}

void repeat_forget(Path *path)
{
    if (path->transfer != NULL)
        worker_call(path->transfer, forget, path, NULL);
}
