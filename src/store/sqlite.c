#include "store/sqlite.h"

#include "base/containers.h"
#include "base/error.h"
#include "store/sqlite_file.h"

#include <string.h>

typedef enum {
    SQL_BEGIN,
    SQL_COMMIT,
    SQL_ROLLBACK,
    SQL_PARTS,
    SQL_REVISION,
    SQL_CHUNK,
    SQL_SCAN_FORWARDS,
    SQL_SCAN_BACKWARDS,
    SQL_GROUPS,
    SQL_CHANGES,
    SQL_LAST_CURSOR,
    SQL_JOURNAL,
    SQL_APPEND,
    SQL_EMPTY_JOURNAL,
    SQL_DELETE_PARTS,
    SQL_INSERT_PART,
    SQL_INSERT_CHUNK,
    SQL_COUNT_GROUP,
    SQL_DELETE_EMPTY_GROUP,
    SQL_INSERT_HINT,
    SQL_DELETE_HINT,
    SQL_TALLIES,
    SQL_ADD_TALLY,
    SQL_DELETE_OLD_TALLIES,
    SQL_STATEMENTS,
} Statement;

#define SCAN(past, within, direction)                                                                                  \
    "SELECT position, address, item FROM hints WHERE group_id = (SELECT id FROM hint_groups WHERE name = ?)"           \
    " AND (position, address, item) " past " (?, ?, ?) AND (position, address, item) " within " (?, ?, ?)"             \
    " ORDER BY position " direction ", address " direction ", item " direction " LIMIT ?"

static const char *const SQL[SQL_STATEMENTS] = {
    [SQL_BEGIN] = "BEGIN",
    [SQL_COMMIT] = "COMMIT",
    [SQL_ROLLBACK] = "ROLLBACK",
    [SQL_PARTS] = "SELECT revision, bytes FROM parts WHERE address = ? ORDER BY revision",
    [SQL_REVISION] = "SELECT revision FROM parts WHERE address = ? ORDER BY revision DESC LIMIT 1",
    [SQL_CHUNK] = "SELECT bytes FROM chunks WHERE address = ? AND kind = ? AND number = ?",
    [SQL_SCAN_FORWARDS] = SCAN(">", "<=", "ASC"),
    [SQL_SCAN_BACKWARDS] = SCAN("<", ">=", "DESC"),
    [SQL_GROUPS] = "SELECT name, count FROM hint_groups WHERE name >= ? AND name < ? ORDER BY name",
    [SQL_CHANGES] = "SELECT cursor, address, revision FROM parts WHERE cursor > ? ORDER BY cursor LIMIT ?",
    [SQL_LAST_CURSOR] = "SELECT max(cursor) FROM parts",
    [SQL_JOURNAL] = "SELECT number, writes FROM journal ORDER BY number",
    [SQL_APPEND] = "INSERT OR REPLACE INTO journal VALUES (?, ?)",
    [SQL_EMPTY_JOURNAL] = "DELETE FROM journal",
    [SQL_DELETE_PARTS] = "DELETE FROM parts WHERE address = ?",
    [SQL_INSERT_PART] = "INSERT OR FAIL INTO parts VALUES (?, ?, ?, ?)",
    [SQL_INSERT_CHUNK] = "INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)",
    [SQL_COUNT_GROUP] = ("INSERT INTO hint_groups (name, count) VALUES (?1, ?2)"
                         " ON CONFLICT (name) DO UPDATE SET count = count + ?2 RETURNING id"),
    [SQL_DELETE_EMPTY_GROUP] = "DELETE FROM hint_groups WHERE id = ? AND count <= 0",
    [SQL_TALLIES] =
        "SELECT name, time, item, amount FROM tallies WHERE width = ? AND time >= ? AND name >= ? AND name < ?",
    [SQL_ADD_TALLY] = "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + ?5",
    [SQL_DELETE_OLD_TALLIES] = "DELETE FROM tallies WHERE width = ? AND time < ?",
    [SQL_INSERT_HINT] = "INSERT OR IGNORE INTO hints VALUES (?, ?, ?, ?)",
    [SQL_DELETE_HINT] = "DELETE FROM hints WHERE group_id = ? AND position = ? AND address = ? AND item = ?",
};

typedef struct {
    Tables tables;
    SqliteFile file;
    sqlite3_stmt *statements[SQL_STATEMENTS];
} Sqlite;

/* A statement's argument: bytes if there are any, else the number. */
typedef struct {
    const void *bytes;
    int64_t number;
} Argument;

#define NUMBER(value) ((Argument){NULL, (int64_t)(value)})
#define BYTES(pointer, size) ((Argument){(pointer), (int64_t)(size)})
#define ADDRESS(address) BYTES((address), sizeof(Address))
#define KEY(key) NUMBER((key)->order), ADDRESS(&(key)->address), NUMBER((key)->item)
#define QUERY(sqlite, statement, ...)                                                                                  \
    bind_arguments((sqlite), (statement), (Argument[]){__VA_ARGS__},                                                   \
                   sizeof((Argument[]){__VA_ARGS__}) / sizeof(Argument))

/* Reads share one transaction until the next write or rest, which saves two lock calls for each of them. */
static sqlite3_stmt *bind_arguments(Sqlite *sqlite, Statement which, const Argument *arguments, size_t count)
{
    if (sqlite3_get_autocommit(sqlite->file.database)) {
        sqlite3_step(sqlite->statements[SQL_BEGIN]);
        sqlite3_reset(sqlite->statements[SQL_BEGIN]);
    }
    sqlite3_stmt *statement = sqlite->statements[which];
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].bytes != NULL)
            sqlite3_bind_blob64(statement, (int)i + 1, arguments[i].bytes, (uint64_t)arguments[i].number,
                                SQLITE_STATIC);
        else
            sqlite3_bind_int64(statement, (int)i + 1, arguments[i].number);
    }
    return statement;
}

static bool next_row(sqlite3_stmt *statement)
{
    return sqlite3_step(statement) == SQLITE_ROW;
}

/* Ends a statement, and reports what made a step of it fail. */
static bool finish(Sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    return sqlite3_reset(statement) == SQLITE_OK || sqlite_file_fail(&sqlite->file, error);
}

static bool run(Sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    sqlite3_step(statement);
    return finish(sqlite, statement, error);
}

static void sqlite_rest(Tables *tables)
{
    Sqlite *sqlite = (Sqlite *)tables;
    if (!sqlite3_get_autocommit(sqlite->file.database))
        run(sqlite, sqlite->statements[SQL_ROLLBACK], NULL);
}

static bool end_transaction(Sqlite *sqlite, bool is_whole, GError **error)
{
    if (is_whole && run(sqlite, sqlite->statements[SQL_COMMIT], error))
        return true;
    sqlite_rest(&sqlite->tables);
    return false;
}

static Text *column_text(sqlite3_stmt *row, int column)
{
    const void *bytes = sqlite3_column_blob(row, column);
    return text_new(bytes, (size_t)sqlite3_column_bytes(row, column));
}

static Address column_address(sqlite3_stmt *row, int column)
{
    Address address = {0};
    const void *bytes = sqlite3_column_blob(row, column);
    if (sqlite3_column_bytes(row, column) == sizeof address)
        memcpy(&address, bytes, sizeof address);
    return address;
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
    return finish(sqlite, row, error);
}

static bool sqlite_load_chunk(Tables *tables, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, SQL_CHUNK, ADDRESS(address), NUMBER(name.kind), NUMBER(name.number));
    *bytes = next_row(row) ? column_text(row, 0) : NULL;
    return finish(sqlite, row, error);
}

static bool sqlite_scan(Tables *tables, const HintScan *scan, GArray *keys, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, scan_is_backwards(scan) ? SQL_SCAN_BACKWARDS : SQL_SCAN_FORWARDS,
                              BYTES(scan->group->data, scan->group->size), KEY(&scan->after), KEY(&scan->until),
                              NUMBER(MIN(scan->limit, (size_t)INT64_MAX)));
    while (next_row(row)) {
        HintKey key = {sqlite3_column_int64(row, 0), column_address(row, 1), sqlite3_column_int64(row, 2)};
        g_array_append_val(keys, key);
    }
    return finish(sqlite, row, error);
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
        Tally tally = {column_text(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                       sqlite3_column_int64(row, 3)};
        g_array_append_val(tallies, tally);
    }
    return finish(sqlite, row, error);
}

static bool sqlite_count_groups(Tables *tables, const char *prefix, GArray *counts, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    g_autofree char *end = end_of_prefix(prefix);
    sqlite3_stmt *row = QUERY(sqlite, SQL_GROUPS, BYTES(prefix, strlen(prefix)), BYTES(end, strlen(end)));
    while (next_row(row)) {
        GroupCount count = {column_text(row, 0), sqlite3_column_int64(row, 1)};
        g_array_append_val(counts, count);
    }
    return finish(sqlite, row, error);
}

static bool sqlite_changes(Tables *tables, int64_t cursor, size_t limit, GArray *changes, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = QUERY(sqlite, SQL_CHANGES, NUMBER(cursor), NUMBER(MIN(limit, (size_t)INT64_MAX)));
    while (next_row(row)) {
        Change change = {sqlite3_column_int64(row, 0), column_address(row, 1), sqlite3_column_int64(row, 2)};
        g_array_append_val(changes, change);
    }
    return finish(sqlite, row, error);
}

static bool sqlite_last_cursor(Tables *tables, int64_t *cursor, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = sqlite->statements[SQL_LAST_CURSOR];
    *cursor = next_row(row) ? sqlite3_column_int64(row, 0) : 0;
    return finish(sqlite, row, error);
}

static bool sqlite_read_journal(Tables *tables, JournalVisitor visit, void *context, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite3_stmt *row = sqlite->statements[SQL_JOURNAL];
    bool is_sound = true;
    while (is_sound && next_row(row)) {
        const void *bytes = sqlite3_column_blob(row, 1);
        is_sound = visit(context, sqlite3_column_int64(row, 0), bytes, (size_t)sqlite3_column_bytes(row, 1), error);
    }
    return finish(sqlite, row, is_sound ? error : NULL) && is_sound;
}

static bool sqlite_append(Tables *tables, int64_t number, const GString *row, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    bool is_written = run(sqlite, QUERY(sqlite, SQL_APPEND, NUMBER(number), BYTES(row->str, row->len)), error);
    return end_transaction(sqlite, is_written, error);
}

static bool fold_records(Sqlite *sqlite, const Overlay *overlay, GError **error)
{
    FOR_EACH_LINK (link, &overlay->changed) {
        const OverlayRecord *record = link->data;
        if (record->replaces && !record->is_new &&
            !run(sqlite, QUERY(sqlite, SQL_DELETE_PARTS, ADDRESS(&record->address)), error))
            return false;
        if (!run(sqlite,
                 QUERY(sqlite, SQL_INSERT_PART, NUMBER(record->cursor), ADDRESS(&record->address),
                       NUMBER(record->revision), BYTES(record->bytes->str, record->bytes->len)),
                 error))
            return false;
    }
    return true;
}

static bool fold_chunks(Sqlite *sqlite, const Overlay *overlay, GError **error)
{
    GHashTableIter iterator;
    OverlayChunk *chunk;
    g_hash_table_iter_init(&iterator, overlay->chunks);
    while (g_hash_table_iter_next(&iterator, (void **)&chunk, NULL)) {
        if (!run(sqlite,
                 QUERY(sqlite, SQL_INSERT_CHUNK, ADDRESS(&chunk->address), NUMBER(chunk->name.kind),
                       NUMBER(chunk->name.number), BYTES(chunk->bytes->data, chunk->bytes->size)),
                 error))
            return false;
    }
    return true;
}

static bool fold_group(Sqlite *sqlite, const Overlay *overlay, const Text *group, GError **error)
{
    g_autoptr(GPtrArray) sorted = overlay_scan(overlay, &(HintScan){group, HINT_KEY_FIRST, HINT_KEY_LAST, SIZE_MAX});
    OverlayHint *const *changes = (OverlayHint *const *)sorted->pdata;
    size_t count = sorted->len;
    if (count == 0)
        return true;
    int64_t growth = 0;
    for (size_t i = 0; i < count; i++)
        growth += changes[i]->added ? 1 : -1;
    sqlite3_stmt *row = QUERY(sqlite, SQL_COUNT_GROUP, BYTES(group->data, group->size), NUMBER(growth));
    int64_t id = next_row(row) ? sqlite3_column_int64(row, 0) : 0;
    if (!finish(sqlite, row, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Statement statement = changes[i]->added ? SQL_INSERT_HINT : SQL_DELETE_HINT;
        if (!run(sqlite, QUERY(sqlite, statement, NUMBER(id), KEY(&changes[i]->key)), error))
            return false;
    }
    return run(sqlite, QUERY(sqlite, SQL_DELETE_EMPTY_GROUP, NUMBER(id)), error);
}

static bool fold_hints(Sqlite *sqlite, const Overlay *overlay, GError **error)
{
    GHashTableIter iterator;
    Text *group;
    g_hash_table_iter_init(&iterator, overlay->hints);
    while (g_hash_table_iter_next(&iterator, (void **)&group, NULL)) {
        if (!fold_group(sqlite, overlay, group, error))
            return false;
    }
    return true;
}

static bool fold_tallies(Sqlite *sqlite, const Overlay *overlay, int64_t width, GError **error)
{
    g_autoptr(GArray) tallies = tally_array_new();
    overlay_tallies(overlay, &(TallyScan){"", width, 0}, tallies);
    int64_t latest = 0;
    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = &g_array_index(tallies, Tally, i);
        latest = MAX(latest, tally->time);
        if (!run(sqlite,
                 QUERY(sqlite, SQL_ADD_TALLY, NUMBER(width), NUMBER(tally->time),
                       BYTES(tally->group->data, tally->group->size), NUMBER(tally->item), NUMBER(tally->amount)),
                 error))
            return false;
    }
    return run(sqlite, QUERY(sqlite, SQL_DELETE_OLD_TALLIES, NUMBER(width), NUMBER(latest - TALLY_SPANS_KEPT * width)),
               error);
}

static bool sqlite_fold(Tables *tables, const Overlay *overlay, GError **error)
{
    Sqlite *sqlite = (Sqlite *)tables;
    /* The journal goes first, so that its pages are used again at once. */
    bool is_whole = run(sqlite, bind_arguments(sqlite, SQL_EMPTY_JOURNAL, NULL, 0), error) &&
                    fold_records(sqlite, overlay, error) && fold_chunks(sqlite, overlay, error) &&
                    fold_hints(sqlite, overlay, error);
    for (size_t i = 0; is_whole && i < G_N_ELEMENTS(TALLY_WIDTHS); i++)
        is_whole = fold_tallies(sqlite, overlay, TALLY_WIDTHS[i], error);
    return end_transaction(sqlite, is_whole, error);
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
    .scan = sqlite_scan,
    .count_groups = sqlite_count_groups,
    .tallies = sqlite_tallies,
    .changes = sqlite_changes,
    .last_cursor = sqlite_last_cursor,
    .read_journal = sqlite_read_journal,
    .append = sqlite_append,
    .fold = sqlite_fold,
    .rest = sqlite_rest,
    .close = sqlite_close,
};

Tables *sqlite_open(const char *path, GError **error)
{
    SqliteFile file;
    if (!sqlite_file_open(&file, path, error))
        return NULL;
    Sqlite *sqlite = g_new0(Sqlite, 1);
    sqlite->tables.ops = &SQLITE_OPS;
    sqlite->file = file;
    for (size_t i = 0; i < SQL_STATEMENTS; i++) {
        if (sqlite3_prepare_v3(file.database, SQL[i], -1, SQLITE_PREPARE_PERSISTENT, &sqlite->statements[i], NULL) !=
            SQLITE_OK) {
            sqlite_file_fail(&file, error);
            sqlite_close(&sqlite->tables);
            return NULL;
        }
    }
    return &sqlite->tables;
}
