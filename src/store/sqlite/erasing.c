/* What an erasing write frees is overwritten. So are the copies that earlier writes have left in free pages and in the
 * write-ahead log, but only while the store is idle, so that no busy commit pays for it. */
#include "base/limits.h"
#include "store/sqlite/statements.h"

/* Only an idle store folds so little, so it may as well overwrite its journal. */
#define SMALL_FOLD_BYTES (256 * KIB)

/* The pages that were freed last are taken first, and this many hold the largest journal. */
static const char OVERWRITE_FREE_PAGES[] =
    "PRAGMA secure_delete = ON; BEGIN IMMEDIATE;"
    "INSERT INTO journal SELECT -1, zeroblob(min(freelist_count, 4096) * (page_size - 4))"
    "  FROM pragma_freelist_count, pragma_page_size;"
    "DELETE FROM journal WHERE number = -1; COMMIT";

static bool overwrite_from_now(const Sqlite *sqlite, bool overwrites, GError **error)
{
    return sqlite_file_execute(&sqlite->file, overwrites ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = FAST",
                               error);
}

bool sqlite_empty_journal(Sqlite *sqlite, const Overlay *overlay, GError **error)
{
    bool is_small = overlay->bytes <= SMALL_FOLD_BYTES && overlay->changed.length <= SMALL_FOLD_BYTES / KIB;
    sqlite->has_clean_pages = sqlite->has_clean_pages && is_small;
    sqlite->has_erased = sqlite->has_erased || overlay->erased_at != 0;
    return overwrite_from_now(sqlite, is_small, error) &&
           sqlite_run_first(sqlite, sqlite_bind(sqlite, SQL_EMPTY_JOURNAL, NULL, 0), error) &&
           overwrite_from_now(sqlite, is_small || overlay->erased_at != 0, error);
}

/* After a failure it tries again at the next rest. */
void sqlite_rest(Tables *tables)
{
    Sqlite *sqlite = (Sqlite *)tables;
    sqlite_roll_back(sqlite);
    sqlite3_db_release_memory(sqlite->file.database);
    if (!sqlite->has_erased)
        return;
    sqlite->has_clean_pages = sqlite->has_clean_pages || sqlite_file_execute(&sqlite->file, OVERWRITE_FREE_PAGES, NULL);
    sqlite_roll_back(sqlite);
    sqlite->has_erased =
        sqlite3_wal_checkpoint_v2(sqlite->file.database, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) != SQLITE_OK ||
        !sqlite->has_clean_pages;
}
