/* Copies a source that may be in use into empty stores, as it was at one instant. */
#pragma once

#include "backup/held.h"

typedef struct {
    int64_t records;
    int64_t unreadable; /* The store cannot give them at all, so the copy lacks them. */
    int64_t hold;       /* The longest for which commits have waited for it, in milliseconds. */
} Copied;

/* `targets` is an array of HeldStore that have all partitions between them. PAWL_ERROR_BUSY means that the source has
 * changed in a way that it cannot follow, so a new copy may succeed. */
bool copy_source(Source *source, GArray *targets, Copied *copied, GError **error);
/* The same into a new SQLite file, which appears under `path` once it is whole and synced. */
bool copy_to_file(Source *source, const char *path, Copied *copied, GError **error);
