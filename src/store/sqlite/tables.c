/* Opening the tables, and reading them. */
#include "base/error.h"
#include "store/sqlite/sqlite.h"
#include "store/sqlite/statements.h"

/* A damaged page is the fault of the records on it, and not of the whole store. */
static bool finish_record(Sqlite *sqlite, sqlite3_stmt *row, const Address *address, GError **error)
{
    int code = sqlite3_reset(row);
    if (code != SQLITE_CORRUPT)
        return code == SQLITE_OK || sqlite_file_fail(&sqlite->file, error);
    /* SQLite would refuse to write in this transaction. */
    sqlite_roll_back(sqlite);
    return fail(error, PAWL_ERROR_DAMAGED, "a page of the SQLite file is damaged, which has a part of %s",
                id_format(&(InstanceId){*address, 1}).text);
}

static bool sqlite_load(Tables *tables, const Address *address, int64_t *revision, GString *body, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, body == NULL ? SQL_REVISION : SQL_PARTS, ADDRESS(address));
    *revision = 0;
    while (next_row(row)) {
        *revision = sqlite3_column_int64(row, 0);
        const char *bytes = body == NULL ? NULL : sqlite3_column_blob(row, 1);
        if (bytes != NULL)
            g_string_append_len(body, bytes, sqlite3_column_bytes(row, 1));
    }
    return finish_record(sqlite, row, address, error);
}

static bool sqlite_load_chunk(Tables *tables, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, SQL_CHUNK, ADDRESS(address), NUMBER(name.kind), NUMBER(name.number));
    *bytes = next_row(row) ? sqlite_column_text(row, 0) : NULL;
    return finish_record(sqlite, row, address, error);
}

static bool sqlite_list_chunks(Tables *tables, const Address *address, GArray *names, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, SQL_CHUNK_NAMES, ADDRESS(address));
    while (next_row(row))
        g_array_append_vals(names, &(ChunkName){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)}, 1);
    return sqlite_finish(sqlite, row, error);
}

static bool sqlite_scan(Tables *tables, PartitionSet focus, const HintScan *scan, GArray *keys, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, scan_is_backwards(scan) ? SQL_SCAN_BACKWARDS : SQL_SCAN_FORWARDS,
                              BYTES(scan->group->data, scan->group->size), KEY(&scan->after), KEY(&scan->until));
    for (size_t before = keys->len; keys->len - before < scan->limit && next_row(row);) {
        HintKey key = sqlite_row_key(row);
        if (partitions_have(&focus, address_partition(&key.address)))
            g_array_append_val(keys, key);
    }
    return sqlite_finish(sqlite, row, error);
}

static char *end_of_prefix(const char *prefix)
{
    /* Names are UTF-8, in which this byte never occurs. */
    return g_strconcat(prefix, "\xff", NULL);
}

static bool sqlite_tallies(Tables *tables, const TallyScan *scan, GArray *tallies, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    g_autofree char *end = end_of_prefix(scan->prefix);
    sqlite3_stmt *row = QUERY(sqlite, SQL_TALLIES, NUMBER(scan->width), NUMBER(scan->from),
                              BYTES(scan->prefix, strlen(scan->prefix)), BYTES(end, strlen(end)));
    while (next_row(row)) {
        Tally tally = {sqlite_column_text(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                       sqlite3_column_int64(row, 3)};
        g_array_append_val(tallies, tally);
    }
    return sqlite_finish(sqlite, row, error);
}

static bool sqlite_count_groups(Tables *tables, G_GNUC_UNUSED PartitionSet focus, const char *prefix, GArray *counts,
                                GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    g_autofree char *end = end_of_prefix(prefix);
    sqlite3_stmt *row = QUERY(sqlite, SQL_GROUPS, BYTES(prefix, strlen(prefix)), BYTES(end, strlen(end)));
    while (next_row(row)) {
        GroupCount count = {sqlite_column_text(row, 0), sqlite3_column_int64(row, 1)};
        g_array_append_val(counts, count);
    }
    return sqlite_finish(sqlite, row, error);
}

/* All partitions share one log, so every cursor in the focus moves past all that was read. */
static bool sqlite_changes(Tables *tables, PartitionSet focus, ChangeCursors *cursors, size_t limit, GArray *changes,
                           GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    int64_t reached = INT64_MAX;
    FOR_EACH_PARTITION (partition, &focus)
        reached = MIN(reached, cursors->of[partition]);
    sqlite3_stmt *row = QUERY(sqlite, SQL_CHANGES, NUMBER(reached));
    for (size_t before = changes->len; changes->len - before < limit && next_row(row);) {
        HintKey columns = sqlite_row_key(row);
        unsigned partition = address_partition(&columns.address);
        reached = columns.order;
        if (partitions_have(&focus, partition) && reached > cursors->of[partition])
            g_array_append_vals(changes, &(Change){reached, columns.address, columns.item}, 1);
    }
    if (!sqlite_finish(sqlite, row, error))
        return false;
    FOR_EACH_PARTITION (partition, &focus)
        cursors->of[partition] = MAX(cursors->of[partition], reached);
    return true;
}

static bool sqlite_last_forgotten(Tables *tables, ChangeCursors *cursors, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = sqlite->statements[SQL_FORGOTTEN];
    while (next_row(row))
        cursors->of[(uint8_t)sqlite3_column_int(row, 0)] = sqlite3_column_int64(row, 1);
    return sqlite_finish(sqlite, row, error);
}

bool sqlite_last_cursor(Tables *tables, G_GNUC_UNUSED PartitionSet partitions, int64_t *cursor, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = sqlite->statements[SQL_LAST_CURSOR];
    *cursor = next_row(row) ? sqlite3_column_int64(row, 0) : 0;
    return sqlite_finish(sqlite, row, error);
}

static bool sqlite_read_journal(Tables *tables, G_GNUC_UNUSED Tenure tenure, JournalVisitor visit, void *context,
                                GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = sqlite->statements[SQL_JOURNAL];
    bool is_sound = true;
    while (is_sound && next_row(row)) {
        const void *bytes = sqlite3_column_blob(row, 1);
        is_sound = visit(context, sqlite3_column_int64(row, 0), bytes, (size_t)sqlite3_column_bytes(row, 1), error);
    }
    return sqlite_finish(sqlite, row, is_sound ? error : NULL) && is_sound;
}

static void sqlite_close(Tables *tables)
{
    Sqlite *sqlite = (Sqlite *)tables;
    for (size_t i = 0; i < SQL_STATEMENTS; i++)
        sqlite3_finalize(sqlite->statements[i]);
    sqlite_file_close(&sqlite->file);
    g_free(sqlite);
}

static const TablesOps SQLITE_OPS = {
    .load = sqlite_load,
    .load_chunk = sqlite_load_chunk,
    .list_chunks = sqlite_list_chunks,
    .walk = sqlite_walk,
    .scan = sqlite_scan,
    .count_groups = sqlite_count_groups,
    .tallies = sqlite_tallies,
    .changes = sqlite_changes,
    .forget = sqlite_forget,
    .last_forgotten = sqlite_last_forgotten,
    .last_cursor = sqlite_last_cursor,
    .read_journal = sqlite_read_journal,
    .append = sqlite_append,
    .fold = sqlite_fold,
    .purge = sqlite_purge,
    .rest = sqlite_rest,
    .close = sqlite_close,
};

static Store *open_store(const char *url, bool writes, GError **error)
{
    const char *path = url + strlen(SQLITE_SCHEME);
    if (*path == '\0') {
        fail(error, PAWL_ERROR_INVALID, "a store is given as " SQLITE_SCHEME "PATH");
        return NULL;
    }
    SqliteFile file;
    if (!(writes ? sqlite_file_open(&file, path, error) : sqlite_file_read(&file, path, true, error)))
        return NULL;
    Sqlite *sqlite = g_new0(Sqlite, 1);
    sqlite->tables.ops = &SQLITE_OPS;
    sqlite->file = file;
    if (sqlite_prepare_statements(sqlite, error))
        return journal_open(&sqlite->tables, error);
    sqlite_close(&sqlite->tables);
    return NULL;
}

Store *sqlite_store_open(const char *url, GError **error)
{
    return open_store(url, true, error);
}

Store *sqlite_store_read(const char *url, GError **error)
{
    return open_store(url, false, error);
}
