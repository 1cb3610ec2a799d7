#include "store/sqlite/statements.h"

#include "store/sqlite/sqlite.h"

#include <stdatomic.h>

#define SCAN(past, within, direction)                                                                                  \
    "SELECT position, address, item FROM hints WHERE group_id = (SELECT id FROM hint_groups WHERE name = ?)"           \
    " AND (position, address, item) " past " (?, ?, ?) AND (position, address, item) " within " (?, ?, ?)"             \
    " ORDER BY position " direction ", address " direction ", item " direction

#define PURGE(table)                                                                                                   \
    "DELETE FROM " table " WHERE rowid IN (SELECT rowid FROM " table " WHERE address BETWEEN ? AND ? LIMIT ?)"

static const char *const SQL[SQL_STATEMENTS] = {
    [SQL_BEGIN] = "BEGIN",
    [SQL_COMMIT] = "COMMIT",
    [SQL_ROLLBACK] = "ROLLBACK",
    [SQL_PARTS] = "SELECT revision, bytes FROM parts WHERE address = ? ORDER BY revision",
    [SQL_REVISION] = "SELECT revision FROM parts WHERE address = ? ORDER BY revision DESC LIMIT 1",
    [SQL_CHUNK] = "SELECT bytes FROM chunks WHERE address = ? AND kind = ? AND number = ?",
    [SQL_CHUNK_NAMES] = "SELECT kind, number FROM chunks WHERE address = ?",
    [SQL_PART_CURSORS] = "SELECT cursor, address, revision FROM parts WHERE address >= ? ORDER BY address, revision",
    [SQL_PARTS_FROM] = "SELECT cursor, address, revision, bytes FROM parts WHERE cursor >= ? ORDER BY cursor",
    [SQL_PART] = "SELECT cursor, address, revision, bytes FROM parts WHERE cursor = ?",
    [SQL_SCAN_FORWARDS] = SCAN(">", "<=", "ASC"),
    [SQL_SCAN_BACKWARDS] = SCAN("<", ">=", "DESC"),
    [SQL_GROUPS] = "SELECT name, count FROM hint_groups WHERE name >= ? AND name < ? ORDER BY name",
    [SQL_CHANGES] = ("SELECT cursor, address, revision FROM parts WHERE cursor > ?1 AND revision > 0"
                     " UNION ALL SELECT cursor, address, 0 FROM notices WHERE cursor > ?1 ORDER BY 1"),
    [SQL_LAST_CURSOR] = "SELECT max(cursor) FROM parts",
    [SQL_JOURNAL] = "SELECT number, writes FROM journal ORDER BY number",
    [SQL_APPEND] = "INSERT OR REPLACE INTO journal VALUES (?, ?)",
    [SQL_EMPTY_JOURNAL] = "DELETE FROM journal",
    [SQL_DELETE_PARTS] = "DELETE FROM parts WHERE address = ?",
    [SQL_INSERT_PART] = "INSERT OR FAIL INTO parts VALUES (?, ?, ?, ?)",
    [SQL_INSERT_CHUNK] = "INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)",
    [SQL_DELETE_CHUNK] = "DELETE FROM chunks WHERE address = ? AND kind = ? AND number = ?",
    [SQL_DELETE_CHUNKS] = "DELETE FROM chunks WHERE address = ?",
    [SQL_INSERT_NOTICE] = "INSERT INTO notices VALUES (?, ?, ?)",
    [SQL_FIRST_NOTICE] = "SELECT cursor FROM notices WHERE partition = ? ORDER BY cursor LIMIT 1",
    [SQL_FORGET_NOTICES] = ("DELETE FROM notices WHERE cursor IN"
                            " (SELECT cursor FROM notices WHERE partition = ? AND cursor <= ? LIMIT ?)"),
    [SQL_NOTE_FORGOTTEN] =
        ("INSERT INTO forgotten SELECT ?1, max(cursor) FROM notices WHERE partition = ?1 AND cursor <= ?2"
         " ON CONFLICT DO UPDATE SET cursor = max(cursor, excluded.cursor)"),
    [SQL_FORGOTTEN] = "SELECT partition, cursor FROM forgotten",
    [SQL_COUNT_GROUP] = ("INSERT INTO hint_groups (name, count) VALUES (?1, ?2)"
                         " ON CONFLICT (name) DO UPDATE SET count = count + ?2 RETURNING id"),
    [SQL_DELETE_EMPTY_GROUP] = "DELETE FROM hint_groups WHERE id = ? AND count <= 0",
    [SQL_TALLIES] =
        "SELECT name, time, item, amount FROM tallies WHERE width = ? AND time >= ? AND name >= ? AND name < ?",
    [SQL_ADD_TALLY] = "INSERT INTO tallies VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + ?5",
    [SQL_DELETE_OLD_TALLIES] = "DELETE FROM tallies WHERE width = ? AND time < ?",
    [SQL_INSERT_HINT] = "INSERT OR IGNORE INTO hints VALUES (?, ?, ?, ?)",
    [SQL_DELETE_HINT] = "DELETE FROM hints WHERE group_id = ? AND position = ? AND address = ? AND item = ?",
    [SQL_PURGE_PARTS] = PURGE("parts"),
    /* A part of no record, so that the change log does not go back when its last entries go. */
    [SQL_KEEP_CURSOR] =
        "INSERT OR REPLACE INTO parts SELECT ?1, x'', 0, x'' WHERE ?1 NOT IN (SELECT cursor FROM parts)",
    [SQL_PURGE_CHUNKS] = PURGE("chunks"),
    [SQL_ALL_HINTS] = ("SELECT position, address, item, group_id FROM hints"
                       " WHERE (group_id, position, address, item) > (?, ?, ?, ?) ORDER BY 4, 1, 2, 3"),
    [SQL_UNCOUNT_HINT] = "UPDATE hint_groups SET count = count - 1 WHERE id = ?",
};

bool sqlite_prepare_statements(Sqlite *sqlite, GError **error)
{
    for (size_t i = 0; i < SQL_STATEMENTS; i++) {
        if (sqlite3_prepare_v3(sqlite->file.database, SQL[i], -1, SQLITE_PREPARE_PERSISTENT, &sqlite->statements[i],
                               NULL) != SQLITE_OK)
            return sqlite_file_fail(&sqlite->file, error);
    }
    return true;
}

static void begin(Sqlite *sqlite)
{
    if (sqlite3_get_autocommit(sqlite->file.database))
        sqlite_run(sqlite, sqlite->statements[SQL_BEGIN], NULL);
}

sqlite3_stmt *sqlite_bind(Sqlite *sqlite, Statement which, const Argument *arguments, size_t count)
{
    begin(sqlite);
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

bool sqlite_finish(Sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    return sqlite3_reset(statement) == SQLITE_OK || sqlite_file_fail(&sqlite->file, error);
}

bool sqlite_run(Sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    sqlite3_step(statement);
    return sqlite_finish(sqlite, statement, error);
}

bool sqlite_run_first(Sqlite *sqlite, sqlite3_stmt *statement, GError **error)
{
    bool has_read = sqlite3_txn_state(sqlite->file.database, NULL) == SQLITE_TXN_READ;
    if (sqlite3_step(statement) != SQLITE_BUSY || !has_read)
        return sqlite_finish(sqlite, statement, error);
    /* The registry has written since the reads began, and only a new transaction can follow that. */
    sqlite3_reset(statement);
    sqlite_roll_back(sqlite);
    begin(sqlite);
    return sqlite_run(sqlite, statement, error);
}

void sqlite_roll_back(Sqlite *sqlite)
{
    if (!sqlite3_get_autocommit(sqlite->file.database))
        sqlite_run(sqlite, sqlite->statements[SQL_ROLLBACK], NULL);
}

static _Atomic int64_t rows_written;

int64_t sqlite_rows_written(void)
{
    return rows_written;
}

bool sqlite_end_transaction(Sqlite *sqlite, bool is_whole, GError **error)
{
    int64_t changes = sqlite3_total_changes64(sqlite->file.database);
    rows_written += changes - sqlite->changes_seen;
    sqlite->changes_seen = changes;
    if (is_whole && sqlite_run(sqlite, sqlite->statements[SQL_COMMIT], error))
        return true;
    sqlite_roll_back(sqlite);
    return false;
}

HintKey sqlite_row_key(sqlite3_stmt *row)
{
    HintKey key = {.order = sqlite3_column_int64(row, 0), .item = sqlite3_column_int64(row, 2)};
    const void *address = sqlite3_column_blob(row, 1);
    if (sqlite3_column_bytes(row, 1) == sizeof key.address)
        memcpy(&key.address, address, sizeof key.address);
    return key;
}
