/* Each read is the tables' answer, corrected by the overlay. */
#include "base/containers.h"
#include "base/error.h"
#include "store/journal/internal.h"

/* A write usually follows a load, and its compare-and-set then needs no query. */
#define REVISIONS_REMEMBERED 16384

typedef struct {
    Address address;
    int64_t revision;
    GString *body;
} Fetched;

static void fetched_free(void *fetched)
{
    g_string_free(((Fetched *)fetched)->body, TRUE);
    g_free(fetched);
}

GHashTable *journal_fetched_new(void)
{
    return address_table_new(fetched_free);
}

static bool has_room_to_remember(const Overlay *overlay)
{
    return g_hash_table_size(overlay->records) - overlay->changed.length < REVISIONS_REMEMBERED;
}

static bool has_whole_body(const OverlayRecord *record)
{
    return record != NULL && (record->is_new || record->replaces);
}

static void keep_fetched(void *context, const Address *address, int64_t revision, GString *body)
{
    Journal *journal = context;
    if (overlay_find(&journal->overlay, address) == NULL)
        overlay_remember(&journal->overlay, address, revision);
    if (body != NULL) {
        Fetched *fetched = g_memdup2(&(Fetched){*address, revision, body}, sizeof *fetched);
        g_hash_table_replace(journal->fetched, &fetched->address, fetched);
    }
}

/* The addresses lie `stride` bytes apart. */
static bool fetch(Journal *journal, const Address *first, size_t stride, size_t count, bool wants_bodies,
                  GError **error)
{
    if (!journal_settle(journal, error))
        return false;
    if (!has_room_to_remember(&journal->overlay)) {
        overlay_forget_unchanged(&journal->overlay);
        g_hash_table_remove_all(journal->fetched);
    }
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(Address));
    for (size_t i = 0; i < count; i++) {
        const Address *address = (const Address *)((const char *)first + i * stride);
        const OverlayRecord *record = overlay_find(&journal->overlay, address);
        if (wants_bodies ? !has_whole_body(record) : record == NULL)
            g_array_append_vals(missing, address, 1);
    }
    return missing->len == 0 ||
           journal->tables->sharing->load_many(journal->tables, missing, wants_bodies, keep_fetched, journal, error);
}

bool journal_fetch_revisions(Journal *journal, const Write *writes, size_t count, GError **error)
{
    return fetch(journal, count == 0 ? NULL : &writes->address, sizeof *writes, count, false, error);
}

bool journal_prefetch(Store *store, const Address *addresses, size_t count, GError **error)
{
    Journal *journal = (Journal *)store;
    g_hash_table_remove_all(journal->fetched);
    return fetch(journal, addresses, sizeof *addresses, count, true, error);
}

static void append_string(GString *body, const GString *more)
{
    g_string_append_len(body, more->str, (gssize)more->len);
}

bool journal_load(Store *store, const Address *address, int64_t *revision, GString *body, GError **error)
{
    Journal *journal = (Journal *)store;
    if (!journal_settle(journal, error))
        return false;
    const OverlayRecord *record = overlay_find(&journal->overlay, address);
    if (record == NULL || (body != NULL && !has_whole_body(record))) {
        const Fetched *fetched = record == NULL ? NULL : g_hash_table_lookup(journal->fetched, address);
        if (fetched != NULL) {
            *revision = fetched->revision;
            append_string(body, fetched->body);
        } else if (!journal->tables->ops->load(journal->tables, address, revision, body, error)) {
            return false;
        }
        /* Its successor has folded this journal. Adding the overlay again would make a sound record look damaged. */
        if (store->is_shared && record != NULL && record->bytes != NULL && *revision != record->base) {
            journal->is_stale = true;
            return fail(error, PAWL_ERROR_STORAGE, "this node has lost its lease on the store");
        }
    }
    if (record == NULL) {
        if (has_room_to_remember(&journal->overlay))
            overlay_remember(&journal->overlay, address, *revision);
        return true;
    }
    *revision = record->revision;
    if (body != NULL && record->bytes != NULL)
        append_string(body, record->bytes);
    return true;
}

static bool may_have_folded_chunks(const OverlayRecord *record)
{
    return record == NULL || !(record->is_new || record->was_removed);
}

bool journal_load_chunk(Store *store, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    Journal *journal = (Journal *)store;
    *bytes = NULL;
    if (!journal_settle(journal, error))
        return false;
    const OverlayChunk *chunk = overlay_find_chunk(&journal->overlay, address, name);
    *bytes = chunk == NULL ? NULL : text_ref(chunk->bytes);
    return chunk != NULL || !may_have_folded_chunks(overlay_find(&journal->overlay, address)) ||
           journal->tables->ops->load_chunk(journal->tables, address, name, bytes, error);
}

bool journal_list_chunks(Store *store, const Address *address, GArray *names, GError **error)
{
    Journal *journal = (Journal *)store;
    if (!journal_settle(journal, error))
        return false;
    const OverlayRecord *record = overlay_find(&journal->overlay, address);
    g_autoptr(GArray) folded = g_array_new(FALSE, FALSE, sizeof(ChunkName));
    if (may_have_folded_chunks(record) && !journal->tables->ops->list_chunks(journal->tables, address, folded, error))
        return false;
    for (guint i = 0; i < folded->len; i++) {
        if (overlay_find_chunk(&journal->overlay, address, g_array_index(folded, ChunkName, i)) == NULL)
            g_array_append_val(names, g_array_index(folded, ChunkName, i));
    }
    for (guint i = 0; record != NULL && i < array_size(record->chunk_names); i++) {
        ChunkName name = g_array_index(record->chunk_names, ChunkName, i);
        if (overlay_find_chunk(&journal->overlay, address, name)->bytes != NULL)
            g_array_append_val(names, name);
    }
    return true;
}

bool journal_scan(Store *store, const HintScan *scan, GArray *keys, GError **error)
{
    Journal *journal = (Journal *)store;
    if (partitions_are_none(store->focus))
        return true;
    if (!journal_settle(journal, error))
        return false;
    g_autoptr(GPtrArray) changes = overlay_scan(&journal->overlay, store->focus, scan);
    g_autoptr(GArray) folded = g_array_new(FALSE, FALSE, sizeof(HintKey));
    HintScan wider = *scan;
    for (guint i = 0; i < changes->len && wider.limit < SIZE_MAX; i++)
        wider.limit += !((const OverlayHint *)changes->pdata[i])->added;
    if (!journal->tables->ops->scan(journal->tables, store->focus, &wider, folded, error))
        return false;

    guint next_folded = 0;
    guint next_change = 0;
    for (size_t found = 0; found < scan->limit && (next_folded < folded->len || next_change < changes->len);) {
        const HintKey *key = next_folded < folded->len ? &g_array_index(folded, HintKey, next_folded) : NULL;
        const OverlayHint *change = next_change < changes->len ? changes->pdata[next_change] : NULL;
        int side = change == NULL ? -1 : key == NULL ? 1 : scan_compare(scan, key, &change->key);
        next_folded += side <= 0;
        next_change += side >= 0;
        if (side < 0 || change->added) {
            g_array_append_vals(keys, side < 0 ? key : &change->key, 1);
            found++;
        }
    }
    return true;
}

bool journal_count_groups(Store *store, const char *prefix, GArray *counts, GError **error)
{
    Journal *journal = (Journal *)store;
    if (partitions_are_none(store->focus))
        return true;
    PartitionSet focus = store->is_shared ? store->focus : ALL_PARTITIONS;
    if (!journal_settle(journal, error) ||
        !journal->tables->ops->count_groups(journal->tables, focus, prefix, counts, error))
        return false;
    overlay_count_groups(&journal->overlay, focus, prefix, counts);
    return true;
}

bool journal_tallies(Store *store, const TallyScan *scan, GArray *tallies, GError **error)
{
    Journal *journal = (Journal *)store;
    if (!journal_settle(journal, error))
        return false;
    overlay_tallies(&journal->overlay, scan, tallies);
    return journal->tables->ops->tallies(journal->tables, scan, tallies, error);
}

bool journal_changes(Store *store, ChangeCursors *cursors, size_t limit, GArray *changes, GError **error)
{
    Journal *journal = (Journal *)store;
    size_t before = changes->len;
    if (partitions_are_none(store->focus))
        return true;
    if (!journal_settle(journal, error) ||
        !journal->tables->ops->changes(journal->tables, store->focus, cursors, limit, changes, error))
        return false;
    const GArray *notices = journal->overlay.notices;
    guint next_notice = 0;
    /* No notice lies past the last record, since a removal changes its record. */
    for (const GList *link = journal->overlay.changed.head; link != NULL && changes->len - before < limit;) {
        const OverlayRecord *record = link->data;
        Change change = {record->cursor, record->address, record->revision};
        if (next_notice < notices->len && g_array_index(notices, Change, next_notice).cursor <= record->cursor)
            change = g_array_index(notices, Change, next_notice++);
        link = change.cursor == record->cursor ? link->next : link;
        unsigned partition = address_partition(&change.address);
        if (partitions_have(&store->focus, partition) && change.cursor > cursors->of[partition]) {
            g_array_append_val(changes, change);
            cursors->of[partition] = change.cursor;
        }
    }
    return true;
}
