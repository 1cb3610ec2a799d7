/* Notices changes to a project's code. It compares listings, which also works on shared and network folders. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *folder;
    uint64_t reported, seen; /* Digests of the listing. */
    int64_t next_look;
} Watch;

/* `folder` is borrowed. */
Watch watch_start(const char *folder);

/* True once for each burst of changes, when that has ended. It may be called at any rate. */
bool watch_has_changed(Watch *watch);
