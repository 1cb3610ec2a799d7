/* usage: bare_sqlite SECONDS FILE rising|random BATCH
 * Inserts rows into a new table, and syncs each batch. The key is the next integer, or 16 random bytes. */
#include "bare.h"

#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

/* Enough for a checkpoint, after which the log is overwritten and no longer grows. */
#define FIRST_ROWS 8192

typedef struct {
    sqlite3 *database;
    sqlite3_stmt *begin, *insert, *commit;
    long batch;
} Table;

static void succeed(const Table *table, int status)
{
    require(status == SQLITE_OK, status == SQLITE_OK ? NULL : sqlite3_errmsg(table->database));
}

static sqlite3_stmt *prepare(const Table *table, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    succeed(table, sqlite3_prepare_v2(table->database, sql, -1, &statement, NULL));
    return statement;
}

static void run(const Table *table, sqlite3_stmt *statement)
{
    sqlite3_step(statement);
    succeed(table, sqlite3_reset(statement));
}

static void commit_batch(void *context)
{
    const Table *table = context;
    run(table, table->begin);
    for (long row = 0; row < table->batch; row++)
        run(table, table->insert);
    run(table, table->commit);
}

int main(int count, char **arguments)
{
    static const char ROW[ROW_BYTES] = "row";
    require(count == 5, "arguments");
    bool is_random = strcmp(arguments[3], "random") == 0;
    Table table = {.batch = FIRST_ROWS};
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    succeed(&table, sqlite3_open(arguments[2], &table.database));
    succeed(&table,
            sqlite3_exec(table.database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", NULL, NULL, NULL));
    succeed(&table, sqlite3_exec(table.database,
                                 is_random ? "CREATE TABLE t (key BLOB PRIMARY KEY, value BLOB)"
                                           : "CREATE TABLE t (key INTEGER PRIMARY KEY, value BLOB)",
                                 NULL, NULL, NULL));
    table.begin = prepare(&table, "BEGIN");
    table.commit = prepare(&table, "COMMIT");
    table.insert =
        prepare(&table, is_random ? "INSERT INTO t VALUES (randomblob(16), ?)" : "INSERT INTO t VALUES (NULL, ?)");
    succeed(&table, sqlite3_bind_blob(table.insert, 1, ROW, sizeof ROW, SQLITE_STATIC));
    commit_batch(&table);

    table.batch = strtol(arguments[4], NULL, 10);
    print_rate(arguments[1], commit_batch, &table);
    sqlite3_finalize(table.begin);
    sqlite3_finalize(table.insert);
    sqlite3_finalize(table.commit);
    succeed(&table, sqlite3_close(table.database));
    return unlink(arguments[2]);
}
