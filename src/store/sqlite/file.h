/* Opening and closing Pawl's SQLite file: the lock, the settings and the schema. */
#pragma once

#include "base/text.h"

#include <sqlite3.h>

/* A file has format 1 until it gets a roster. */
#define FORMAT_WITH_ROSTER 2

typedef struct {
    sqlite3 *database;
    int lock;
} SqliteFile;

bool sqlite_file_open(SqliteFile *file, const char *path, GError **error);
/* A second connection to a file that this process has open. */
bool sqlite_file_join(SqliteFile *file, const char *path, GError **error);
/* Opens it so that nothing can change it. Unless it `locks`, this process must have it open already. */
bool sqlite_file_read(SqliteFile *file, const char *path, bool locks, GError **error);
void sqlite_file_close(SqliteFile *file);

bool sqlite_file_execute(const SqliteFile *file, const char *sql, GError **error);
/* The first column of the first row, as a number. */
bool sqlite_file_ask(const SqliteFile *file, const char *sql, int *answer, GError **error);
Text *sqlite_column_text(sqlite3_stmt *row, int column);

/* Reports the database's latest error as PAWL_ERROR_STORAGE, and returns false. */
bool sqlite_file_fail(const SqliteFile *file, GError **error);
