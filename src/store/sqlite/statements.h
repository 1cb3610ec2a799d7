/* The statements on the tables, and how they are run. */
#pragma once

#include "store/journal/journal.h"
#include "store/sqlite/file.h"

typedef enum {
    SQL_BEGIN,
    SQL_COMMIT,
    SQL_ROLLBACK,
    SQL_PARTS,
    SQL_REVISION,
    SQL_CHUNK,
    SQL_CHUNK_NAMES,
    SQL_PART_CURSORS,
    SQL_PARTS_FROM,
    SQL_PART,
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
    SQL_DELETE_CHUNK,
    SQL_DELETE_CHUNKS,
    SQL_INSERT_NOTICE,
    SQL_FIRST_NOTICE,
    SQL_FORGET_NOTICES,
    SQL_NOTE_FORGOTTEN,
    SQL_FORGOTTEN,
    SQL_COUNT_GROUP,
    SQL_DELETE_EMPTY_GROUP,
    SQL_INSERT_HINT,
    SQL_DELETE_HINT,
    SQL_TALLIES,
    SQL_ADD_TALLY,
    SQL_DELETE_OLD_TALLIES,
    SQL_PURGE_PARTS,
    SQL_KEEP_CURSOR,
    SQL_PURGE_CHUNKS,
    SQL_ALL_HINTS,
    SQL_UNCOUNT_HINT,
    SQL_STATEMENTS,
} Statement;

typedef struct {
    int64_t group;
    HintKey key;
} HintRow;

typedef struct {
    Tables tables;
    SqliteFile file;
    sqlite3_stmt *statements[SQL_STATEMENTS];
    HintRow purged_to[PARTITIONS]; /* How far the purge of each partition has searched the hints. */
    bool has_erased;               /* Since it last rested. */
    bool has_clean_pages;          /* Its free pages have been overwritten. */
    int64_t changes_seen;          /* SQLite's count of changed rows, when a transaction last ended. */
    GQueue walks;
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
    sqlite_bind((sqlite), (statement), (Argument[]){__VA_ARGS__}, sizeof((Argument[]){__VA_ARGS__}) / sizeof(Argument))

bool sqlite_prepare_statements(Sqlite *sqlite, GError **error);
/* Reads share one transaction until the next write or rest, which saves two lock calls for each of them. */
sqlite3_stmt *sqlite_bind(Sqlite *sqlite, Statement which, const Argument *arguments, size_t count);
/* Ends a statement, and reports what made a step of it fail. */
bool sqlite_finish(Sqlite *sqlite, sqlite3_stmt *statement, GError **error);
bool sqlite_run(Sqlite *sqlite, sqlite3_stmt *statement, GError **error);
/* For a transaction's first write. */
bool sqlite_run_first(Sqlite *sqlite, sqlite3_stmt *statement, GError **error);
bool sqlite_end_transaction(Sqlite *sqlite, bool is_whole, GError **error);
void sqlite_roll_back(Sqlite *sqlite);

static inline bool next_row(sqlite3_stmt *statement)
{
    return sqlite3_step(statement) == SQLITE_ROW;
}

/* The first three columns, which also have the types of a Change. */
HintKey sqlite_row_key(sqlite3_stmt *row);

/* tables.c */
bool sqlite_last_cursor(Tables *tables, PartitionSet partitions, int64_t *cursor, GError **error);

/* erasing.c */
/* A fold's first write. It also decides whether the rest of the fold overwrites what it frees. */
bool sqlite_empty_journal(Sqlite *sqlite, const Overlay *overlay, GError **error);
void sqlite_rest(Tables *tables);

/* walk.c */
bool sqlite_walk(Tables *tables, PartitionSet focus, RecordWalk *walk, GError **error);
/* Call it before a record's parts are deleted. */
bool sqlite_note_replacement(Sqlite *sqlite, const Address *address, GError **error);

/* writes.c */
bool sqlite_append(Tables *tables, int64_t number, const GString *row, GError **error);
bool sqlite_fold(Tables *tables, Tenure tenure, const Overlay *overlay, GError **error);
bool sqlite_forget(Tables *tables, PartitionSet focus, const ChangeCursors *passed, NoticesLeft *left, GError **error);
bool sqlite_purge(Tables *tables, unsigned partition, bool *is_empty, GError **error);
