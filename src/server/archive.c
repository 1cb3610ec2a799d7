#include "server/archive.h"

#include "api/http/instances/archive_line.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    Archiver archiver;
    uv_loop_t *loop;
    const char *folder;
    NodeId node;
    GMutex appending; /* Each lane saves by itself. */
    unsigned torn_files;
} Archive;

typedef struct {
    uv_work_t work;
    Archive *archive;
    const GString *lines;
    GError *error;
    void (*done)(void *data, const GError *error);
    void *data;
} Saving;

static bool fail_folder(const char *folder, GError **error)
{
    return fail(error, PAWL_ERROR_STORAGE, "cannot write to the archive folder %s: %s", folder, g_strerror(errno));
}

bool archive_check_folder(const char *folder, GError **error)
{
    return (g_mkdir_with_parents(folder, 0700) == 0 && access(folder, W_OK | X_OK) == 0) || fail_folder(folder, error);
}

static bool write_all(int file, const GString *lines)
{
    for (size_t done = 0; done < lines->len;) {
        ssize_t written = write(file, lines->str + done, lines->len - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

/* The file is opened each time, so that nothing goes to one that has been moved away or deleted. */
static bool append(Archive *archive, int folder, const GString *lines, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *hour = g_date_time_format(now, "%Y-%m-%dT%H");
    g_autofree char *name =
        g_strdup_printf("%s-%016" PRIx64 ".jsonl", hour, (uint64_t)archive->node + archive->torn_files);
    int file = openat(folder, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_folder(archive->folder, error);
    off_t size = lseek(file, 0, SEEK_END);
    bool is_saved = (size >= 0 && write_all(file, lines) && fsync(file) == 0 && fsync(folder) == 0) ||
                    fail_folder(archive->folder, error);
    if (!is_saved && ftruncate(file, size) != 0)
        archive->torn_files++;
    close(file);
    return is_saved;
}

static void run_saving(uv_work_t *work)
{
    Saving *saving = (Saving *)work;
    Archive *archive = saving->archive;
    int folder = open(archive->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        fail_folder(archive->folder, &saving->error);
        return;
    }
    g_mutex_lock(&archive->appending);
    append(archive, folder, saving->lines, &saving->error);
    g_mutex_unlock(&archive->appending);
    close(folder);
}

static void finish_saving(uv_work_t *work, G_GNUC_UNUSED int status)
{
    g_autofree Saving *saving = (Saving *)work;
    saving->done(saving->data, saving->error);
    g_clear_error(&saving->error);
}

static void save(void *context, const GString *lines, void (*done)(void *data, const GError *error), void *data)
{
    Saving *saving = g_new(Saving, 1);
    *saving = (Saving){.archive = context, .lines = lines, .done = done, .data = data};
    uv_queue_work(saving->archive->loop, &saving->work, run_saving, finish_saving);
}

Archiver *archiver_new(uv_loop_t *loop, const char *folder, NodeId node)
{
    Archive *archive = g_new(Archive, 1);
    *archive = (Archive){.archiver = {archive, put_archive_line, save}, .loop = loop, .folder = folder, .node = node};
    g_mutex_init(&archive->appending);
    return &archive->archiver;
}

void archiver_free(Archiver *archiver)
{
    if (archiver != NULL)
        g_mutex_clear(&((Archive *)archiver)->appending);
    g_free(archiver);
}
