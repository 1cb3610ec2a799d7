#include "base/error.h"
#include "base/limits.h"
#include "base/packed_write.h"
#include "store/journal/internal.h"

/* A larger fold writes each index page for more records, and holds up the next commit for longer. */
#define FOLD_RECORDS 4096
#define FOLD_BYTES (8 * MIB)
/* Shared tables take longer over each record, so their folds are smaller while the batches are. */
#define SHARED_FOLD_RECORDS_MIN 512
#define SHARED_FOLD_BATCHES 16
/* What has been erased stays in the tables no longer than this, on a store that is never idle. */
#define ERASURE_DELAY (5 * G_TIME_SPAN_SECOND)
/* While folds fail, the overlay may grow to this before writes are refused. */
#define OVERLAY_BYTES_MAX (256 * MIB)

/* A JournalVisitor. Each write gets the place in the change log that it had when it was committed. */
static bool replay_row(void *context, int64_t number, const void *row, size_t size, GError **error)
{
    Overlay *overlay = context;
    overlay->cursor = MAX(overlay->cursor, number - 1);
    g_auto(Unpacker) unpacker;
    unpacker_init(&unpacker, row, size);
    while (unpacker_has_more(&unpacker)) {
        msgpack_object value;
        bool is_bad = !unpacker_next(&unpacker, &value);
        Write write = is_bad ? (Write){0} : unpack_write(reading_of(&value, &is_bad));
        if (!is_bad)
            overlay_apply(overlay, &write);
        write_clear(&write);
        if (is_bad)
            return fail(error, PAWL_ERROR_STORAGE, "row %" PRId64 " of the store's journal is damaged", number);
    }
    return true;
}

static void empty_overlay(Journal *journal)
{
    overlay_empty(&journal->overlay);
    g_hash_table_remove_all(journal->fetched);
    journal->has_rows = false;
    journal->largest_batch = 0;
}

static bool read_own_journal(Journal *journal, GError **error)
{
    bool is_read =
        journal->tables->ops->read_journal(journal->tables, journal->tenure, replay_row, &journal->overlay, error);
    journal->has_rows = journal->overlay.changed.length > 0;
    return is_read;
}

/* An append or a fold that failed may have landed, or may still be on its way. Once it has been shut out, the journal
 * in the database tells what is left to fold. */
bool journal_settle(Journal *journal, GError **error)
{
    Tables *tables = journal->tables;
    if (tables->sharing == NULL || (!journal->is_stale && tables->sharing->is_in_step(tables)))
        return true;
    journal->is_stale = true;
    if (!journal->is_evicted && !tables->sharing->resume(tables, journal->tenure, &journal->is_evicted, error))
        return false;
    empty_overlay(journal);
    if (journal->is_evicted)
        return fail(error, PAWL_ERROR_STORAGE, "this node has lost its lease on the store");
    int64_t reached = journal->overlay.cursor;
    journal->overlay.cursor = 0;
    journal->is_stale = !read_own_journal(journal, error);
    journal->overlay.cursor = MAX(journal->overlay.cursor, reached);
    return !journal->is_stale;
}

static bool append_row(Journal *journal, const GString *row, GError **error)
{
    bool is_synced = journal->tables->ops->append(journal->tables, journal->overlay.cursor + 1, row, error);
    journal->has_stray_row = !is_synced && !journal->store.is_shared;
    journal->has_rows = journal->has_rows || is_synced;
    return is_synced;
}

static bool fold(Journal *journal, GError **error)
{
    if (!journal_settle(journal, error) ||
        (journal->has_rows &&
         !journal->tables->ops->fold(journal->tables, journal->tenure, &journal->overlay, error))) {
        journal->failed_fold_at = journal->overlay.bytes + 1;
        return false;
    }
    empty_overlay(journal);
    journal->failed_fold_at = 0;
    return true;
}

static bool commit_row(Journal *journal, Write *writes, size_t count, GError **error)
{
    const SharingOps *sharing = journal->tables->sharing;
    if (journal->overlay.bytes > OVERLAY_BYTES_MAX && !fold(journal, error))
        return false;
    if (sharing != NULL && !journal_fetch_revisions(journal, writes, count, error))
        return false;
    g_autoptr(GString) row = g_string_sized_new(256 * count);
    for (size_t i = 0; i < count; i++) {
        int64_t revision;
        if (!journal_load(&journal->store, &writes[i].address, &revision, NULL, error))
            return false;
        if (revision == writes[i].revision)
            pack_write(row, &writes[i]);
        else
            writes[i].outcome = WRITE_CONFLICT;
    }
    if (row->len > 0)
        return append_row(journal, row, error);
    return sharing == NULL || sharing->check_tenure(journal->tables, error);
}

static void journal_commit(Store *store, Write *writes, size_t count, GError **error)
{
    Journal *journal = (Journal *)store;
    for (size_t i = 0; i < count; i++)
        writes[i].outcome = WRITE_UNKNOWN;
    if (!commit_row(journal, writes, count, error))
        return;
    journal->largest_batch = MAX(journal->largest_batch, count);
    for (size_t i = 0; i < count; i++) {
        if (writes[i].outcome == WRITE_UNKNOWN) {
            writes[i].outcome = WRITE_COMMITTED;
            overlay_apply(&journal->overlay, &writes[i]);
        }
    }
}

static bool is_fold_due(const Store *store)
{
    const Journal *journal = (const Journal *)store;
    const Overlay *overlay = &journal->overlay;
    if (journal->failed_fold_at > 0)
        return overlay->bytes > journal->failed_fold_at + FOLD_BYTES;
    size_t records = FOLD_RECORDS;
    if (journal->store.is_shared)
        records = CLAMP(SHARED_FOLD_BATCHES * journal->largest_batch, SHARED_FOLD_RECORDS_MIN, 2 * FOLD_RECORDS);
    return overlay->changed.length >= records || overlay->bytes >= FOLD_BYTES ||
           (overlay->erased_at != 0 && g_get_monotonic_time() > overlay->erased_at + ERASURE_DELAY);
}

static bool journal_tidy(Store *store, bool idle, GError **error)
{
    Journal *journal = (Journal *)store;
    if (store->is_shared && (journal->tenure == 0 || journal->is_evicted))
        return true;
    bool is_well = true;
    if (idle && journal->has_stray_row) {
        g_autoptr(GString) nothing = g_string_new(NULL);
        is_well = append_row(journal, nothing, error);
    }
    if (is_well && (idle || is_fold_due(store)))
        is_well = fold(journal, error);
    if (idle && journal->tables->ops->rest != NULL)
        journal->tables->ops->rest(journal->tables);
    return is_well;
}

/* A tenure folds before it gives up a partition and after it gains one, so no two journals have the same record. */
static bool fold_evicted(Tables *tables, GError **error)
{
    g_autoptr(GArray) evicted = g_array_new(FALSE, FALSE, sizeof(Tenure));
    bool is_well = tables->sharing->list_evicted(tables, evicted, error);
    for (guint i = 0; is_well && i < evicted->len; i++) {
        Tenure tenure = g_array_index(evicted, Tenure, i);
        Overlay left;
        overlay_init(&left, 0);
        is_well = tables->ops->read_journal(tables, tenure, replay_row, &left, error) &&
                  tables->ops->fold(tables, tenure, &left, error);
        overlay_clear(&left);
    }
    return is_well;
}

static bool journal_take(Store *store, Tenure tenure, PartitionSet partitions, GError **error)
{
    Journal *journal = (Journal *)store;
    Tables *tables = journal->tables;
    if (!store->is_shared)
        return true;
    if (tenure != journal->tenure) {
        journal->tenure = tenure;
        journal->is_evicted = false;
        journal->is_stale = true;
    }
    int64_t cursor;
    if (!fold(journal, error) || !tables->sharing->check_tenure(tables, error) || !fold_evicted(tables, error) ||
        !tables->ops->last_cursor(tables, partitions, &cursor, error))
        return false;
    journal->overlay.cursor = MAX(journal->overlay.cursor, cursor);
    return true;
}

static bool journal_leave(Store *store, G_GNUC_UNUSED PartitionSet partitions, GError **error)
{
    return store->is_shared ? fold((Journal *)store, error) : journal_tidy(store, true, error);
}

static bool journal_purge(Store *store, unsigned partition, bool *is_empty, GError **error)
{
    Journal *journal = (Journal *)store;
    *is_empty = false;
    return journal_leave(store, ALL_PARTITIONS, error) &&
           journal->tables->ops->purge(journal->tables, partition, is_empty, error);
}

static bool journal_forget(Store *store, const ChangeCursors *passed, NoticesLeft *left, GError **error)
{
    Journal *journal = (Journal *)store;
    *left = NOTICES_NONE;
    if (partitions_are_none(store->focus))
        return true;
    return journal_settle(journal, error) && (journal->overlay.notices->len == 0 || fold(journal, error)) &&
           journal->tables->ops->forget(journal->tables, store->focus, passed, left, error);
}

static bool journal_last_forgotten(Store *store, ChangeCursors *cursors, GError **error)
{
    Journal *journal = (Journal *)store;
    *cursors = (ChangeCursors){{0}};
    return journal_settle(journal, error) && journal->tables->ops->last_forgotten(journal->tables, cursors, error);
}

static void journal_free(Journal *journal)
{
    journal->tables->ops->close(journal->tables);
    overlay_clear(&journal->overlay);
    g_hash_table_unref(journal->fetched);
    g_free(journal);
}

static void journal_close(Store *store)
{
    Journal *journal = (Journal *)store;
    /* If this fails, the journal stays for the next holder. */
    if (!store->is_shared || (!journal->is_stale && journal->tables->sharing->is_in_step(journal->tables)))
        journal_tidy(store, true, NULL);
    journal_free(journal);
}

#define JOURNAL_OPS                                                                                                    \
    .load = journal_load, .load_chunk = journal_load_chunk, .commit = journal_commit,                                  \
    .list_chunks = journal_list_chunks, .scan = journal_scan, .count_groups = journal_count_groups,                    \
    .tallies = journal_tallies, .changes = journal_changes, .tidy = journal_tidy, .take = journal_take,                \
    .leave = journal_leave, .purge = journal_purge, .forget = journal_forget,                                          \
    .last_forgotten = journal_last_forgotten, .walk = journal_walk, .needs_tidying = is_fold_due,                      \
    .close = journal_close

static const StoreOps OWN_OPS = {JOURNAL_OPS};
static const StoreOps SHARED_OPS = {JOURNAL_OPS, .prefetch = journal_prefetch};

Store *journal_open(Tables *tables, GError **error)
{
    bool is_shared = tables->sharing != NULL;
    Journal *journal = g_new0(Journal, 1);
    journal->store =
        (Store){.ops = is_shared ? &SHARED_OPS : &OWN_OPS, .focus = ALL_PARTITIONS, .is_shared = is_shared};
    journal->tables = tables;
    journal->fetched = journal_fetched_new();
    overlay_init(&journal->overlay, 0);
    if (is_shared || (tables->ops->last_cursor(tables, ALL_PARTITIONS, &journal->overlay.cursor, error) &&
                      read_own_journal(journal, error)))
        return &journal->store;
    journal_free(journal);
    return NULL;
}
