#include "cli/project/watch.h"

#include <glib.h>
#include <sys/stat.h>

#define PAUSE (100 * G_TIME_SPAN_MILLISECOND)
/* A large folder is listed less often, so that it takes a small part of one core. */
#define PAUSE_FOR_EACH_LISTING 10

static bool is_code(const char *name)
{
    static const char *const EXTENSIONS[] = {".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".json", ".py", NULL};
    const char *extension = strrchr(name, '.');
    return name[0] == '.' ? g_str_equal(name, ".env") : extension != NULL && g_strv_contains(EXTENSIONS, extension);
}

static bool is_own_folder(const char *path, const char *name)
{
    if (name[0] == '.' || g_str_equal(name, "node_modules"))
        return false;
    g_autofree char *mark_of_environment = g_build_filename(path, "pyvenv.cfg", NULL);
    return !g_file_test(mark_of_environment, G_FILE_TEST_EXISTS);
}

static uint64_t digest_file(const char *path, const struct stat *status)
{
    g_autofree char *facts =
        g_strdup_printf("%s %ju %jd %jd.%ld", path, (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                        (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, facts, -1);
    digest[sizeof(uint64_t) * 2] = '\0';
    return g_ascii_strtoull(digest, NULL, 16);
}

/* It does not depend on the order of the files. Links to files are followed, and links to folders are not. */
static uint64_t digest_folder(const char *root)
{
    uint64_t digest = 0;
    GQueue folders = G_QUEUE_INIT;
    g_queue_push_tail(&folders, g_strdup(root));
    while (!g_queue_is_empty(&folders)) {
        g_autofree char *folder = g_queue_pop_head(&folders);
        g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
        for (const char *name; names != NULL && (name = g_dir_read_name(names)) != NULL;) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            struct stat status;
            if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
                if (is_own_folder(path, name))
                    g_queue_push_tail(&folders, g_steal_pointer(&path));
            } else if (is_code(name) && stat(path, &status) == 0) {
                digest ^= digest_file(path, &status);
            }
        }
    }
    return digest;
}

Watch watch_start(const char *folder)
{
    uint64_t digest = digest_folder(folder);
    return (Watch){.folder = folder, .reported = digest, .seen = digest};
}

bool watch_has_changed(Watch *watch)
{
    int64_t start = g_get_monotonic_time();
    if (start < watch->next_look)
        return false;
    uint64_t before = watch->seen;
    watch->seen = digest_folder(watch->folder);
    int64_t end = g_get_monotonic_time();
    watch->next_look = end + MAX(PAUSE, (end - start) * PAUSE_FOR_EACH_LISTING);
    if (watch->seen != before || watch->seen == watch->reported)
        return false;
    watch->reported = watch->seen;
    return true;
}
