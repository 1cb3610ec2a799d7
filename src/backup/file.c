/* Writes a copy under another name beside its own, so that nothing unfinished is ever taken for a backup or a store. */
#include "backup/copy.h"
#include "base/error.h"
#include "base/ownership.h"
#include "store/sqlite/sqlite.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRIES 3

static const int STOP_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

/* The unfinished file and SQLite's two beside it, for a signal's handler. */
static char *drafts[3];

static void remove_drafts(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(drafts); i++)
        unlink(drafts[i]);
}

static void stop(int number)
{
    remove_drafts();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void handle_signals(void (*handler)(int))
{
    for (size_t i = 0; i < G_N_ELEMENTS(STOP_SIGNALS); i++) {
        if (signal(STOP_SIGNALS[i], handler) == SIG_IGN)
            (void)signal(STOP_SIGNALS[i], SIG_IGN);
    }
}

static bool fail_to_write(const char *path, GError **error)
{
    return errno == EEXIST ? fail(error, PAWL_ERROR_INVALID, "%s exists already. Remove it, or give another name", path)
                           : fail(error, PAWL_ERROR_STORAGE, "cannot write %s: %s", path, g_strerror(errno));
}

static bool check_free(const char *path, const char *suffix, GError **error)
{
    g_autofree char *name = g_strconcat(path, suffix, NULL);
    struct stat status;
    if (lstat(name, &status) != 0)
        return true;
    errno = EEXIST;
    return fail_to_write(name, error);
}

static bool sync_path(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_synced = fsync(file) == 0;
    int cause = errno;
    close(file);
    errno = cause;
    return is_synced;
}

static bool fill_draft(Source *source, Copied *copied, GError **error)
{
    g_autofree char *url = g_strconcat(SQLITE_SCHEME, drafts[0], NULL);
    g_autoptr(Held) target = held_open_whole((char *[]){url, NULL}, true, error);
    return target != NULL && copy_source(source, target->stores, copied, error);
}

/* Not every file system can rename without replacing, and not every one has links. */
static bool publish(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(drafts[1], G_FILE_TEST_EXISTS))
        return fail(error, PAWL_ERROR_STORAGE, "cannot write %s: SQLite could not finish it. Is the disk full?", path);
    return (sync_path(drafts[0]) &&
            (renameat2(AT_FDCWD, drafts[0], AT_FDCWD, path, RENAME_NOREPLACE) == 0 || link(drafts[0], path) == 0) &&
            sync_path(folder)) ||
           fail_to_write(path, error);
}

static bool try_copy(Source *source, const char *path, Copied *copied, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".partial-XXXXXX", NULL);
    int file = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_to_write(path, error);
    give_to_folder_owner(file, draft);
    close(file);
    g_autofree char *log = g_strconcat(draft, "-wal", NULL);
    g_autofree char *log_index = g_strconcat(draft, "-shm", NULL);
    memcpy(drafts, (char *[]){draft, log, log_index}, sizeof drafts);
    handle_signals(stop);
    bool is_written = fill_draft(source, copied, error) && publish(path, error);
    remove_drafts();
    handle_signals(SIG_DFL);
    memset(drafts, 0, sizeof drafts);
    return is_written;
}

bool copy_to_file(Source *source, const char *path, Copied *copied, GError **error)
{
    (void)signal(SIGXFSZ, SIG_IGN);
    /* SQLite would apply another file's log to it. */
    if (!check_free(path, "", error) || !check_free(path, "-wal", error))
        return false;
    for (int tries = 1; !try_copy(source, path, copied, error); tries++) {
        if (tries == TRIES || !g_error_matches(*error, PAWL_ERROR, PAWL_ERROR_BUSY))
            return false;
        g_clear_error(error);
    }
    return true;
}
