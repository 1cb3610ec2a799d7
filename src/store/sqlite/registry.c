/* The roster of an SQLite file. Its table is made by the first swap, which also raises the file's format: a roster may
 * say that the partitions have moved away, so a Pawl that knows of no rosters must refuse the file. */
#include "store/sqlite/file.h"
#include "store/sqlite/sqlite.h"

static const char ADD_ROSTER[] = "CREATE TABLE roster (version INTEGER NOT NULL, document BLOB NOT NULL);"
                                 "INSERT INTO roster VALUES (0, x'');"
                                 "PRAGMA user_version = " G_STRINGIFY(FORMAT_WITH_ROSTER);

typedef struct {
    Registry registry;
    SqliteFile file;
} SqliteRegistry;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static bool prepare(G_GNUC_UNUSED Registry *registry, G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool ignore_tenure(G_GNUC_UNUSED Registry *registry, G_GNUC_UNUSED Tenure tenure, G_GNUC_UNUSED GError **error)
{
    return true;
}

static bool check_in(Registry *registry, G_GNUC_UNUSED Tenure tenure, G_GNUC_UNUSED GArray *beats, int64_t *version,
                     Text **roster, GError **error)
{
    const SqliteFile *file = &((SqliteRegistry *)registry)->file;
    int format;
    if (!sqlite_file_ask(file, "PRAGMA user_version", &format, error))
        return false;
    if (format < FORMAT_WITH_ROSTER)
        return true;
    g_autoptr(sqlite3_stmt) row = NULL;
    if (sqlite3_prepare_v2(file->database, "SELECT version, document FROM roster", -1, &row, NULL) != SQLITE_OK ||
        sqlite3_step(row) != SQLITE_ROW)
        return sqlite_file_fail(file, error);
    if (sqlite3_column_int64(row, 0) != *version) {
        *version = sqlite3_column_int64(row, 0);
        *roster = sqlite_column_text(row, 1);
    }
    return true;
}

static bool replace_roster(const SqliteFile *file, int64_t version, const Text *roster, bool *is_swapped,
                           GError **error)
{
    int format;
    if (!sqlite_file_ask(file, "PRAGMA user_version", &format, error) ||
        (format < FORMAT_WITH_ROSTER && !sqlite_file_execute(file, ADD_ROSTER, error)))
        return false;
    g_autoptr(sqlite3_stmt) update = NULL;
    if (sqlite3_prepare_v2(file->database, "UPDATE roster SET version = version + 1, document = ? WHERE version = ?",
                           -1, &update, NULL) != SQLITE_OK ||
        sqlite3_bind_blob64(update, 1, roster->data, roster->size, SQLITE_STATIC) != SQLITE_OK ||
        sqlite3_bind_int64(update, 2, version) != SQLITE_OK || sqlite3_step(update) != SQLITE_DONE)
        return sqlite_file_fail(file, error);
    *is_swapped = sqlite3_changes(file->database) > 0;
    return true;
}

static bool swap(Registry *registry, int64_t version, const Text *roster, bool *is_swapped, GError **error)
{
    const SqliteFile *file = &((SqliteRegistry *)registry)->file;
    *is_swapped = false;
    bool is_well = sqlite_file_execute(file, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE", error) &&
                   replace_roster(file, version, roster, is_swapped, error) &&
                   (!*is_swapped || sqlite_file_execute(file, "COMMIT", error));
    if (!sqlite3_get_autocommit(file->database))
        sqlite_file_execute(file, "ROLLBACK", NULL);
    return is_well;
}

static void close_registry(Registry *registry)
{
    sqlite_file_close(&((SqliteRegistry *)registry)->file);
    g_free(registry);
}

static const RegistryOps OPS = {
    .prepare = prepare,
    .check_in = check_in,
    .swap = swap,
    .admit = ignore_tenure,
    .evict = ignore_tenure,
    .close = close_registry,
};

static Registry *open_registry(const char *url, bool writes, GError **error)
{
    SqliteRegistry *registry = g_new0(SqliteRegistry, 1);
    registry->registry.ops = &OPS;
    const char *path = url + strlen(SQLITE_SCHEME);
    if (writes ? sqlite_file_join(&registry->file, path, error) : sqlite_file_read(&registry->file, path, false, error))
        return &registry->registry;
    g_free(registry);
    return NULL;
}

Registry *sqlite_registry_open(const char *url, GError **error)
{
    return open_registry(url, true, error);
}

Registry *sqlite_registry_read(const char *url, GError **error)
{
    return open_registry(url, false, error);
}
