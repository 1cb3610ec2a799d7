/* SQLite's own check of a file's pages and indexes. */
#include "store/sqlite/file.h"
#include "store/sqlite/sqlite.h"

bool sqlite_find_faults(const char *url, GPtrArray *faults, GError **error)
{
    SqliteFile file;
    if (!sqlite_file_read(&file, url + strlen(SQLITE_SCHEME), false, error))
        return false;
    sqlite3_stmt *row = NULL;
    int code = sqlite3_prepare_v2(file.database, "PRAGMA main.integrity_check(20)", -1, &row, NULL);
    while ((code == SQLITE_OK || code == SQLITE_ROW) && (code = sqlite3_step(row)) == SQLITE_ROW) {
        const char *fault = (const char *)sqlite3_column_text(row, 0);
        if (fault != NULL && !g_str_equal(fault, "ok"))
            g_ptr_array_add(faults, g_strdelimit(g_utf8_make_valid(fault, -1), "\n", ' '));
    }
    if (code == SQLITE_CORRUPT)
        g_ptr_array_add(faults, g_strdup(sqlite3_errmsg(file.database)));
    bool is_checked = code == SQLITE_DONE || code == SQLITE_CORRUPT || sqlite_file_fail(&file, error);
    sqlite3_finalize(row);
    sqlite_file_close(&file);
    return is_checked;
}
