/* For LD_PRELOAD. At its exit the process prints its syncs, the rows that SQLite has changed, and the bytes that it
 * has written to files and sockets. Syncs are counted and not made. */
#include <dlfcn.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_llong syncs;
static atomic_llong rows;

int fsync(int file)
{
    (void)file;
    syncs++;
    return 0;
}

int fdatasync(int file)
{
    return fsync(file);
}

int sqlite3_close(sqlite3 *database)
{
    int (*close_database)(sqlite3 *) = dlsym(RTLD_NEXT, "sqlite3_close");
    rows += database == NULL ? 0 : sqlite3_total_changes64(database);
    return close_database(database);
}

static long long bytes_written(void)
{
    static const char FIELD[] = "wchar:";
    long long bytes = 0;
    FILE *io = fopen("/proc/self/io", "r");
    if (io == NULL)
        abort();
    for (char line[64]; fgets(line, sizeof line, io) != NULL;) {
        if (strncmp(line, FIELD, strlen(FIELD)) == 0)
            bytes = strtoll(line + strlen(FIELD), NULL, 10);
    }
    (void)fclose(io);
    return bytes;
}

__attribute__((destructor)) static void print_tally(void)
{
    (void)fprintf(stderr, "tally {\"rows\": %lld, \"syncs\": %lld, \"bytes\": %lld}\n", (long long)rows,
                  (long long)syncs, bytes_written());
}
