#include "store/sqlite/gathering.h"

#include "base/limits.h"

#include <glib.h>

/* The default VFS takes less than 128 KiB at once. */
#define GATHERED_BYTES_MAX (124 * KIB)

/* The file stays the default VFS's. It only gets a copy of its methods, with this behind them. */
typedef struct {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *plain;
    GByteArray *bytes;
    sqlite3_int64 offset;
} Gathering;

static sqlite3_vfs *plain_vfs;

static Gathering *gathering_of(sqlite3_file *file)
{
    return (Gathering *)file->pMethods;
}

static int flush(sqlite3_file *file)
{
    Gathering *gathering = gathering_of(file);
    if (gathering->bytes->len == 0)
        return SQLITE_OK;
    int code = gathering->plain->xWrite(file, gathering->bytes->data, (int)gathering->bytes->len, gathering->offset);
    g_byte_array_set_size(gathering->bytes, 0);
    return code;
}

static int gather(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    Gathering *gathering = gathering_of(file);
    guint held = gathering->bytes->len;
    int code =
        offset == gathering->offset + held && held + (size_t)size <= GATHERED_BYTES_MAX ? SQLITE_OK : flush(file);
    if (code != SQLITE_OK)
        return code;
    if (gathering->bytes->len == 0)
        gathering->offset = offset;
    g_byte_array_append(gathering->bytes, bytes, (guint)size);
    return SQLITE_OK;
}

static int read_log(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    int code = flush(file);
    return code != SQLITE_OK ? code : gathering_of(file)->plain->xRead(file, bytes, size, offset);
}

static int truncate_log(sqlite3_file *file, sqlite3_int64 size)
{
    int code = flush(file);
    return code != SQLITE_OK ? code : gathering_of(file)->plain->xTruncate(file, size);
}

static int sync_log(sqlite3_file *file, int flags)
{
    int code = flush(file);
    return code != SQLITE_OK ? code : gathering_of(file)->plain->xSync(file, flags);
}

static int measure_log(sqlite3_file *file, sqlite3_int64 *size)
{
    int code = flush(file);
    return code != SQLITE_OK ? code : gathering_of(file)->plain->xFileSize(file, size);
}

static int close_log(sqlite3_file *file)
{
    g_autofree Gathering *gathering = gathering_of(file);
    g_byte_array_unref(gathering->bytes);
    file->pMethods = gathering->plain;
    return file->pMethods->xClose(file);
}

static int open_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *got_flags)
{
    int code = plain_vfs->xOpen(plain_vfs, name, file, flags, got_flags);
    /* Without that property, SQLite would write the end of a commit after its sync. */
    if (code != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0 ||
        (file->pMethods->xDeviceCharacteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) == 0)
        return code;
    Gathering *gathering = g_new(Gathering, 1);
    *gathering = (Gathering){*file->pMethods, file->pMethods, g_byte_array_new(), 0};
    gathering->methods.xWrite = gather;
    gathering->methods.xRead = read_log;
    gathering->methods.xTruncate = truncate_log;
    gathering->methods.xSync = sync_log;
    gathering->methods.xFileSize = measure_log;
    gathering->methods.xClose = close_log;
    file->pMethods = &gathering->methods;
    return SQLITE_OK;
}

const char *sqlite_gathering_vfs(void)
{
    static sqlite3_vfs vfs;
    if (g_once_init_enter(&plain_vfs)) {
        sqlite3_vfs *plain = sqlite3_vfs_find(NULL);
        vfs = *plain;
        vfs.zName = "pawl";
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, 0);
        g_once_init_leave(&plain_vfs, plain);
    }
    return vfs.zName;
}

/* Frames of a transaction that failed must never be written later, when another connection may have used their place.
 */
static void drop_frames(void *database)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(database, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (log != NULL && log->pMethods != NULL && log->pMethods->xWrite == gather)
        g_byte_array_set_size(gathering_of(log)->bytes, 0);
}

void sqlite_gathering_follow(sqlite3 *database)
{
    sqlite3_rollback_hook(database, drop_frames, database);
}
