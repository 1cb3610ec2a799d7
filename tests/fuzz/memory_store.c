#include "memory_store.h"

static Overlay *overlay_of(Store *store)
{
    return ((MemoryStore *)store)->overlay;
}

static bool load(Store *store, const Address *address, int64_t *revision, GString *body, G_GNUC_UNUSED GError **error)
{
    const OverlayRecord *record = overlay_find(overlay_of(store), address);
    *revision = record == NULL ? 0 : record->revision;
    if (*revision != 0 && body != NULL)
        g_string_append_len(body, record->bytes->str, (gssize)record->bytes->len);
    return true;
}

static bool load_chunk(Store *store, const Address *address, ChunkName name, Text **bytes, G_GNUC_UNUSED GError **error)
{
    const OverlayChunk *chunk = overlay_find_chunk(overlay_of(store), address, name);
    *bytes = chunk == NULL || chunk->bytes == NULL ? NULL : text_new(chunk->bytes->data, chunk->bytes->size);
    return true;
}

static void commit(Store *store, Write *writes, size_t count, G_GNUC_UNUSED GError **error)
{
    for (size_t i = 0; i < count; i++) {
        Write *write = &writes[i];
        int64_t revision = 0;
        load(store, &write->address, &revision, NULL, NULL);
        write->outcome = revision == write->revision ? WRITE_COMMITTED : WRITE_CONFLICT;
        if (write->outcome == WRITE_COMMITTED)
            overlay_apply(overlay_of(store), write);
    }
}

static bool list_chunks(Store *store, const Address *address, GArray *names, G_GNUC_UNUSED GError **error)
{
    const OverlayRecord *record = overlay_find(overlay_of(store), address);
    if (record != NULL && record->chunk_names != NULL)
        g_array_append_vals(names, record->chunk_names->data, record->chunk_names->len);
    return true;
}

static bool scan(Store *store, const HintScan *range, GArray *keys, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) hints = overlay_scan(overlay_of(store), store->focus, range);
    for (size_t i = 0, taken = 0; i < hints->len && taken < range->limit; i++) {
        const OverlayHint *hint = hints->pdata[i];
        if (hint->added)
            g_array_append_val(keys, hint->key);
        taken += hint->added;
    }
    return true;
}

static bool count_groups(Store *store, const char *prefix, GArray *counts, G_GNUC_UNUSED GError **error)
{
    overlay_count_groups(overlay_of(store), store->focus, prefix, counts);
    return true;
}

static bool tallies(Store *store, const TallyScan *range, GArray *found, G_GNUC_UNUSED GError **error)
{
    overlay_tallies(overlay_of(store), range, found);
    return true;
}

static bool forget(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED const ChangeCursors *passed, NoticesLeft *left,
                   G_GNUC_UNUSED GError **error)
{
    *left = NOTICES_NONE;
    return true;
}

static bool tidy(G_GNUC_UNUSED Store *store, G_GNUC_UNUSED bool idle, G_GNUC_UNUSED GError **error)
{
    return true;
}

static void stay_open(G_GNUC_UNUSED Store *store)
{
}

MemoryStore memory_store(Overlay *overlay, bool is_shared)
{
    static const StoreOps OPS = {.load = load,
                                 .load_chunk = load_chunk,
                                 .commit = commit,
                                 .list_chunks = list_chunks,
                                 .scan = scan,
                                 .count_groups = count_groups,
                                 .tallies = tallies,
                                 .forget = forget,
                                 .tidy = tidy,
                                 .close = stay_open};
    return (MemoryStore){{.ops = &OPS, .focus = ALL_PARTITIONS, .is_shared = is_shared}, overlay};
}
