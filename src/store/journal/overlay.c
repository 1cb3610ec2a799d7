#include "store/journal/overlay.h"

#include "base/containers.h"

static void record_free(void *data)
{
    OverlayRecord *record = data;
    if (record->bytes != NULL)
        g_string_free(record->bytes, TRUE);
    if (record->chunk_names != NULL)
        g_array_unref(record->chunk_names);
    g_free(record);
}

static guint chunk_hash(gconstpointer data)
{
    const OverlayChunk *chunk = data;
    /* Numbers may differ only in their high half, which g_int64_hash leaves out. */
    uint64_t number = (uint64_t)chunk->name.number;
    return address_hash(&chunk->address) + (guint)number + 65599U * (guint)(number >> 32U);
}

static gboolean chunks_equal(gconstpointer left, gconstpointer right)
{
    const OverlayChunk *a = left;
    const OverlayChunk *b = right;
    return address_equal(&a->address, &b->address) && a->name.kind == b->name.kind && a->name.number == b->name.number;
}

static void chunk_free(void *chunk)
{
    text_unref(((OverlayChunk *)chunk)->bytes);
    g_free(chunk);
}

static guint hint_hash(gconstpointer data)
{
    const HintKey *key = data;
    return address_hash(&key->address) + 31U * (guint)key->order + 65599U * (guint)key->item;
}

static gboolean hints_equal(gconstpointer a, gconstpointer b)
{
    return hint_key_compare(a, b) == 0;
}

static guint tally_hash(gconstpointer data)
{
    const Tally *tally = data;
    return group_hash(tally->group) + 31U * (guint)tally->time + 65599U * (guint)tally->item;
}

static gboolean tallies_equal(gconstpointer left, gconstpointer right)
{
    const Tally *a = left;
    const Tally *b = right;
    return a->time == b->time && a->item == b->item && text_equal(a->group, b->group);
}

static void tally_free(void *tally)
{
    text_unref(((Tally *)tally)->group);
    g_free(tally);
}

void overlay_init(Overlay *overlay, int64_t cursor)
{
    *overlay = (Overlay){
        .records = address_table_new(record_free),
        .chunks = g_hash_table_new_full(chunk_hash, chunks_equal, chunk_free, NULL),
        .hints = group_table_new((GDestroyNotify)g_hash_table_unref),
        .tallies = g_hash_table_new_full(tally_hash, tallies_equal, tally_free, NULL),
        .notices = g_array_new(FALSE, FALSE, sizeof(Change)),
        .cursor = cursor,
    };
}

void overlay_empty(Overlay *overlay)
{
    overlay_clear(overlay);
    overlay_init(overlay, overlay->cursor);
}

void overlay_clear(Overlay *overlay)
{
    g_hash_table_unref(overlay->records);
    g_hash_table_unref(overlay->chunks);
    g_hash_table_unref(overlay->hints);
    g_hash_table_unref(overlay->tallies);
    g_array_unref(overlay->notices);
}

OverlayRecord *overlay_find(const Overlay *overlay, const Address *address)
{
    return g_hash_table_lookup(overlay->records, address);
}

OverlayRecord *overlay_remember(Overlay *overlay, const Address *address, int64_t revision)
{
    OverlayRecord *record = g_new(OverlayRecord, 1);
    *record = (OverlayRecord){
        .address = *address, .revision = revision, .base = revision, .is_new = revision == 0, .link.data = record};
    g_hash_table_insert(overlay->records, &record->address, record);
    return record;
}

static gboolean is_unchanged(G_GNUC_UNUSED gpointer address, gpointer record, G_GNUC_UNUSED gpointer data)
{
    return ((const OverlayRecord *)record)->bytes == NULL;
}

void overlay_forget_unchanged(Overlay *overlay)
{
    g_hash_table_foreach_remove(overlay->records, is_unchanged, NULL);
}

const OverlayChunk *overlay_find_chunk(const Overlay *overlay, const Address *address, ChunkName name)
{
    return g_hash_table_lookup(overlay->chunks, &(OverlayChunk){*address, name, NULL});
}

static OverlayRecord *apply_body(Overlay *overlay, const Write *write)
{
    OverlayRecord *record = overlay_find(overlay, &write->address);
    if (record == NULL)
        record = overlay_remember(overlay, &write->address, write->revision);
    if (record->bytes == NULL)
        record->bytes = g_string_sized_new(write->bytes->size);
    else
        g_queue_unlink(&overlay->changed, &record->link);
    if (write->replaces || write->removes)
        g_string_truncate(record->bytes, 0);
    g_string_append_len(record->bytes, write->bytes->data, (gssize)write->bytes->size);
    record->replaces = record->replaces || write->replaces || write->removes;
    record->revision = write_next_revision(write);
    record->cursor = ++overlay->cursor;
    g_queue_push_tail_link(&overlay->changed, &record->link);
    return record;
}

static void apply_chunk(Overlay *overlay, OverlayRecord *record, const Chunk *chunk)
{
    OverlayChunk *kept = g_new(OverlayChunk, 1);
    *kept = (OverlayChunk){record->address, chunk->name, text_ref(chunk->bytes)};
    if (record->chunk_names == NULL)
        record->chunk_names = g_array_new(FALSE, FALSE, sizeof(ChunkName));
    if (g_hash_table_add(overlay->chunks, kept))
        g_array_append_val(record->chunk_names, chunk->name);
}

static void apply_removal(Overlay *overlay, OverlayRecord *record)
{
    for (guint i = 0; i < array_size(record->chunk_names); i++)
        g_hash_table_remove(overlay->chunks,
                            &(OverlayChunk){record->address, g_array_index(record->chunk_names, ChunkName, i), NULL});
    g_clear_pointer(&record->chunk_names, g_array_unref);
    record->was_removed = true;
    g_array_append_vals(overlay->notices, &(Change){record->cursor, record->address, 0}, 1);
}

static void apply_hint(Overlay *overlay, const HintChange *change)
{
    GHashTable *hints = g_hash_table_lookup(overlay->hints, change->hint.group);
    if (hints == NULL) {
        hints = g_hash_table_new_full(hint_hash, hints_equal, g_free, NULL);
        g_hash_table_insert(overlay->hints, text_ref(change->hint.group), hints);
    }
    /* The changes of one hint alternate, so an earlier one is this one's opposite. */
    if (!g_hash_table_remove(hints, &change->hint.key))
        g_hash_table_add(hints, g_memdup2(&(OverlayHint){change->hint.key, change->added}, sizeof(OverlayHint)));
}

static void apply_tally(Overlay *overlay, Tally tally)
{
    tally.time -= tally.time % TALLY_SCALES[0].width;
    Tally *sum = g_hash_table_lookup(overlay->tallies, &tally);
    if (sum != NULL) {
        sum->amount += tally.amount;
    } else {
        text_ref(tally.group);
        g_hash_table_add(overlay->tallies, g_memdup2(&tally, sizeof tally));
    }
}

void overlay_apply(Overlay *overlay, const Write *write)
{
    OverlayRecord *record = apply_body(overlay, write);
    if (write_is_erasing(write) && overlay->erased_at == 0)
        overlay->erased_at = g_get_monotonic_time();
    for (guint i = 0; i < array_size(write->drops); i++)
        apply_chunk(overlay, record, &(Chunk){g_array_index(write->drops, ChunkName, i), NULL});
    if (write->removes)
        apply_removal(overlay, record);
    for (guint i = 0; i < array_size(write->chunks); i++)
        apply_chunk(overlay, record, &g_array_index(write->chunks, Chunk, i));
    for (guint i = 0; i < array_size(write->hints); i++)
        apply_hint(overlay, &g_array_index(write->hints, HintChange, i));
    for (guint i = 0; i < array_size(write->tallies); i++)
        apply_tally(overlay, g_array_index(write->tallies, Tally, i));
    overlay->bytes += write_size(write);
}

static int compare_in_scan(gconstpointer a, gconstpointer b, gpointer scan)
{
    return scan_compare(scan, &(*(const OverlayHint *const *)a)->key, &(*(const OverlayHint *const *)b)->key);
}

GPtrArray *overlay_scan(const Overlay *overlay, PartitionSet focus, const HintScan *scan)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTable *hints = g_hash_table_lookup(overlay->hints, scan->group);
    if (hints == NULL)
        return found;
    FOR_EACH_KEY (OverlayHint, hint, hints) {
        if (partitions_have(&focus, address_partition(&hint->key.address)) &&
            scan_compare(scan, &hint->key, &scan->after) > 0 && scan_compare(scan, &hint->key, &scan->until) <= 0)
            g_ptr_array_add(found, hint);
    }
    HintScan direction = *scan;
    g_ptr_array_sort_with_data(found, compare_in_scan, &direction);
    return found;
}

static int compare_counts(gconstpointer a, gconstpointer b)
{
    return text_compare(((const GroupCount *)a)->group, ((const GroupCount *)b)->group);
}

static int64_t growth_of(GHashTable *hints, PartitionSet focus)
{
    int64_t growth = 0;
    FOR_EACH_KEY (OverlayHint, hint, hints) {
        if (partitions_have(&focus, address_partition(&hint->key.address)))
            growth += hint->added ? 1 : -1;
    }
    return growth;
}

void overlay_count_groups(const Overlay *overlay, PartitionSet focus, const char *prefix, GArray *counts)
{
    GHashTableIter iterator;
    Text *group;
    GHashTable *hints;
    g_hash_table_iter_init(&iterator, overlay->hints);
    while (g_hash_table_iter_next(&iterator, (void **)&group, (void **)&hints)) {
        if (g_str_has_prefix(group->data, prefix)) {
            GroupCount growth = {text_ref(group), growth_of(hints, focus)};
            g_array_append_val(counts, growth);
        }
    }
    g_array_sort(counts, compare_counts);
    guint kept = 0;
    for (guint next = 0; next < counts->len;) {
        GroupCount sum = {text_ref(g_array_index(counts, GroupCount, next).group), 0};
        for (; next < counts->len && text_equal(g_array_index(counts, GroupCount, next).group, sum.group); next++) {
            sum.count += g_array_index(counts, GroupCount, next).count;
            g_clear_pointer(&g_array_index(counts, GroupCount, next).group, text_unref);
        }
        if (sum.count > 0)
            g_array_index(counts, GroupCount, kept++) = sum;
        else
            text_unref(sum.group);
    }
    g_array_set_size(counts, kept);
}

void overlay_tallies(const Overlay *overlay, const TallyScan *scan, GArray *tallies)
{
    const TallyScale *scale = tally_scale(scan->width);
    FOR_EACH_KEY (Tally, tally, overlay->tallies) {
        int64_t time = tally->time - tally->time % scan->width;
        if (tally->amount != 0 && time >= scan->from && tally_scale_has(scale, tally->group) &&
            g_str_has_prefix(tally->group->data, scan->prefix))
            g_array_append_vals(tallies, &(Tally){text_ref(tally->group), time, tally->item, tally->amount}, 1);
    }
}
