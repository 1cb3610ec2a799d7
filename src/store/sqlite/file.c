#include "store/sqlite/file.h"

#include "base/error.h"
#include "base/ownership.h"
#include "store/sqlite/gathering.h"
#include "store/sqlite/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define APPLICATION_ID 0x5061776c /* "Pawl" */

/* A record's body is its parts in order of revision, so appending rewrites nothing. Parts are numbered as they
 * arrive, which keeps inserts at the table's end and makes the table its own change log. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE journal (number INTEGER PRIMARY KEY, writes BLOB NOT NULL);"
    "CREATE TABLE parts (cursor INTEGER PRIMARY KEY, address BLOB NOT NULL, revision INTEGER NOT NULL,"
    "  bytes BLOB NOT NULL);"
    "CREATE UNIQUE INDEX parts_by_address ON parts (address, revision);"
    "CREATE TABLE chunks (address BLOB NOT NULL, kind INTEGER NOT NULL, number INTEGER NOT NULL, bytes BLOB NOT NULL,"
    "  UNIQUE (address, kind, number));"
    "CREATE TABLE hint_groups (id INTEGER PRIMARY KEY, name BLOB NOT NULL UNIQUE, count INTEGER NOT NULL);"
    "CREATE TABLE hints (group_id INTEGER, position INTEGER, address BLOB, item INTEGER,"
    "  PRIMARY KEY (group_id, position, address, item)) WITHOUT ROWID;"
    "CREATE TABLE tallies (width INTEGER, time INTEGER, name BLOB, item INTEGER, amount INTEGER NOT NULL,"
    "  PRIMARY KEY (width, time, name, item)) WITHOUT ROWID;"
    "PRAGMA user_version = 1;"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) "; COMMIT";

/* The change log's entries for removed records, and each partition's last that has been forgotten. A release that does
 * not know these tables misreads nothing. */
static const char NOTICES[] =
    "CREATE TABLE IF NOT EXISTS notices (cursor INTEGER PRIMARY KEY, address BLOB NOT NULL, "
    "partition INTEGER NOT NULL);"
    "CREATE INDEX IF NOT EXISTS notices_by_partition ON notices (partition);"
    "CREATE TABLE IF NOT EXISTS forgotten (partition INTEGER PRIMARY KEY, cursor INTEGER NOT NULL)";

/* Debian's SQLite overwrites freed pages by default, which would write every journal row a second time. */
static const char SETTINGS[] = "PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = FAST;"
                               "PRAGMA cache_size = -16384;"
                               "PRAGMA wal_autocheckpoint = 4096;"
                               "PRAGMA journal_size_limit = 67108864";

/* The name that a store in memory has for both of its connections. */
static const char IN_MEMORY[] = "file:/pawl?vfs=memdb";
static bool is_in_memory;

void sqlite_keep_in_memory(void)
{
    is_in_memory = true;
}

bool sqlite_file_fail(const SqliteFile *file, GError **error)
{
    int cause = sqlite3_errcode(file->database) == SQLITE_IOERR ? sqlite3_system_errno(file->database) : 0;
    return fail(error, PAWL_ERROR_STORAGE, "the store failed: %s%s%s", sqlite3_errmsg(file->database),
                cause != 0 ? ": " : "", cause != 0 ? g_strerror(cause) : "");
}

bool sqlite_file_execute(const SqliteFile *file, const char *sql, GError **error)
{
    return sqlite3_exec(file->database, sql, NULL, NULL, NULL) == SQLITE_OK || sqlite_file_fail(file, error);
}

bool sqlite_file_ask(const SqliteFile *file, const char *sql, int *answer, GError **error)
{
    sqlite3_stmt *statement = NULL;
    bool is_answered = (sqlite3_prepare_v2(file->database, sql, -1, &statement, NULL) == SQLITE_OK &&
                        sqlite3_step(statement) == SQLITE_ROW) ||
                       sqlite_file_fail(file, error);
    *answer = is_answered ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return is_answered;
}

Text *sqlite_column_text(sqlite3_stmt *row, int column)
{
    const void *bytes = sqlite3_column_blob(row, column);
    return text_new(bytes, (size_t)sqlite3_column_bytes(row, column));
}

/* A server that was killed may have left a commit in the log that it had not synced. That counts from now on, so it
 * must be on disk before an answer rests on it. */
static bool sync_log(const SqliteFile *file, GError **error)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(file->database, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    return log == NULL || log->pMethods == NULL || log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) == SQLITE_OK ||
           fail(error, PAWL_ERROR_STORAGE, "its write-ahead log cannot be synced: %s", g_strerror(errno));
}

static bool check_format(const SqliteFile *file, int *tables, GError **error)
{
    int application = 0;
    int version = 0;
    if (!sqlite_file_ask(file, "PRAGMA application_id", &application, error) ||
        !sqlite_file_ask(file, "PRAGMA user_version", &version, error) ||
        !sqlite_file_ask(file, "SELECT count(*) FROM sqlite_schema", tables, error))
        return false;
    if (*tables > 0 && application != APPLICATION_ID)
        return fail(error, PAWL_ERROR_STORAGE, "it is another program's database");
    if (version > FORMAT_WITH_ROSTER)
        return fail(error, PAWL_ERROR_STORAGE, "a newer Pawl wrote it (format %d; this one reads up to %d)", version,
                    FORMAT_WITH_ROSTER);
    return true;
}

static bool prepare_database(const SqliteFile *file, GError **error)
{
    int tables = 0;
    int is_logged = 0;
    sqlite_gathering_follow(file->database);
    if (!check_format(file, &tables, error) || !sqlite_file_execute(file, "PRAGMA journal_mode = WAL", error) ||
        !sqlite_file_ask(file, "SELECT journal_mode = 'wal' FROM pragma_journal_mode", &is_logged, error))
        return false;
    if (!is_logged && !is_in_memory)
        return fail(error, PAWL_ERROR_STORAGE, "SQLite cannot keep a write-ahead log there");
    return sqlite_file_execute(file, SETTINGS, error) && (tables > 0 || sqlite_file_execute(file, SCHEMA, error)) &&
           sqlite_file_execute(file, NOTICES, error) && sync_log(file, error);
}

static bool open_database(SqliteFile *file, const char *path, const char *vfs, GError **error)
{
    /* SQLite reads some relative names, such as ":memory:" and "file:...", as something other than that file. */
    g_autofree char *plain = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(".", path, NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (is_in_memory ? SQLITE_OPEN_URI : 0);
    if (sqlite3_open_v2(is_in_memory ? IN_MEMORY : plain, &file->database, flags, vfs) != SQLITE_OK)
        return sqlite_file_fail(file, error);
    sqlite3_busy_timeout(file->database, 5000);
    return true;
}

static bool has_log(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *log = g_strconcat(real != NULL ? real : path, "-wal", NULL);
    return g_file_test(log, G_FILE_TEST_EXISTS);
}

/* With no log beside it, SQLite would make one and leave it there, unless it is told that the file cannot change. */
static bool open_to_read(SqliteFile *file, const char *path, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *escaped = g_uri_escape_string(absolute, "/", FALSE);
    g_autofree char *uri = g_strconcat("file://", escaped, has_log(path) ? "" : "?immutable=1", NULL);
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    if (sqlite3_open_v2(is_in_memory ? IN_MEMORY : uri, &file->database, flags, NULL) != SQLITE_OK)
        return sqlite_file_fail(file, error);
    sqlite3_busy_timeout(file->database, 5000);
    return true;
}

static bool lock(SqliteFile *file, const char *path, bool writes, GError **error)
{
    file->lock = writes ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    /* SQLite gives its other files the owner of this one. */
    if (file->lock >= 0)
        give_to_folder_owner(file->lock, path);
    else
        file->lock = open(path, (writes ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600);
    if (file->lock < 0)
        return fail(error, PAWL_ERROR_STORAGE, "%s", g_strerror(errno));
    if (flock(file->lock, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0)
        return fail(error, PAWL_ERROR_STORAGE, "%s",
                    errno == EWOULDBLOCK ? "it is in use by another Pawl server" : g_strerror(errno));
    return true;
}

static bool give_up(SqliteFile *file, const char *path, GError **error)
{
    g_prefix_error(error, "cannot open %s: ", path);
    sqlite_file_close(file);
    return false;
}

bool sqlite_file_open(SqliteFile *file, const char *path, GError **error)
{
    *file = (SqliteFile){.lock = -1};
    /* Statistics take a lock for every allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    bool had_log = has_log(path);
    if ((is_in_memory || lock(file, path, true, error)) && open_database(file, path, sqlite_gathering_vfs(), error) &&
        prepare_database(file, error))
        return true;
    /* Closing would otherwise move the log that a crash has left into a file that is refused. */
    if (file->database != NULL)
        sqlite3_db_config(file->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log, NULL);
    return give_up(file, path, error);
}

/* A file from before there were notices gets empty ones, in memory. */
static bool prepare_to_read(const SqliteFile *file, GError **error)
{
    int tables = 0;
    int has_notices = 0;
    return check_format(file, &tables, error) &&
           (tables > 0 || fail(error, PAWL_ERROR_STORAGE, "it is empty, and no store of Pawl's")) &&
           sqlite_file_ask(file, "SELECT count(*) FROM sqlite_schema WHERE name = 'forgotten'", &has_notices, error) &&
           sqlite_file_execute(file, "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384", error) &&
           (has_notices ||
            sqlite_file_execute(file,
                                "CREATE TEMP TABLE notices (cursor INTEGER PRIMARY KEY, address, partition);"
                                "CREATE TEMP TABLE forgotten (partition INTEGER PRIMARY KEY, cursor)",
                                error));
}

bool sqlite_file_read(SqliteFile *file, const char *path, bool locks, GError **error)
{
    *file = (SqliteFile){.lock = -1};
    return ((!locks || lock(file, path, false, error)) && open_to_read(file, path, error) &&
            prepare_to_read(file, error)) ||
           give_up(file, path, error);
}

bool sqlite_file_join(SqliteFile *file, const char *path, GError **error)
{
    *file = (SqliteFile){.lock = -1};
    return open_database(file, path, NULL, error) || give_up(file, path, error);
}

void sqlite_file_close(SqliteFile *file)
{
    sqlite3_close(file->database);
    /* Last, because closing any descriptor of the file drops SQLite's own locks on it. */
    if (file->lock >= 0)
        close(file->lock);
}
