/* A disk that misbehaves, for LD_PRELOAD. Each fault lasts while a file of its name is in the directory $DISK_FAULTS:
 * "full", "sync-fails" or "sync-stalls". A sync that stalls makes the file "stalled" there. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STALL_MICROSECONDS 1000

static bool find_path(char path[PATH_MAX], const char *name)
{
    const char *directory = getenv("DISK_FAULTS");
    return directory != NULL && snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

static bool is_on(const char *fault)
{
    char path[PATH_MAX];
    return find_path(path, fault) && access(path, F_OK) == 0;
}

static void announce(const char *name)
{
    char path[PATH_MAX];
    int file = find_path(path, name) ? creat(path, 0600) : -1;
    if (file >= 0)
        close(file);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
    if (!is_on("full"))
        return syscall(SYS_pwrite64, file, bytes, size, offset);
    errno = ENOSPC;
    return -1;
}

static int sync_file(long call, int file)
{
    if (is_on("sync-stalls"))
        announce("stalled");
    while (is_on("sync-stalls"))
        usleep(STALL_MICROSECONDS);
    if (!is_on("sync-fails"))
        return (int)syscall(call, file);
    errno = EIO;
    return -1;
}

int fsync(int file)
{
    return sync_file(SYS_fsync, file);
}

int fdatasync(int file)
{
    return sync_file(SYS_fdatasync, file);
}
