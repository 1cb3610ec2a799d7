#include "disk.h"

#include <sqlite3.h>
#include <sys/mman.h>
#include <unistd.h>

#define SECTOR 512
#define OF_CHANGES (FAULT_BIT(FAULT_CRASH) | FAULT_BIT(FAULT_TEAR) | FAULT_BIT(FAULT_KILL))

typedef struct {
    size_t offset;
    GBytes *bytes; /* NULL to truncate there. */
} Patch;

typedef struct {
    bool exists;
    GByteArray *seen;
    GByteArray *synced;
    GArray *unsynced; /* Of Patch. */
} File;

typedef struct {
    sqlite3_file base;
    File *file;
    GPtrArray *shared_memory;
} Handle;

/* The database, its write-ahead log, and the rollback journal that it has until it gets one. */
static File files[3];
static Server *user;

static void resize(GByteArray *bytes, size_t size)
{
    size_t before = bytes->len;
    g_byte_array_set_size(bytes, (guint)size);
    if (size > before)
        memset(bytes->data + before, 0, size - before);
}

/* Each sector of it, or if it is torn, any. */
static void apply(GByteArray *bytes, const Patch *patch, bool is_torn)
{
    if (patch->bytes == NULL) {
        resize(bytes, patch->offset);
        return;
    }
    size_t size;
    const char *data = g_bytes_get_data(patch->bytes, &size);
    resize(bytes, MAX(bytes->len, patch->offset + size));
    for (size_t done = 0, part; done < size; done += part) {
        part = is_torn ? MIN(size - done, SECTOR - (patch->offset + done) % SECTOR) : size;
        if (!is_torn || one_in(2))
            memcpy(bytes->data + patch->offset + done, data + done, part);
    }
}

static bool has_power(void)
{
    return !user->is_dead || user->end == END_EXIT;
}

static bool is_on(const char *call)
{
    Fault fault = has_power() ? fault_draw(LAYER_DISK, call, OF_CHANGES) : FAULT_NONE;
    if (fault != FAULT_NONE)
        node_end(user, fault == FAULT_KILL ? END_KILL : fault == FAULT_TEAR ? END_TEAR : END_POWER_CUT);
    return has_power();
}

static int change(sqlite3_file *handle, const char *call, const void *data, int size, sqlite3_int64 offset)
{
    File *file = ((Handle *)handle)->file;
    if (!is_on(call))
        return SQLITE_IOERR;
    Patch patch = {(size_t)offset, data == NULL ? NULL : g_bytes_new(data, (size_t)size)};
    apply(file->seen, &patch, false);
    g_array_append_val(file->unsynced, patch);
    return SQLITE_OK;
}

static int write_file(sqlite3_file *handle, const void *data, int size, sqlite3_int64 offset)
{
    return change(handle, "write", data, size, offset);
}

static int truncate_file(sqlite3_file *handle, sqlite3_int64 size)
{
    return change(handle, "truncate", NULL, 0, size);
}

static int sync_file(sqlite3_file *handle, G_GNUC_UNUSED int flags)
{
    File *file = ((Handle *)handle)->file;
    if (!is_on("sync"))
        return SQLITE_IOERR;
    if (world.ignores_syncs)
        return SQLITE_OK;
    FOR_EACH_IN (Patch, patch, file->unsynced)
        apply(file->synced, patch, false);
    g_array_set_size(file->unsynced, 0);
    return SQLITE_OK;
}

static int read_file(sqlite3_file *handle, void *data, int size, sqlite3_int64 offset)
{
    const GByteArray *seen = ((Handle *)handle)->file->seen;
    size_t there = (size_t)CLAMP(seen->len - offset, 0, size);
    if (there > 0)
        memcpy(data, seen->data + offset, there);
    memset((char *)data + there, 0, (size_t)size - there);
    return there == (size_t)size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int measure_file(sqlite3_file *handle, sqlite3_int64 *size)
{
    *size = ((Handle *)handle)->file->seen->len;
    return SQLITE_OK;
}

static int close_file(sqlite3_file *handle)
{
    g_ptr_array_unref(((Handle *)handle)->shared_memory);
    return SQLITE_OK;
}

/* There is one connection at a time, so it gets each lock, and shares its memory with nobody. */
static int lock(G_GNUC_UNUSED sqlite3_file *handle, G_GNUC_UNUSED int level)
{
    return SQLITE_OK;
}

static int check_lock(G_GNUC_UNUSED sqlite3_file *handle, int *is_reserved)
{
    *is_reserved = 0;
    return SQLITE_OK;
}

static int lock_memory(sqlite3_file *handle, G_GNUC_UNUSED int offset, G_GNUC_UNUSED int count, int flags)
{
    return lock(handle, flags);
}

static int map_memory(sqlite3_file *handle, int region, int size, G_GNUC_UNUSED int extends, void volatile **memory)
{
    GPtrArray *regions = ((Handle *)handle)->shared_memory;
    while (regions->len <= (guint)region)
        g_ptr_array_add(regions, g_malloc0((size_t)size));
    *memory = regions->pdata[region];
    return SQLITE_OK;
}

static int unmap_memory(sqlite3_file *handle, G_GNUC_UNUSED int deletes)
{
    g_ptr_array_set_size(((Handle *)handle)->shared_memory, 0);
    return SQLITE_OK;
}

static void fence_memory(G_GNUC_UNUSED sqlite3_file *handle)
{
}

static int control(G_GNUC_UNUSED sqlite3_file *handle, G_GNUC_UNUSED int operation, G_GNUC_UNUSED void *argument)
{
    return SQLITE_NOTFOUND;
}

static int sector_size(G_GNUC_UNUSED sqlite3_file *handle)
{
    return SECTOR;
}

/* What SQLite assumes of a disk under Linux. */
static int describe_device(G_GNUC_UNUSED sqlite3_file *handle)
{
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static void patch_clear(void *patch)
{
    g_clear_pointer(&((Patch *)patch)->bytes, g_bytes_unref);
}

static File *file_init(File *file)
{
    *file = (File){
        .seen = kept(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref),
        .synced = kept(g_byte_array_new(), (GDestroyNotify)g_byte_array_unref),
        .unsynced = kept(g_array_new(FALSE, FALSE, sizeof(Patch)), (GDestroyNotify)g_array_unref),
    };
    g_array_set_clear_func(file->unsynced, patch_clear);
    return file;
}

static File *file_named(const char *name)
{
    return &files[g_str_has_suffix(name, "-wal") ? 1 : g_str_has_suffix(name, "-journal") ? 2 : 0];
}

static int open_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, sqlite3_file *handle, int flags, int *granted)
{
    static const sqlite3_io_methods METHODS = {.iVersion = 2,
                                               .xClose = close_file,
                                               .xRead = read_file,
                                               .xWrite = write_file,
                                               .xTruncate = truncate_file,
                                               .xSync = sync_file,
                                               .xFileSize = measure_file,
                                               .xLock = lock,
                                               .xUnlock = lock,
                                               .xCheckReservedLock = check_lock,
                                               .xFileControl = control,
                                               .xSectorSize = sector_size,
                                               .xDeviceCharacteristics = describe_device,
                                               .xShmMap = map_memory,
                                               .xShmLock = lock_memory,
                                               .xShmBarrier = fence_memory,
                                               .xShmUnmap = unmap_memory};
    File *file = name != NULL ? file_named(name) : file_init(KEPT(File, false));
    file->exists = true;
    *(Handle *)handle = (Handle){{&METHODS}, file, g_ptr_array_new_with_free_func(g_free)};
    if (granted != NULL)
        *granted = flags;
    return SQLITE_OK;
}

static int delete_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, G_GNUC_UNUSED int syncs_directory)
{
    if (!is_on("delete"))
        return SQLITE_IOERR;
    file_init(file_named(name));
    return SQLITE_OK;
}

static int find_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, G_GNUC_UNUSED int flags, int *exists)
{
    *exists = file_named(name)->exists;
    return SQLITE_OK;
}

static int name_file(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, int size, char *full_name)
{
    g_strlcpy(full_name, name, (size_t)size);
    return SQLITE_OK;
}

static int make_random(G_GNUC_UNUSED sqlite3_vfs *vfs, int size, char *bytes)
{
    memset(bytes, 0, (size_t)size);
    return size;
}

void disk_begin(void)
{
    static sqlite3_vfs vfs;
    if (vfs.zName == NULL) {
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        vfs = *sqlite3_vfs_find(NULL);
        vfs.zName = "simulation";
        vfs.szOsFile = sizeof(Handle);
        vfs.xOpen = open_file;
        vfs.xDelete = delete_file;
        vfs.xAccess = find_file;
        vfs.xFullPathname = name_file;
        vfs.xRandomness = make_random;
        sqlite3_vfs_register(&vfs, 1);
    }
    /* This makes it seed its generator again. */
    sqlite3_randomness(0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        file_init(&files[i]);
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

Store *disk_open(Server *node)
{
    user = node;
    /* The store locks its path, so that must be a real file. */
    int *lock_file = kept(KEPT(int, memfd_create("lock", 0)), close_descriptor);
    g_autofree char *url = g_strdup_printf("sqlite:/proc/self/fd/%d", *lock_file);
    g_autoptr(GError) error = NULL;
    Store *store = store_open(url, &error);
    REQUIRE(store != NULL || node->is_dead, "the store does not open: %s", error->message);
    return store;
}

static void lose_unsynced(File *file, bool keeps_some)
{
    FOR_EACH_IN (Patch, patch, file->unsynced) {
        if (keeps_some && !one_in(4))
            apply(file->synced, patch, one_in(4));
    }
    g_array_set_size(file->unsynced, 0);
    g_byte_array_append(g_byte_array_set_size(file->seen, 0), file->synced->data, file->synced->len);
}

void disk_release(void)
{
    if (user->end != END_POWER_CUT && user->end != END_TEAR)
        return;
    NOTE(POWER_CUT, "the disk loses %s that was not synced", user->end == END_TEAR ? "some" : "all");
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        lose_unsynced(&files[i], user->end == END_TEAR);
}
