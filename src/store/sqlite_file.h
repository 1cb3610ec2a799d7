/* Opening and closing Pawl's SQLite file: the lock, the settings and the schema. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

typedef struct {
    sqlite3 *database;
    int lock;
} SqliteFile;

bool sqlite_file_open(SqliteFile *file, const char *path, GError **error);
void sqlite_file_close(SqliteFile *file);

/* Reports the database's latest error as PAWL_ERROR_STORAGE, and returns false. */
bool sqlite_file_fail(const SqliteFile *file, GError **error);
