/* usage: bare_sync SECONDS FILE overwrite|append
 * Writes a row and syncs it. An append also makes the file system record the new size. */
#include "bare.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define RING_ROWS 4096

typedef struct {
    int file;
    bool wraps;
    off_t rows;
} Log;

static void write_row(Log *log)
{
    static const char ROW[ROW_BYTES] = "row";
    off_t place = log->wraps ? log->rows % RING_ROWS : log->rows;
    require(pwrite(log->file, ROW, sizeof ROW, place * ROW_BYTES) == sizeof ROW, "pwrite");
    log->rows++;
}

static void sync_row(void *context)
{
    Log *log = context;
    write_row(log);
    require(fdatasync(log->file) == 0, "fdatasync");
}

int main(int count, char **arguments)
{
    require(count == 4, "arguments");
    Log log = {open(arguments[2], O_WRONLY | O_CREAT | O_EXCL, 0600), strcmp(arguments[3], "overwrite") == 0, 0};
    require(log.file >= 0, arguments[2]);
    while (log.rows < RING_ROWS)
        write_row(&log);
    require(fsync(log.file) == 0, "fsync");
    print_rate(arguments[1], sync_row, &log);
    return unlink(arguments[2]);
}
